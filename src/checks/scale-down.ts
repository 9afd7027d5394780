import { get } from '../model/data/json.ts';
import { formatPath } from '../model/data/path.ts';
import type { Draft } from '../model/finding.ts';
import type { ResourcePlan } from '../model/plan.ts';
import { counts } from '../model/report.ts';
import { forEachObject } from './check.ts';

function scaleDown(plan: ResourcePlan): Draft[] {
  const change = plan.changes.find((candidate) => counts(candidate) && formatPath(candidate.path) === 'spec.replicas');
  const after = change?.after ?? 1;
  if (!change || !(Number(after) < Number(change.before))) return [];
  const left = get(plan.doc.body, 'spec', 'replicas') == null;
  if (change.after !== 0 && !left) return [];
  const why = left ? ', because the field leaves the chart' : '';
  const message = `Replicas fall from ${change.before} to ${after}${why}.`;
  return [{ rule: 'scale-down', cause: change.cause, about: plan, path: change.path, message }];
}

/** Replicas that go to zero, or fall because the field leaves the chart. */
export const scaleDowns = forEachObject(scaleDown);
