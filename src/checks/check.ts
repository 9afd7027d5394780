import type { Facts, Need } from '../model/facts.ts';
import type { Draft } from '../model/finding.ts';
import type { ReleasePlan, ResourcePlan } from '../model/plan.ts';

/** The plan of a release that could be rendered. */
export type FullPlan = ReleasePlan & Required<Pick<ReleasePlan, 'objects'>>;

export interface Check {
  /** What it wants to know beyond the plan. */
  needs?(plan: FullPlan): Need[];
  run(plan: FullPlan, facts: Facts): Draft[];
}

/** A check that looks at one object at a time. */
export const forEachObject = (find: (plan: ResourcePlan) => Draft[]): Check => ({
  run: ({ resources }) => resources.flatMap(find),
});
