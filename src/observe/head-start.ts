import { setImmediate } from 'node:timers/promises';
import type { Cluster } from '../adapters/cluster/cluster.ts';
import type { Engine } from '../adapters/engine.ts';
import { startRender } from '../adapters/helm/render.ts';
import type { HeadStart } from '../adapters/helm/render-input.ts';
import { asksCluster } from '../adapters/helm/traits.ts';
import { type Observation, recordLookups, renderContextOf } from './observation.ts';
import { loadInput } from './sides.ts';

/** What nearly every plan needs. Asking at once also opens the connections that the next requests will use. */
export function warmUp({ schemas, dryRuns }: Cluster, namespace: string): void {
  Promise.allSettled([schemas.of({ apiVersion: 'apps/v1', kind: 'Deployment' }), dryRuns.mayCreatePods(namespace)]);
}

/** Reading a release's record takes as long as a render, and most renders take nothing from it. */
export async function headStartOf(
  { target: { head }, snapshot }: Observation,
  cluster: Cluster,
  namespace: string,
  engine: Engine,
): Promise<HeadStart | undefined> {
  if (!head || head.uninstall || head.flux || head.postRender || head.args.privileged.postRenderer) return undefined;
  if (head.keepValues.length || head.keepVersions) return undefined;
  // Lets the connections to the cluster begin before the chart is read, which does not yield.
  await setImmediate();
  const [source, helm] = await Promise.all([
    loadInput(head, engine.head, { decrypt: async () => undefined }),
    engine.helm(),
  ]);
  if (source.values.encrypted.length) return undefined;
  const online = asksCluster(source.traits) ? { cluster, discovery: await cluster.discovery() } : undefined;
  return startRender(source, renderContextOf({ namespace, online }, helm, engine, recordLookups(snapshot)));
}
