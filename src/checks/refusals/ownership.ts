import { groupBy } from '../../model/data/collections.ts';
import { formatPath } from '../../model/data/path.ts';
import type { Draft } from '../../model/finding.ts';
import { leadingCause, type ResourcePlan } from '../../model/plan.ts';
import { code, codeList } from '../../model/prose.ts';

export function foreignOwnership(plan: ResourcePlan): Draft[] {
  if (plan.foreignOwner === undefined) return [];
  const owner = plan.foreignOwner ? `belongs to the release ${code(plan.foreignOwner)}` : 'belongs to no release';
  const message = `It exists already and ${owner}. Rename it, delete it, or deploy with \`--take-ownership\` and add that to \`helm-args\`.`;
  return [{ rule: 'ownership-conflict', cause: plan.states.base ? 'undeployed' : 'pr', about: plan, message }];
}

export function fieldConflicts(plan: ResourcePlan): Draft[] {
  if (plan.foreignOwner !== undefined) return [];
  return [...groupBy(plan.conflicts, ({ managers }) => managers.join()).values()].map((group) => {
    const [{ path, managers }] = group;
    const fields = group.map((conflict) => formatPath(conflict.path));
    const changes = plan.changes.filter((change) => fields.some((field) => formatPath(change.path).startsWith(field)));
    const message = `Server-side apply will conflict with ${codeList(managers)} over ${codeList(fields)}. Put the cluster's value in the chart, drop the field from the chart, or deploy with \`--force-conflicts\` and add that to \`helm-args\`.`;
    return { rule: 'field-conflict', cause: leadingCause(changes) ?? 'drift', about: plan, path, message };
  });
}
