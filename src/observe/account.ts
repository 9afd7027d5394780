import { guardFault } from '../adapters/cluster/account.ts';
import type { Engine } from '../adapters/engine.ts';
import { groupBy } from '../model/data/collections.ts';
import { attempt, UserError } from '../model/errors.ts';
import type { Gap } from '../model/gap.ts';
import { type Release, releaseOf, type Target } from '../model/release.ts';

/** The contexts of a run whose account could really write. */
export async function unguardedAccounts(targets: Target[], { clusters }: Engine): Promise<Gap[]> {
  if (!clusters) return [];
  const inspect = async (context: string, releases: Release[]): Promise<Gap[]> => {
    const cluster = clusters.open(releases[0]?.context);
    const namespaces = new Set(releases.map(({ namespace }) => namespace ?? cluster.namespace));
    const fault = await guardFault(cluster, [...namespaces]);
    return fault ? [{ type: 'unguarded-account', context, fault }] : [];
  };
  const byContext = groupBy(targets.map(releaseOf), ({ context }) => clusters.nameOf(context) ?? '');
  const results = await Promise.all([...byContext].map(([context, releases]) => attempt(inspect(context, releases))));
  // A cluster that cannot be reached is reported with its releases.
  return results.flatMap((result) => (result instanceof UserError ? [] : result));
}
