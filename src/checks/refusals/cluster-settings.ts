import { get, getList, getText } from '../../model/data/json.ts';
import { startsWith } from '../../model/data/path.ts';
import { clusterObject, type Facts, type Need, type ObjectRef } from '../../model/facts.ts';
import type { Draft } from '../../model/finding.ts';
import { groupKind } from '../../model/objects/manifest.ts';
import { type Change, leadingCause, type ResourcePlan } from '../../model/plan.ts';
import { code } from '../../model/prose.ts';

/* Refusals that depend on how the cluster is set up. */

function growthOf(plan: ResourcePlan): Change | undefined {
  if (groupKind(plan.doc) !== '/PersistentVolumeClaim' || plan.action !== 'update') return undefined;
  return plan.changes.find(({ path }) => startsWith(path, 'spec', 'resources', 'requests'));
}

function storageClassOf(plan: ResourcePlan): ObjectRef | undefined {
  const name = getText(plan.states.current, 'spec', 'storageClassName');
  return name ? clusterObject('storage.k8s.io/v1', 'StorageClass', 'storageclasses', name) : undefined;
}

/** Admission lets a claim grow only if its class does. */
function blockedExpansion(plan: ResourcePlan, facts: Facts): Draft[] {
  const growth = growthOf(plan);
  if (!growth) return [];
  const ref = storageClassOf(plan);
  const storageClass = ref ? facts.object(ref) : 'absent';
  if (storageClass === 'unknown' || get(storageClass, 'allowVolumeExpansion')) return [];
  const message = `${code('spec.resources.requests.storage')} cannot grow: the claim's storage class does not allow volume expansion. Allow it, or move the data to a new claim.`;
  return [{ rule: 'immutable-field', cause: growth.cause, about: plan, path: growth.path, message }];
}

const SERVICE_RANGES = clusterObject('networking.k8s.io/v1', 'ServiceCIDR', 'servicecidrs', 'kubernetes');

/** A headless Service without a selector is made dual-stack. With a selector, only a dual-stack cluster allows that. */
function needsDualStack({ doc, states: { current, next } }: ResourcePlan): boolean {
  if (groupKind(doc) !== '/Service' || !current) return false;
  const gainsSelector = !get(current, 'spec', 'selector') && Boolean(get(next, 'spec', 'selector'));
  return gainsSelector && get(next, 'spec', 'ipFamilyPolicy') === 'RequireDualStack';
}

function strandedFamilies(plan: ResourcePlan, facts: Facts): Draft[] {
  if (!needsDualStack(plan) || getList(facts.object(SERVICE_RANGES), 'spec', 'cidrs').length !== 1) return [];
  const message =
    'A headless Service that was created without a selector cannot gain one on this single-stack cluster. Set `ipFamilyPolicy: SingleStack` too, or delete it before the upgrade.';
  return [
    { rule: 'server-rejected', cause: leadingCause(plan.changes), about: plan, path: ['spec', 'selector'], message },
  ];
}

export function settingsNeededBy(plan: ResourcePlan): Need[] {
  if (needsDualStack(plan)) return [{ object: SERVICE_RANGES }];
  const storageClass = growthOf(plan) && storageClassOf(plan);
  return storageClass ? [{ object: storageClass }] : [];
}

export const refusedBySettings = (plan: ResourcePlan, facts: Facts): Draft[] => [
  ...blockedExpansion(plan, facts),
  ...strandedFamilies(plan, facts),
];
