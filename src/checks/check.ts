import type { Facts, ListRef, Need, ObjectRef } from '../model/facts.ts';
import type { Draft } from '../model/finding.ts';
import type { ReleasePlan, ResourcePlan } from '../model/plan.ts';

/** The plan of a release that could be rendered. */
export type FullPlan = ReleasePlan & Required<Pick<ReleasePlan, 'objects'>>;

export interface Check {
  /** What it wants to know beyond the plan. It is asked again with the answers, until it wants nothing new. */
  needs?(plan: FullPlan, facts: Facts): Need[];
  run(plan: FullPlan, facts: Facts): Draft[];
}

/** A check whose needs are whatever it asks the facts for. Until they are fetched, they read as unknown. */
export const asking = (run: Check['run']): Check => ({
  run,
  needs(plan, facts) {
    const needs: Need[] = [];
    const noting =
      <Ref, Answer>(needOf: (ref: Ref) => Need, answer: (ref: Ref) => Answer) =>
      (ref: Ref) => {
        needs.push(needOf(ref));
        return answer(ref);
      };
    const object = noting((ref: ObjectRef) => ({ object: ref }), facts.object);
    const list = noting((ref: ListRef) => ({ list: ref }), facts.list);
    run(plan, { ...facts, object, list });
    return needs;
  },
});

/** A check that looks at one object at a time. */
export const forEachObject = (find: (plan: ResourcePlan) => Draft[]): Check => ({
  run: ({ resources }) => resources.flatMap(find),
});
