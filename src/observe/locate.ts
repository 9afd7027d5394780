import { posix } from 'node:path';
import type { Engine } from '../adapters/engine.ts';
import type { Tree } from '../adapters/git/tree.ts';
import { type Chart, fileOfSource } from '../adapters/helm/chart.ts';
import type { RenderInput } from '../adapters/helm/render-input.ts';
import { decodeText } from '../model/bytes.ts';
import { isScalar, toJson } from '../model/data/json.ts';
import { formatPath } from '../model/data/path.ts';
import { lineOf } from '../model/data/positions.ts';
import { attempt, UserError } from '../model/errors.ts';
import { type Draft, severities } from '../model/finding.ts';
import { limits } from '../model/limits.ts';
import type { Change, ReleasePlan, ResourcePlan } from '../model/plan.ts';
import type { Observation } from './observation.ts';

type Spot = Pick<Draft, 'file' | 'line'>;

/** A step shows ten annotations of each severity, so finding lines for many more is wasted. */
const MOST_LOCATED = 30;

async function textOf(tree: Tree, file: string): Promise<string> {
  const content = await attempt(tree.read(file, limits.valuesBytes));
  return content instanceof UserError ? '' : decodeText(content);
}

/** A template is not YAML until it is rendered, so this looks for the innermost key of the path, on a new line if it can. */
async function lineInTemplate(file: string, { path = [], about }: Draft, engine: Engine): Promise<number | undefined> {
  const lines = (await textOf(engine.head.tree, file)).split('\n');
  const old = new Set((await textOf(engine.base.tree, file)).split('\n'));
  const keys = [
    ...path
      .filter((step) => typeof step === 'string')
      .reverse()
      .map((key) => `${key}:`),
    `kind: ${about?.doc.kind}`,
  ];
  const find = (test: (line: string) => boolean) => lines.findIndex(test) + 1 || undefined;
  for (const key of keys) {
    const line = find((text) => text.includes(key) && !old.has(text)) ?? find((text) => text.includes(key));
    if (!line) continue;
    // The key may be old while what is nested below it is new.
    const indent = lines[line - 1]?.search(/\S/) ?? 0;
    const end = lines.findIndex((text, i) => i >= line && text.search(/\S/) >= 0 && text.search(/\S/) <= indent);
    const fresh = lines.findIndex((text, i) => i >= line - 1 && (end < 0 || i < end) && !old.has(text));
    return fresh < 0 ? line : fresh + 1;
  }
  return undefined;
}

/** The changed value that led to a finding: the one that shows up in the changed field, or else the only one. */
function valueBehind({ about, path = [] }: Draft, values: Change[], plans: ResourcePlan[]): Change | undefined {
  const ours = values.filter((change) => change.cause === 'pr');
  const changes = plans.find((plan) => plan.doc === about?.doc)?.changes ?? [];
  const text = toJson(
    changes.filter((change) => formatPath(change.path).startsWith(formatPath(path))).map((change) => change.after),
  );
  const shows = ours.filter(({ after }) => after !== undefined && isScalar(after) && text.includes(String(after)));
  return (
    shows.find((change) => change.path.at(-1) === path.at(-1)) ?? shows[0] ?? (ours.length === 1 ? ours[0] : undefined)
  );
}

async function spotInValues(
  value: Change,
  { release, chart, tree }: RenderInput,
  engine: Engine,
): Promise<Spot | undefined> {
  const own = chart.folder === undefined ? [] : [posix.join(chart.folder, 'values.yaml')];
  const files = [
    ...own,
    ...release.values,
    ...(release.listed?.inputs ?? []).filter((file) => /\.ya?ml$/.test(file)),
  ].map((file) => tree.resolve(file));
  const changed = files.filter((file) => engine.changed.has(file)).reverse();
  const spots = await Promise.all(
    changed.map(async (file) => ({ file, ...(await lineOf(await textOf(tree, file), value.path)) })),
  );
  const spot = spots.find(({ exact }) => exact) ?? spots[0];
  return spot && { file: spot.file, line: spot.line };
}

/** Gives each error and warning about an object the template or values file that is responsible for it. */
export async function locate(
  drafts: Draft[],
  plan: ReleasePlan,
  { head, base }: Observation,
  engine: Engine,
): Promise<Draft[]> {
  const source = head ?? base;
  if (!source) return drafts;
  const plans = plan.resources;
  const values = plan.values?.changes ?? [];
  let located = 0;
  return Promise.all(
    drafts.map(async (draft) => {
      if (!draft.about || severities[draft.rule] === 'notice') return draft;
      const { source: template } = draft.about.doc;
      const file = fileOfSource(source.chart, template) ?? deletedTemplate(source.chart, template, engine);
      if (++located > MOST_LOCATED) return { ...draft, file };
      const value =
        draft.cause === 'pr' && !engine.changed.has(file ?? '') ? valueBehind(draft, values, plans) : undefined;
      const spot = value && (await spotInValues(value, source, engine));
      return { ...draft, ...(spot ?? (file && { file, line: await lineInTemplate(file, draft, engine) })) };
    }),
  );
}

function deletedTemplate({ folder }: Chart, template: string, { changed }: Engine): string | undefined {
  const file = posix.join(folder ?? '', template.slice(template.indexOf('/') + 1));
  return changed.has(file) ? file : undefined;
}
