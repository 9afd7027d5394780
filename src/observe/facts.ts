import type { Cluster } from '../adapters/cluster/cluster.ts';
import { objectRoute } from '../adapters/cluster/live.ts';
import { recordSize } from '../adapters/helm/record-size.ts';
import { cached } from '../model/data/collections.ts';
import type { Facts, Need, ObjectRef, Verdict } from '../model/facts.ts';
import { typeOf } from '../model/objects/kinds.ts';
import type { ResourcePlan } from '../model/plan.ts';
import type { Live } from '../model/snapshot.ts';
import type { Observation } from './observation.ts';

const keyOf = ({ kind, namespace, name }: ObjectRef) => objectRoute(kind, namespace, name);

/** Many releases ask about the same namespace or storage class. */
const objectsByCluster = new WeakMap<Cluster, Map<string, Promise<Live>>>();

/** Fetches what the checks have asked for, side by side. */
export async function gatherFacts(needs: Need[], { snapshot, online, head, manifest }: Observation): Promise<Facts> {
  const objects = new Map<string, Live>();
  const verdicts = new Map<ResourcePlan, Verdict>();
  const facts: Facts = { object: (ref) => objects.get(keyOf(ref)) ?? 'unknown', dryRun: (plan) => verdicts.get(plan) };

  async function fetchFact(need: Need): Promise<void> {
    if (need === 'record-size') {
      if (head) facts.recordSize = await recordSize(head.chart, head.defaults, head.values.merged, manifest ?? '');
      return;
    }
    if (!online || !snapshot.objects) return;
    const { cluster } = online;
    if ('object' in need) {
      const { kind, namespace, name } = need.object;
      const known = cached(objectsByCluster, cluster, () => new Map<string, Promise<Live>>());
      objects.set(
        keyOf(need.object),
        await cached(known, keyOf(need.object), () => cluster.live.get(kind, namespace, name)),
      );
      return;
    }
    const kind = snapshot.objects.kinds[typeOf(need.dryRun.doc)]?.served;
    if (kind) verdicts.set(need.dryRun, await cluster.dryRuns.confirm(need.dryRun, kind, snapshot.objects.upgrade));
  }

  await Promise.all(needs.map(fetchFact));
  return facts;
}
