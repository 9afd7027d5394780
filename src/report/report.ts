import { getList, isMap, type JsonMap } from '../model/data/json.ts';
import { formatPath } from '../model/data/path.ts';
import type { Draft, RuleMatch } from '../model/finding.ts';
import type { ReleasePlan } from '../model/plan.ts';
import type { Trace } from '../model/privacy/provenance.ts';
import { byLabel, distinctFindings, type Report } from '../model/report.ts';
import { mergeValues } from '../model/values.ts';
import { collectSecrets } from './collect.ts';
import { type PlannedRelease, Redactor } from './redactor.ts';
import type { Secrets } from './secrets.ts';

const DEFAULT_CONTEXT_LINES = 3;

function lookedUpObjects(found: JsonMap): JsonMap[] {
  if (found.kind !== 'SecretList') return [found];
  return getList(found, 'items')
    .filter(isMap)
    .map((item) => ({ ...item, kind: 'Secret' }));
}

/** Adds one release's secrets to the run's, and returns the paths of its values that are never shown. */
function collectRelease({ snapshot, objects }: ReleasePlan, trace: Trace | undefined, secrets: Secrets): Set<string> {
  const stored = objects?.stored ?? snapshot.unplanned ?? [];
  const rendered = objects ? [objects.base, objects.head].flatMap((side) => (side.standIn ? [] : side.objects)) : [];
  const identities = [...stored, ...rendered].flatMap((doc) => [doc.name, doc.kind]);
  for (const name of [snapshot.name, snapshot.namespace, ...identities, ...(trace?.provenance.names ?? [])])
    secrets.addName(name);

  const encrypted = [...(snapshot.encrypted.base ?? []), ...snapshot.encrypted.head];
  // A stand-in must not pass for the value, even in a field that is public by its type.
  for (const { value, from } of encrypted) if (from === 'stand-in' && value) secrets.add(String(value), 'always');

  const live = Object.values(snapshot.objects?.live ?? {}).filter(isMap);
  const versions = Object.values(snapshot.values).filter((layers) => layers !== undefined);
  const material = {
    rendered: rendered.map((doc) => doc.body),
    fromCluster: [...stored.map((doc) => doc.body), ...live, ...snapshot.lookups.flatMap(lookedUpObjects)],
    values: versions.map(({ defaults, user }) => mergeValues(defaults, user)),
    privateTexts: trace?.provenance.privateTexts ?? [],
  };
  const inSecrets = collectSecrets(material, secrets);
  return new Set([...inSecrets, ...(secrets.reveals ? [] : encrypted.map(({ key }) => formatPath(key)))]);
}

/** Keeps of a release only what the report needs, so that a run does not hold every snapshot until its end. */
export function keepForReport(
  plan: ReleasePlan,
  findings: (Draft | RuleMatch)[],
  trace: Trace | undefined,
  secrets: Secrets,
): PlannedRelease {
  const { name, namespace, environment, cluster, chart, chartVersion, files, moves, newest } = plan.snapshot;
  const { status, resources, values, provides } = plan;
  return {
    name,
    namespace,
    environment,
    cluster,
    chart,
    chartVersion,
    files,
    moves,
    revision: newest?.baseline,
    status,
    resources,
    values,
    provides,
    trace,
    uncompared: plan.uncompared !== undefined,
    findings: trace?.echo ? findings.map((draft) => ({ ...draft, echo: trace.echo })) : findings,
    sealedValues: collectRelease(plan, trace, secrets),
  };
}

export interface Hiding {
  secrets: Secrets;
  contextLines?: number;
}

/** Hiding comes last and once, because a secret that one release has in clear may show in another. */
export function makeReport(
  planned: PlannedRelease[],
  drafts: Draft[],
  { secrets, contextLines = DEFAULT_CONTEXT_LINES }: Hiding,
): Report {
  const redactor = new Redactor(secrets, contextLines);
  return {
    schemaVersion: 1,
    gate: 'pass',
    scope: {},
    findings: distinctFindings(drafts.map((draft) => redactor.finding(draft))),
    blockers: [],
    releases: planned.map((release) => Redactor.release(release, secrets, contextLines)).sort(byLabel),
  };
}
