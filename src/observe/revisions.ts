import type { Cluster } from '../adapters/cluster/cluster.ts';
import { docsOf, type Revision } from '../adapters/helm/record.ts';
import { getText } from '../model/data/json.ts';
import type { Snapshot, Upgrade } from '../model/snapshot.ts';
import { ObjectReader } from './objects.ts';
import { valuesOf } from './sides.ts';

/** A stored revision as a snapshot with no renders, for comparing it with another. */
export async function observeRevision(revision: Revision, cluster: Cluster): Promise<Snapshot> {
  const { name, namespace, chart } = revision;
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
  return {
    name,
    namespace,
    cluster: cluster.name,
    chart: getText(chart, 'metadata', 'name') ?? '',
    chartVersion: { before: getText(chart, 'metadata', 'version') },
    objects: await reader.read(docsOf(revision), nothing, nothing),
    values: valuesOf(revision, {}),
    encrypted: { head: [] },
    lookups: [],
    files: {},
  };
}
