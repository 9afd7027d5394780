import { type Facts, type Need, noFacts } from '../model/facts.ts';
import type { Draft } from '../model/finding.ts';
import type { ReleasePlan } from '../model/plan.ts';
import { brokenRoutes } from './broken-route.ts';
import type { Check, FullPlan } from './check.ts';
import { deadWebhooks } from './dead-webhook.ts';
import { deletions } from './deletion.ts';
import { droppedValues } from './dropped-value.ts';
import { duplicates } from './duplicate.ts';
import { gains } from './gains/index.ts';
import { generated } from './generated-value.ts';
import { differencesLeftAlone } from './left-alone.ts';
import { leftoverHooks } from './leftover-hook.ts';
import { missingNamespaces } from './missing-namespace.ts';
import { whyNoPlan } from './no-plan.ts';
import { takenNodePorts } from './node-port.ts';
import { notVerified } from './not-verified.ts';
import { podsStart } from './pods/index.ts';
import { refusedObjects } from './refused-object.ts';
import { releaseSize } from './release-size.ts';
import { releaseState } from './release-state.ts';
import { remarksOn } from './remarks.ts';
import { rollbackObstacles } from './rollback.ts';
import { rollouts } from './rollout.ts';
import { scaleDowns } from './scale-down.ts';
import { unservedKinds } from './unserved-kind.ts';
import { unusedValues } from './unused-value.ts';

/** Findings of one severity are shown in this order. */
const CHECKS: Check[] = [
  unservedKinds,
  missingNamespaces,
  refusedObjects,
  rollbackObstacles,
  takenNodePorts,
  deadWebhooks,
  podsStart,
  brokenRoutes,
  leftoverHooks,
  deletions,
  gains,
  scaleDowns,
  differencesLeftAlone,
  generated,
  rollouts,
  duplicates,
  droppedValues,
  unusedValues,
  releaseState,
  releaseSize,
  notVerified,
];

const isFull = (plan: ReleasePlan): plan is FullPlan => plan.objects !== undefined;

export const needsOf = (plan: ReleasePlan, facts: Facts): Need[] =>
  isFull(plan) ? CHECKS.flatMap((check) => check.needs?.(plan, facts) ?? []) : [];

export function checkRelease(plan: ReleasePlan, facts: Facts): Draft[] {
  const found = isFull(plan) ? CHECKS.flatMap((check) => check.run(plan, facts)) : [whyNoPlan(plan.snapshot)];
  return [...remarksOn(plan.snapshot), ...found];
}

/** A comparison of revisions deploys nothing, so nothing in it can fail. */
export function checkComparison(plan: ReleasePlan): Draft[] {
  return isFull(plan) ? notVerified.run(plan, noFacts) : [];
}
