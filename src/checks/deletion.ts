import { getList } from '../model/data/json.ts';
import type { Draft } from '../model/finding.ts';
import { groupKind } from '../model/objects/manifest.ts';
import { leadingCause, type ResourcePlan } from '../model/plan.ts';
import { counts } from '../model/report.ts';
import { forEachObject } from './check.ts';

const lostOnDelete = new Map([
  ['/PersistentVolumeClaim', 'Deleting it may delete its volume.'],
  ['/PersistentVolume', 'Deleting it may delete its data.'],
  ['apps/StatefulSet', 'Deleting it stops its pods and may delete its claims.'],
  ['/Namespace', 'Deleting it deletes everything in it.'],
  ['apiextensions.k8s.io/CustomResourceDefinition', 'Deleting it deletes every object of its kind.'],
]);

function deletion(plan: ResourcePlan): Draft[] {
  const cause = leadingCause(plan.changes.filter(counts));
  if (plan.action !== 'delete' || !cause) return [];
  const loss = lostOnDelete.get(groupKind(plan.doc));
  const isStateless =
    plan.doc.kind === 'StatefulSet' && !getList(plan.states.current, 'spec', 'volumeClaimTemplates').length;
  if (loss && !isStateless) {
    const message = `${loss} To keep it, annotate the live object with \`helm.sh/resource-policy: keep\` first.`;
    return [{ rule: 'data-loss', cause, about: plan, message }];
  }
  const message = 'It is deleted, and no longer restricts traffic.';
  return plan.doc.kind.endsWith('NetworkPolicy') ? [{ rule: 'exposure', cause, about: plan, message }] : [];
}

/** What is lost or opened up when an object is deleted. */
export const deletions = forEachObject(deletion);
