import type { Facts } from '../../model/facts.ts';
import type { Draft } from '../../model/finding.ts';
import { codeList } from '../../model/prose.ts';
import { asking, type Check, type FullPlan } from '../check.ts';
import { podOf, refusedPods } from './admission.ts';
import { exceededQuotas } from './quota.ts';
import { missingReferences } from './references.ts';
import { unschedulablePods } from './scheduling.ts';
import { missingStorageClasses } from './storage-class.ts';
import { workloadsOf } from './workload.ts';

const obstacles = asking((release, facts) => [
  ...workloadsOf(release).flatMap((workload) => {
    const refused = refusedPods(workload, release, facts);
    return [
      ...(refused.length ? refused : exceededQuotas(workload, release, facts)),
      ...missingReferences(workload, release, facts),
      ...unschedulablePods(workload, facts),
    ];
  }),
  ...release.resources.flatMap((plan) => missingStorageClasses(plan, release, facts)),
]);

function unreadKinds(release: FullPlan, facts: Facts): Draft[] {
  const kinds = (obstacles.needs?.(release, facts) ?? []).flatMap((need) => {
    if (typeof need === 'string') return [];
    if ('object' in need && facts.object(need.object) === 'unknown') return [need.object.kind.kind];
    return 'list' in need && facts.list(need.list) === 'unknown' ? [need.list.kind.kind] : [];
  });
  if (!kinds.length || !release.snapshot.cluster) return [];
  const message = `The new pods were not checked against the cluster's ${codeList([...new Set(kinds)], 9)} objects, which the account cannot list or read.`;
  return [{ rule: 'not-verified', message, standing: true }];
}

/** Whether the pods that the upgrade starts will come up. */
export const podsStart: Check = {
  needs: (release, facts) => [
    ...workloadsOf(release).map((workload) => ({ pod: podOf(workload), of: workload.plan })),
    ...(obstacles.needs?.(release, facts) ?? []),
  ],
  run: (release, facts) => [...obstacles.run(release, facts), ...unreadKinds(release, facts)],
};
