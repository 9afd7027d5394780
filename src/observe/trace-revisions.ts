import type { Committed } from '../adapters/git/committed.ts';
import type { Revision } from '../adapters/helm/record.ts';
import { getMap } from '../model/data/json.ts';
import { forEachLeaf } from '../model/data/path.ts';
import type { ReleasePlan, ResourcePlan } from '../model/plan.ts';
import type { Trace } from '../model/privacy/provenance.ts';
import { wordsIn } from '../model/privacy/words.ts';
import type { ValuesPlan } from '../model/values.ts';
import { namesOfChart, templateWordsOf } from './trace.ts';
import { declaredBy, disguiseValues } from './twin.ts';

/** The keys of a chart's defaults are the chart's. Their values may have been written in by the deploy job. */
function keyWordsOf({ chart }: Revision): Set<string> {
  const words = new Set<string>();
  forEachLeaf(getMap(chart, 'values'), (_, path) => {
    for (const word of path.flatMap((step) => (typeof step === 'string' ? wordsIn(step) : []))) words.add(word);
  });
  return words;
}

/** Stored revisions cannot be rendered again, so their text is tested word by word against their templates. */
export async function traceRevisions(
  plan: ReleasePlan,
  revisions: Revision[],
  committed: Committed,
  publicValues: string[],
): Promise<Trace> {
  const { resources: plans, values } = plan;
  const objects = [...(plan.objects?.base.objects ?? []), ...(plan.objects?.head.objects ?? [])];
  const words = [...revisions.map(templateWordsOf), ...revisions.map(keyWordsOf), (await committed.text()).words];
  const rules = {
    known: [],
    isPublicWord: (word: string) => words.some((known) => known.has(word)),
    isDeclared: declaredBy(publicValues),
  };
  const given = await Promise.all(revisions.map(({ config }) => disguiseValues(config, rules, committed)));
  const witnessOf = async (real: ValuesPlan['before']) => ({
    real,
    twin: (await disguiseValues(real, rules, committed)).twin,
  });
  const declaredWords = new Set(given.flatMap(({ declaredTexts }) => declaredTexts.flatMap(wordsIn)));
  const names = [
    ...revisions.flatMap(({ name, namespace, chart }) => [name, namespace, ...namesOfChart(chart.metadata)]),
    ...objects.flatMap(({ name, kind }) => [name, kind]),
  ];
  const witnessesOf = ({ states }: ResourcePlan) =>
    [states.base, states.head].map((real) => ({ real, twin: undefined }));
  return {
    provenance: {
      publicWords: [...words, declaredWords],
      privateTexts: given.flatMap(({ privateTexts }) => privateTexts),
      declaredWords,
      names: new Set(names),
    },
    objects: new Map(plans.map((plan) => [plan.doc, witnessesOf(plan)])),
    values: await Promise.all([values?.before ?? {}, values?.after ?? {}].map(witnessOf)),
    isPlain: false,
  };
}
