import { formatPath } from '../model/data/path.ts';
import type { Draft } from '../model/finding.ts';
import type { ResourcePlan } from '../model/plan.ts';
import { codeList } from '../model/prose.ts';
import { forEachObject } from './check.ts';

function generatedValues(plan: ResourcePlan): Draft[] {
  const generated = plan.changes.filter((change) => change.cause === 'generated' && !change.ignored);
  // An aggregated role's rules come from the cluster, and its note says so.
  if (plan.states.next?.aggregationRule) return [];
  if (!generated.length || plan.action === 'delete' || plan.action === 'none') return [];
  const fields = codeList(generated.map((change) => formatPath(change.path) || 'metadata.name'));
  const message = `The chart generates ${fields} anew, so even an upgrade without changes writes it. To keep a value, set it, or read it back with \`lookup\`.`;
  return [{ rule: 'generated-value', cause: 'generated', about: plan, path: generated[0]?.path, message }];
}

/** Values that change on every upgrade. */
export const generated = forEachObject(generatedValues);
