import type { Cluster } from '../adapters/cluster/cluster.ts';
import type { Committed } from '../adapters/git/committed.ts';
import { docsOf, type Revision } from '../adapters/helm/record.ts';
import { diff } from '../model/data/diff.ts';
import { getMap, getText, isMap, type JsonMap } from '../model/data/json.ts';
import { groupKind, type Placed } from '../model/objects/manifest.ts';
import { normalize } from '../model/objects/normalize.ts';
import type { ResourcePlan, Upgrade } from '../model/plan.ts';
import { flagNoise } from '../plan/diff/noise.ts';
import { mergeValues, planValues } from '../plan/diff/values.ts';
import { viewOf } from '../plan/diff/view.ts';
import { collectSecrets } from '../report/collect.ts';
import type { PlannedRelease } from '../report/redactor.ts';
import type { Secrets } from '../report/secrets.ts';
import { Objects } from './objects.ts';
import { traceRevisions } from './trace-revisions.ts';

interface Version {
  doc: Placed;
  /** Normalized: as it was deployed, and as it is compared. */
  stored: JsonMap;
  shown: JsonMap;
  schema: ResourcePlan['schema'];
}

/** A revision's objects, under keys that do not depend on the release's namespace. */
async function versionsOf(revision: Revision, live: boolean, cluster: Cluster) {
  const { name, namespace } = revision;
  const flags = { migrating: false, takeOwnership: false, forceConflicts: false, runsHooks: false, settled: false };
  const upgrade: Upgrade = { name, namespace, operation: 'uninstall', method: 'client-side', ...flags };
  const objects = new Objects(upgrade, { cluster, discovery: await cluster.discovery() });
  const sets = await objects.gather(docsOf(revision), { objects: [], crds: [] }, { objects: [], crds: [] });
  const versions = new Map<string, Version>();
  const seen = sets.stored.map((doc) => doc.body);
  for (const doc of sets.stored) {
    const form = sets.kindSchemaOf(doc);
    const current = live && !doc.hook ? sets.liveOf(doc) : 'unknown';
    if (current === 'absent') continue;
    if (isMap(current)) seen.push(current);
    const written = normalize(doc.body, form, false);
    const stored = normalize(doc.body, form);
    // Of the live object, only the fields that the chart sets: the rest is the server's.
    const shown = isMap(current)
      ? viewOf(stored, normalize(current, form), [written])[1]
      : viewOf(stored, stored, [written])[1];
    const key = [doc.hook, groupKind(doc), doc.namespace === namespace ? '' : doc.namespace, doc.name].join();
    versions.set(key, { doc, stored, shown, schema: form.schema });
  }
  return { versions, seen, findings: live ? objects.findings : [] };
}

function planOf(old: Version | undefined, now: Version | undefined): ResourcePlan[] {
  const { doc, schema } = (now ?? old) as Version;
  const before = old?.shown;
  const after = now?.shown;
  const differences = old && now ? diff(before, after) : [{ path: [], before, after }];
  const intended = new Set(diff(old?.stored, now?.stored).map(({ path }) => JSON.stringify(path)));
  const changes = differences.map((difference) => {
    const byHand =
      old && now && ![...intended].some((path) => path.startsWith(JSON.stringify(difference.path).slice(0, -1)));
    return { ...difference, cause: byHand ? ('drift' as const) : ('pr' as const) };
  });
  const action = !old ? 'create' : now ? 'update' : 'delete';
  return changes.length
    ? [
        {
          doc,
          name: doc.name,
          action,
          changes,
          before,
          after,
          states: { base: old?.stored, head: now?.stored },
          schema,
          conflicts: [],
          problems: [],
        },
      ]
    : [];
}

/** Two stored revisions as a plan from the first to the second. With `live`, a side is what the cluster has now. */
export async function compareRevisions(
  revisions: [Revision, Revision],
  live: [boolean, boolean],
  cluster: Cluster,
  { secrets, committed, publicValues }: { secrets: Secrets; committed: Committed; publicValues: string[] },
): Promise<PlannedRelease> {
  const [from, to] = revisions;
  const [old, now] = await Promise.all([versionsOf(from, live[0], cluster), versionsOf(to, live[1], cluster)]);
  // Objects that are named after their release are each other's counterparts.
  for (const [key, version] of [...old.versions].filter(([name]) => !now.versions.has(name))) {
    const { name } = version.doc;
    const renamed = key.slice(0, -name.length) + name.replace(from.name, to.name);
    if (now.versions.has(renamed) && !old.versions.has(renamed)) old.versions.set(renamed, version).delete(key);
  }
  const keys = new Set([...old.versions.keys(), ...now.versions.keys()]);
  const resources = [...keys]
    .flatMap((key) => planOf(old.versions.get(key), now.versions.get(key)))
    .map((plan) => flagNoise(plan, {}, []));

  const layers = ({ chart, config }: Revision) => ({ defaults: getMap(chart, 'values'), user: config });
  const values = planValues(layers(from), layers(from), layers(to));
  const objects = [...old.versions.values(), ...now.versions.values()].map(({ doc }) => doc);
  const trace = await traceRevisions({ revisions, objects, plans: resources, values, committed, publicValues });
  for (const name of trace.provenance.names) secrets.addName(name);
  const material = {
    rendered: objects.map((doc) => doc.body),
    fromCluster: [...old.seen, ...now.seen],
    values: revisions.map(({ chart, config }) => mergeValues(getMap(chart, 'values'), config)),
    privateTexts: trace.provenance.privateTexts,
  };
  const version = ({ chart }: Revision) => getText(chart, 'metadata', 'version');
  return {
    name: to.name,
    namespace: to.namespace,
    cluster: cluster.name,
    chart: getText(to.chart, 'metadata', 'name') ?? '',
    chartVersion: { before: version(from), after: version(to) },
    status: resources.length ? 'upgrade' : 'unchanged',
    findings: [...old.findings, ...now.findings],
    sealedValues: new Set(collectSecrets(material, secrets)),
    trace,
    resources,
    values,
  };
}
