import type { Engine } from '../adapters/engine.ts';
import { failureOf } from '../adapters/failure.ts';
import { docsOf } from '../adapters/helm/record.ts';
import { readHistory } from '../adapters/helm/storage.ts';
import { trimSlashes } from '../model/address.ts';
import { getText } from '../model/data/json.ts';
import { attempt, UserError } from '../model/errors.ts';
import type { Doc } from '../model/objects/manifest.ts';
import { type Remark, releaseOf, type Target } from '../model/release.ts';
import type { Snapshot } from '../model/snapshot.ts';
import { headStartOf, warmUp } from './head-start.ts';
import type { Observation } from './observation.ts';
import { forInstall, isAppliedByArgo, isAppliedByFlux } from './other-tools.ts';
import { valuesOf } from './sides.ts';
import { withObjects } from './with-objects.ts';
import { hasLostItsChart, withSides } from './with-sides.ts';

/* Each step takes the observation so far and returns a fuller one, so a failure keeps what was known before it. */

function begin(target: Target, { clusters }: Engine): Observation {
  const { name, environment, context, chart, repo, tool, remarks, namespace = 'default' } = releaseOf(target);
  const snapshot: Snapshot = {
    name,
    namespace,
    environment,
    tool,
    remarks,
    cluster: clusters?.nameOf(context),
    chart: repo ? `${trimSlashes(repo)}/${chart}` : chart,
    chartVersion: {},
    values: {},
    encrypted: { head: [] },
    lookups: [],
    files: {},
  };
  return { snapshot, target, namespace, parsed: new Map() };
}

async function withCluster(known: Observation, engine: Engine): Promise<Observation> {
  const release = releaseOf(known.target);
  const cluster = engine.clusters?.open(release.context);
  if (!cluster) return known;
  const namespace = release.namespace ?? cluster.namespace;
  warmUp(cluster, namespace);
  const [discovery, history, headStart] = await Promise.all([
    cluster.discovery(),
    readHistory(cluster.client, release.flux?.storageNamespace ?? namespace, release.name),
    // Whatever is wrong with the release shows again when it is loaded for good.
    headStartOf(known, cluster, namespace, engine).catch(() => undefined),
  ]);
  const newest = history && {
    version: history.newest.version,
    status: history.newest.status,
    ageMinutes: (Date.now() - history.newest.since) / 60_000,
    baseline: history.baseline.version,
  };
  const snapshot = {
    ...known.snapshot,
    namespace,
    newest,
    chartVersion: { before: getText(history?.baseline.chart, 'metadata', 'version') },
    values: valuesOf(history?.baseline, {}),
  };
  const target = history ? known.target : forInstall(known.target);
  return { ...known, target, snapshot, namespace, online: { cluster, discovery }, history, headStart };
}

function withRemark(known: Observation, remark: Remark): Observation {
  return { ...known, snapshot: { ...known.snapshot, remarks: [...(known.snapshot.remarks ?? []), remark] } };
}

/** Where a tool that no source covers has deployed the objects, only the comparison with the base side is true. */
async function withOtherDeployer(known: Observation, engine: Engine): Promise<Observation> {
  const { objects, tool } = known.snapshot;
  if (!objects || !known.online) return known;
  const isArgos = !known.history && isAppliedByArgo(objects);
  if (!isArgos)
    return tool !== 'flux' && isAppliedByFlux(objects.stored) ? withRemark(known, 'applied-by-flux') : known;
  const snapshot = {
    ...known.snapshot,
    cluster: undefined,
    chartVersion: { ...known.snapshot.chartVersion, before: known.base?.chart.version },
  };
  return withRemark(await withObjects({ ...known, snapshot, online: undefined }, engine, () => {}), 'applied-by-argo');
}

export async function withFailure(known: Observation, error: UserError, engine: Engine): Promise<Observation> {
  const readStored = async () => known.history && docsOf(known.history.baseline, known.parsed);
  const stored = await attempt(readStored());
  const snapshot = {
    ...known.snapshot,
    objects: undefined,
    failure: failureOf(error, known.head?.chart),
    unplanned: stored instanceof UserError ? undefined : stored,
  };
  return { ...known, snapshot, helm: await engine.helm() };
}

/**
 * Undefined if there is nothing to say: the release is on its way out, and the cluster does not have it either.
 * `onChange` may start work early for a release whose render has changed.
 */
export async function observe(
  target: Target,
  engine: Engine,
  onChange?: (known: Observation, engine: Engine, changed: Doc[]) => void,
): Promise<Observation | undefined> {
  const { uninstall } = releaseOf(target);
  let known = begin(target, engine);
  try {
    known = await withCluster(known, engine);
    if (!target.head || hasLostItsChart(target, engine)) {
      const remains = known.online ? known.history !== undefined : !uninstall;
      return remains ? { ...known, snapshot: { ...known.snapshot, isOrphan: true } } : undefined;
    }
    known = await withSides(known, engine);
    const isInstalled = known.online ? known.history : known.base;
    if (uninstall && !isInstalled) return undefined;
    known = await withObjects(known, engine, (changed) => onChange?.(known, engine, changed));
    return await withOtherDeployer(known, engine);
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    return withFailure(known, error, engine);
  }
}
