import type { Cluster } from '../adapters/cluster/cluster.ts';
import type { Helm } from '../adapters/helm/binary.ts';
import { docsOf, type Revision } from '../adapters/helm/record.ts';
import { getText } from '../model/data/json.ts';
import type { HelmArgs } from '../model/helm-args.ts';
import type { Doc } from '../model/objects/manifest.ts';
import { newRelease } from '../model/release.ts';
import type { Snapshot, Upgrade } from '../model/snapshot.ts';
import { ObjectReader } from './objects.ts';
import { valuesOf } from './sides.ts';
import { upgradeOf } from './upgrade.ts';

function describe(revision: Revision, cluster: Cluster): Snapshot {
  const { name, namespace, chart } = revision;
  return {
    name,
    namespace,
    cluster: cluster.name,
    chart: getText(chart, 'metadata', 'name') ?? '',
    chartVersion: { before: getText(chart, 'metadata', 'version') },
    values: valuesOf(revision, {}),
    encrypted: { head: [] },
    lookups: [],
    files: {},
  };
}

/** A stored revision as a snapshot with no renders, for comparing it with another. */
export async function observeRevision(revision: Revision, cluster: Cluster): Promise<Snapshot> {
  const { name, namespace } = revision;
  const upgrade: Upgrade = {
    name,
    namespace,
    operation: 'uninstall',
    method: 'client-side',
    migrating: false,
    takeOwnership: false,
    forceConflicts: false,
    runsHooks: false,
    createsNamespace: false,
    settled: false,
  };
  const nothing = { objects: [], crds: [] };
  const reader = new ObjectReader(upgrade, { cluster, discovery: await cluster.discovery() });
  return { ...describe(revision, cluster), objects: await reader.read(docsOf(revision), nothing, nothing) };
}

export interface Rollback {
  cluster: Cluster;
  helm: Helm;
  /** A rollback starts from it whatever its status, and writes as the target was written. */
  newest: Revision;
  target: Revision;
  args: HelmArgs;
}

export async function observeRollback({ cluster, helm, newest, target, args }: Rollback) {
  const online = { cluster, discovery: await cluster.discovery() };
  const { name, namespace } = newest;
  const history = { newest: { ...newest, serverSide: target.serverSide }, baseline: newest };
  const release = newRelease({ name, chart: '', args: { ...args, takeOwnership: true } });
  const upgrade = { ...upgradeOf(release, { namespace, online, history }, helm, true), isRollback: true };
  const parsed = new Map<string, Doc[]>();
  const stored = docsOf(newest, parsed);
  const base = { objects: stored, crds: [], standIn: true };
  const objects = await new ObjectReader(upgrade, online).read(stored, base, {
    objects: docsOf(target, parsed),
    crds: [],
  });
  const versionOf = ({ chart }: Revision) => getText(chart, 'metadata', 'version');
  const snapshot: Snapshot = {
    ...describe(target, cluster),
    chartVersion: { before: versionOf(newest), after: versionOf(target) },
    helmVersion: helm.version,
    newest: { version: newest.version, status: newest.status, ageMinutes: 0, baseline: newest.version },
    objects,
    values: { stored: valuesOf(newest, {}).stored, head: valuesOf(target, {}).stored },
  };
  return { snapshot, online };
}
