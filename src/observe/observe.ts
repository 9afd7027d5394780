import { posix } from 'node:path';
import type { Checkout, Engine } from '../adapters/engine.ts';
import { failureOf } from '../adapters/failure.ts';
import { fileOfSource } from '../adapters/helm/chart.ts';
import { docsOf, type Revision } from '../adapters/helm/record.ts';
import { readHistory } from '../adapters/helm/storage.ts';
import { getMap, getText } from '../model/data/json.ts';
import { attempt, UserError } from '../model/errors.ts';
import type { Doc } from '../model/objects/manifest.ts';
import { isRemote, type Remark, releaseOf, type Target } from '../model/release.ts';
import type { Snapshot } from '../model/snapshot.ts';
import { headStartOf, warmUp } from './head-start.ts';
import { movesOf } from './moves.ts';
import { ObjectReader, type Render } from './objects.ts';
import { type Observation, recordLookups, renderContextOf, type Sides } from './observation.ts';
import { forInstall, isAppliedByArgo, isAppliedByFlux, isIdle } from './other-tools.ts';
import { renderSides } from './renders.ts';
import { isDeployedChart, loadSide, type Side, valuesOf } from './sides.ts';
import { upgradeOf } from './upgrade.ts';

/* Each step takes the observation so far and returns a fuller one, so a failure keeps what was known before it. */

const nothing: Render = { objects: [], crds: [] };

function begin(target: Target, { clusters }: Engine): Observation {
  const { name, environment, context, chart, repo, tool, remarks, namespace = 'default' } = releaseOf(target);
  const snapshot: Snapshot = {
    name,
    namespace,
    environment,
    tool,
    remarks,
    cluster: clusters?.nameOf(context),
    chart: repo ? `${repo.replace(/\/$/, '')}/${chart}` : chart,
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

function hasLostItsChart({ head, base }: Target, engine: Engine): boolean {
  if (!head || head.tool || isRemote(head) || base?.chart !== head.chart) return false;
  const hasChart = ({ tree }: Checkout) => tree.isFile(posix.join(head.chart, 'Chart.yaml')) || tree.isFile(head.chart);
  if (hasChart(engine.head) || !hasChart(engine.base)) return false;
  // A chart that has moved is still meant to be deployed, and its entry now fails.
  const isNewChart = (file: string) => posix.basename(file) === 'Chart.yaml' && !engine.base.tree.typeAt(file);
  return ![...engine.changed].some(isNewChart);
}

async function loadSides({ target, history, parsed, headStart }: Observation, engine: Engine): Promise<Sides> {
  const release = releaseOf(target);
  const shared = { revision: history?.baseline, parsed, decrypt: engine.decrypt };
  const forHead = { ...shared, loaded: headStart?.source.chart };
  const isOneSide = engine.base === engine.head && target.base === release;
  const loaded =
    target.base && !target.base.uninstall
      ? await attempt(loadSide(target.base, engine.base, isOneSide ? forHead : shared))
      : undefined;
  const base = loaded instanceof UserError ? undefined : loaded;
  if (release.uninstall) return { base };
  if (base && isOneSide) return { base, head: base };
  return { base, head: await loadSide(release, release.flux?.isChartHeldBack ? engine.base : engine.head, forHead) };
}

async function withSides(known: Observation, engine: Engine): Promise<Observation> {
  const sides = await loadSides(known, engine);
  const { head, base } = sides;
  const snapshot = {
    ...known.snapshot,
    chartVersion: {
      before: known.online ? known.snapshot.chartVersion.before : base?.chart.version,
      after: head?.chart.version,
    },
    isOnBase:
      head &&
      base &&
      head.release.context === base.release.context &&
      head.release.namespace === base.release.namespace,
    values: valuesOf(known.history?.baseline, sides),
    encrypted: { head: head?.values.encrypted ?? [], base: base?.values.encrypted },
  };
  return { ...known, ...sides, snapshot };
}

/** `side` is the one next to the deployed revision. If its chart differs, a real edit may lie behind a checksum. */
function isFirstUpgradeOfLookup(side: Side | undefined, revision: Revision | undefined): boolean {
  if (!side || revision?.version !== 1) return false;
  return side.traits.random && side.traits.usesLookup && isDeployedChart(side.chart, revision);
}

/** An upgrade never applies `crds/`. A file that no change has edited is compared only where all releases are planned. */
function unchangedCrdsOf({ head, base, target }: Observation, engine: Engine): Doc[] {
  const plansAll = target.base !== undefined && engine.base === engine.head;
  if (!head || plansAll || head.release.flux) return [];
  return head.storedCrds.filter((doc) => !base || base.crds.includes(doc));
}

async function withObjects(
  known: Observation,
  engine: Engine,
  onChange: (changed: Doc[]) => void,
): Promise<Observation> {
  const { target, online, history, parsed } = known;
  const release = releaseOf(target);
  const helm = await engine.helm();
  const upgrade = { ...upgradeOf(release, known, helm, known.base !== undefined), isIdle: isIdle(known) || undefined };
  const deployed = history && docsOf(history.baseline, parsed);
  const reader = new ObjectReader(upgrade, online);
  const context = {
    ...renderContextOf(known, helm, engine, recordLookups(known.snapshot)),
    headStart: known.headStart,
  };
  const side = known.head ?? known.base;
  const asStored = { objects: deployed ?? [], crds: [] };
  const rendering: ReturnType<typeof renderSides> | undefined = upgrade.isIdle
    ? Promise.resolve({ head: asStored, base: asStored })
    : side && renderSides({ head: side, base: known.base, stored: deployed, context, parsed, onChange });
  const prefetch = async () => reader.prefetch(deployed ?? [], known.head?.storedCrds ?? []);
  setImmediate(() => engine.onWait?.());
  const [rendered] = await Promise.all([rendering, prefetch()]);

  const stored = (online ? deployed : rendered?.base?.objects) ?? [];
  // Where the base side is unknown or broken, all that differs from the deployed release counts as this change's.
  const baseStandIn = target.base?.uninstall ? nothing : { objects: stored, crds: [], standIn: true };
  const base = rendered?.base ?? baseStandIn;
  const objects = await reader.read(
    stored,
    base,
    release.uninstall || !rendered ? nothing : rendered.head,
    unchangedCrdsOf(known, engine),
  );
  const templates = new Set(
    [...objects.stored, ...objects.head.objects, ...objects.head.crds].map((doc) => doc.source),
  );
  const snapshot = {
    ...known.snapshot,
    helmVersion: helm.version,
    moves:
      known.head && !upgrade.isIdle
        ? movesOf(
            known.head.chart,
            known.base?.chart,
            getMap(history?.baseline.chart, 'metadata'),
            objects.head.objects,
          )
        : [],
    usesLookup: known.head?.traits.usesLookup,
    objects,
    isFirstUpgradeOfLookup: isFirstUpgradeOfLookup(base.standIn ? known.head : known.base, history?.baseline),
    files: Object.fromEntries([...templates].map((name) => [name, side && fileOfSource(side.chart, name)])),
  };
  return { ...known, snapshot, helm, manifest: rendered?.head.text };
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
