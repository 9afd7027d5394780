import type { Change, ResourcePlan } from '../../model/plan.ts';
import type { Cause } from '../../model/report.ts';
import type { ValuesPlan } from '../../model/values.ts';

const isChecksum = ({ path, before, after }: Change) =>
  path.at(-2) === 'annotations' && [before, after].every((value) => /^[a-f\d]{64}$/.test(String(value)));

/**
 * For the first upgrade of a chart that generates a password once and then looks it up. At install its checksum was
 * taken of another random value than its Secret got, so it changes now, though nothing else did. `suspect` is the cause
 * that such a change has been given.
 */
export function withInstallChecksums(
  plans: ResourcePlan[],
  values: ValuesPlan | undefined,
  suspect: Cause,
): ResourcePlan[] {
  const changes = [...plans.flatMap((plan) => plan.changes), ...(values?.changes ?? [])];
  if (!changes.every((change) => change.cause !== suspect || isChecksum(change))) return plans;
  const relabel = (change: Change): Change =>
    change.cause === suspect ? { ...change, cause: 'generated', isOneOff: true } : change;
  return plans.map((plan) => ({ ...plan, changes: plan.changes.map(relabel) }));
}
