import { get, getMap } from '../model/data/json.ts';
import { startsWith } from '../model/data/path.ts';
import type { Draft } from '../model/finding.ts';
import { groupKind } from '../model/objects/manifest.ts';
import { leadingCause, type ResourcePlan } from '../model/plan.ts';
import { forEachObject } from './check.ts';

function rollout(plan: ResourcePlan): Draft[] {
  const spec = getMap(plan.states.next, 'spec');
  const rolls = /^apps\/(Deployment|StatefulSet|DaemonSet)$/.test(groupKind(plan.doc)) && !plan.doc.hook;
  if (!rolls || spec.paused || spec.replicas === 0 || get(spec, 'updateStrategy', 'type') === 'OnDelete') return [];
  const cause = leadingCause(
    plan.changes.filter(({ path, ignored }) => !ignored && startsWith(path, 'spec', 'template')),
  );
  return cause ? [{ rule: 'rollout', cause, about: plan, message: 'Its pods will restart.' }] : [];
}

/** Workloads whose pods restart. */
export const rollouts = forEachObject(rollout);
