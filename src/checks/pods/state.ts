import { cached } from '../../model/data/collections.ts';
import { getText, type JsonMap } from '../../model/data/json.ts';
import { type Facts, kindInfo, type ListRef, type ObjectRef } from '../../model/facts.ts';
import { groupKind, type Placed } from '../../model/objects/manifest.ts';
import { type ResourcePlan, runsNow } from '../../model/plan.ts';
import { isWrite } from '../../model/report.ts';
import type { Live } from '../../model/snapshot.ts';
import type { FullPlan } from '../check.ts';

/* The cluster as it is, and as the upgrade leaves it. */

export const KINDS = {
  Secret: kindInfo('v1', 'Secret', 'secrets'),
  ConfigMap: kindInfo('v1', 'ConfigMap', 'configmaps'),
  Service: kindInfo('v1', 'Service', 'services'),
  ServiceAccount: kindInfo('v1', 'ServiceAccount', 'serviceaccounts'),
  PersistentVolumeClaim: kindInfo('v1', 'PersistentVolumeClaim', 'persistentvolumeclaims'),
  PersistentVolume: kindInfo('v1', 'PersistentVolume', 'persistentvolumes', false),
  LimitRange: kindInfo('v1', 'LimitRange', 'limitranges'),
  ResourceQuota: kindInfo('v1', 'ResourceQuota', 'resourcequotas'),
  Namespace: kindInfo('v1', 'Namespace', 'namespaces', false),
  Node: kindInfo('v1', 'Node', 'nodes', false),
  StorageClass: kindInfo('storage.k8s.io/v1', 'StorageClass', 'storageclasses', false),
  PriorityClass: kindInfo('scheduling.k8s.io/v1', 'PriorityClass', 'priorityclasses', false),
  RuntimeClass: kindInfo('node.k8s.io/v1', 'RuntimeClass', 'runtimeclasses', false),
};

export const idOf = ({ kind, namespace, name }: ObjectRef): string => `${groupKind(kind)}/${namespace ?? ''}/${name}`;

export const refTo = (kind: keyof typeof KINDS, namespace: string | undefined, name: string): ObjectRef => ({
  kind: KINDS[kind],
  namespace: KINDS[kind].namespaced ? namespace : undefined,
  name,
});

interface Index {
  plans: Map<string, ResourcePlan>;
  docs: Map<string, Placed>;
}

const indexes = new WeakMap<FullPlan, Index>();

const indexOf = (release: FullPlan): Index =>
  cached(indexes, release, () => ({
    plans: new Map(release.resources.map((plan) => [plan.doc.id, plan])),
    docs: new Map([...release.objects.stored, ...release.objects.head.objects].map((doc) => [doc.id, doc])),
  }));

/** The release's own objects have been read already. Where they may not be, the stored one stands in. */
export function stateNow(ref: ObjectRef, release: FullPlan, facts: Facts): Live {
  const { plans, docs } = indexOf(release);
  const doc = docs.get(idOf(ref));
  if (!doc) return facts.object(ref);
  const live = release.objects.liveOf(doc);
  const plan = plans.get(doc.id);
  if (live !== 'unknown') return live;
  return plan?.action === 'create' ? 'unknown' : (plan?.states.current ?? doc.body);
}

/** With `isEarly`, as a hook finds it that runs before the release's other objects are written. */
export function stateAfter(ref: ObjectRef, release: FullPlan, facts: Facts, isEarly = false): Live {
  const { plans, docs } = indexOf(release);
  const hook = docs.get(`hook:${idOf(ref)}`);
  if (hook && runsNow(hook.hook ?? [], release.objects.upgrade)) return hook.body;
  const plan = isEarly ? undefined : plans.get(idOf(ref));
  if (plan?.action === 'delete') return 'absent';
  return plan?.states.next && isWrite(plan.action) ? plan.states.next : stateNow(ref, release, facts);
}

/** A namespace's objects of a kind after the upgrade, each with the status that it has now. */
export function listAfter(ref: ListRef, release: FullPlan, facts: Facts): JsonMap[] | 'unknown' {
  const live = facts.list(ref);
  if (live === 'unknown') return live;
  const byName = new Map(live.map((object) => [getText(object, 'metadata', 'name'), object]));
  for (const { doc, action, states } of release.resources) {
    if (groupKind(doc) !== groupKind(ref.kind) || doc.namespace !== ref.namespace || !isWrite(action)) continue;
    if (states.next) byName.set(doc.name, { ...byName.get(doc.name), ...states.next, metadata: { name: doc.name } });
    else byName.delete(doc.name);
  }
  return [...byName.values()];
}
