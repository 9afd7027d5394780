import { isDriftIgnored } from '../model/objects/drift-ignore.ts';
import type { Change, ResourcePlan } from '../model/plan.ts';
import type { Upgrade } from '../model/snapshot.ts';

/** Where a release's tool starts no upgrade, a difference stays, unless Flux corrects it as drift. */
export function withoutUpgrade(plans: ResourcePlan[], { driftIgnores }: Upgrade): ResourcePlan[] {
  return plans.flatMap((plan): ResourcePlan[] => {
    const isCorrected = ({ path }: Change) =>
      driftIgnores !== undefined && !isDriftIgnored(plan.doc, path, driftIgnores);
    const changes = plan.changes
      .filter((change) => change.drift)
      .map((change): Change => {
        const kept = !isCorrected(change);
        return { ...change, kept, drift: { by: change.drift?.by ?? [], outcome: kept ? 'kept' : 'reverted' } };
      });
    if (!changes.length) return [];
    const settled = { ...plan, changes, conflicts: [], problems: [], request: undefined };
    return [changes.some((change) => !change.kept) ? settled : { ...settled, action: 'none', note: undefined }];
  });
}
