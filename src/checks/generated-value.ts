import { isMarked } from '../model/data/generated.ts';
import { formatPath } from '../model/data/path.ts';
import type { Draft } from '../model/finding.ts';
import type { Change, ResourcePlan } from '../model/plan.ts';
import { codeList } from '../model/prose.ts';
import type { Check } from './check.ts';

const fieldsOf = (changes: Change[]) => codeList(changes.map((change) => formatPath(change.path) || 'metadata.name'));

function generatedValues(plan: ResourcePlan, usesLookup: boolean | undefined): Draft[] {
  // An aggregated role's rules come from the cluster, and its note says so.
  if (plan.states.next?.aggregationRule || plan.action === 'delete' || plan.action === 'none') return [];
  const changes = plan.changes.filter((change) => !change.ignored && !change.isOneOff);
  const standing = changes.filter((change) => change.cause === 'generated');
  const fresh = changes.filter(
    ({ cause, before, after }) => cause === 'pr' && before !== undefined && !isMarked(before) && isMarked(after),
  );
  const advice = usesLookup ? 'To keep a value, set it.' : 'To keep a value, set it, or read it back with `lookup`.';
  const finding = (found: Change[], cause: Draft['cause'], text: string): Draft[] =>
    found.length
      ? [{ rule: 'generated-value', cause, about: plan, path: found[0]?.path, message: `${text} ${advice}` }]
      : [];
  return [
    ...finding(fresh, 'pr', `${fieldsOf(fresh)} had a fixed value, and from now on the chart generates it.`),
    ...finding(
      standing,
      'generated',
      `The chart generates ${fieldsOf(standing)} anew, so even an upgrade without changes writes it.`,
    ),
  ];
}

/** Values that change on every upgrade, and those that the change makes so. */
export const generated: Check = {
  run: ({ resources, snapshot }) => resources.flatMap((plan) => generatedValues(plan, snapshot.usesLookup)),
};
