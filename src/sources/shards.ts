import { digest } from '../model/bytes.ts';
import { releaseOf } from '../model/release.ts';
import { byLabel, type Report, releaseLabel } from '../model/report.ts';
import type { Selection } from './index.ts';

interface Shard {
  index: number;
  count: number;
}

/** Every `count`th release, in an order that all shards agree on. */
export function shareOf({ targets, gaps }: Selection, { index, count }: Shard): Selection {
  const ordered = targets.toSorted((a, b) => byLabel(releaseOf(a), releaseOf(b)));
  return {
    targets: ordered.filter((_, i) => i % count === index - 1),
    // Another job may plan those, which only the one that merges the reports can tell.
    gaps: gaps.filter(({ type }) => type !== 'no-environment'),
  };
}

/** What a report covers, so that the job that merges can tell what none does. */
export function scopeOf(
  { targets, gaps }: Selection,
  environments: string[],
  shard: Shard | undefined,
): Report['scope'] {
  const labels = targets.map((target) => releaseLabel(releaseOf(target)));
  return {
    environments: environments.length ? environments : undefined,
    skippedUnassigned: gaps.some(({ type }) => type === 'no-environment') || undefined,
    shard: shard && { ...shard, of: digest(labels.sort().join()).slice(0, 12) },
  };
}
