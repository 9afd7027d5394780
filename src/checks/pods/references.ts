import { get, getList, getText, isMap, type Json, type JsonMap, keysOf, type Maybe } from '../../model/data/json.ts';
import type { Facts, ObjectRef } from '../../model/facts.ts';
import type { Draft } from '../../model/finding.ts';
import { code } from '../../model/prose.ts';
import type { Live } from '../../model/snapshot.ts';
import type { FullPlan } from '../check.ts';
import { couldBeMade } from './makers.ts';
import { idOf, type KINDS, refTo, stateAfter, stateNow } from './state.ts';
import { containersIn, findingAbout, type Workload } from './workload.ts';

/** An object, or one of its keys, without which a pod does not start. */
export interface Reference extends ObjectRef {
  key?: string;
}

/** The cluster puts these in every namespace. */
const ALWAYS_THERE =
  /^(ServiceAccount default|ConfigMap (kube-root-ca\.crt|openshift-service-ca\.crt|istio-ca-root-cert))$/;

export const labelOf = ({ kind, name, key }: Reference): string =>
  `${key === undefined ? '' : `the key ${code(key)} of `}the ${kind.kind} ${code(name)}`;

export function referencesOf(pod: JsonMap, namespace: string): Reference[] {
  const found = new Map<string, Reference>();
  const add = (kind: keyof typeof KINDS, name: Maybe, key?: string) => {
    if (typeof name !== 'string' || !name || ALWAYS_THERE.test(`${kind} ${name}`)) return;
    found.set(`${kind} ${name} ${key}`, { ...refTo(kind, namespace, name), key });
  };
  const addSource = (kind: 'Secret' | 'ConfigMap', source: Maybe) => {
    if (!source || get(source, 'optional')) return;
    const items = getList(source, 'items');
    for (const item of items.length ? items : [source])
      add(kind, get(source, 'name') ?? get(source, 'secretName'), getText(item, 'key'));
  };
  const containers = containersIn(pod);
  const inEach = (field: string): Json[] => containers.flatMap((container) => getList(container, field));
  for (const source of [...inEach('env').map((variable) => get(variable, 'valueFrom')), ...inEach('envFrom')]) {
    addSource('Secret', get(source, 'secretKeyRef') ?? get(source, 'secretRef'));
    addSource('ConfigMap', get(source, 'configMapKeyRef') ?? get(source, 'configMapRef'));
  }
  const mounted = new Set(inEach('volumeMounts').map((mount) => get(mount, 'name')));
  for (const volume of getList(pod, 'volumes')) {
    add('PersistentVolumeClaim', get(volume, 'persistentVolumeClaim', 'claimName'));
    // The kubelet skips a volume that nothing mounts.
    if (!mounted.has(get(volume, 'name'))) continue;
    for (const source of [volume, ...getList(volume, 'projected', 'sources')]) {
      addSource('Secret', get(source, 'secret'));
      addSource('ConfigMap', get(source, 'configMap'));
    }
  }
  add('ServiceAccount', pod.serviceAccountName);
  add('PriorityClass', pod.priorityClassName);
  add('RuntimeClass', pod.runtimeClassName);
  return [...found.values()];
}

export function lacks(object: Live, key: string | undefined): boolean {
  if (!isMap(object)) return object === 'absent';
  // A controller fills in a token's Secret.
  if (key === undefined || object.type === 'kubernetes.io/service-account-token') return false;
  return !keysOf(object.data, object.stringData, object.binaryData).has(key);
}

function missing(reference: Reference, workload: Workload, release: FullPlan, facts: Facts): Draft[] {
  const { key } = reference;
  const after = stateAfter(reference, release, facts, workload.runsFirst);
  if (!lacks(after, key)) return [];
  const isRemoved = !lacks(stateNow(reference, release, facts), key);
  const isOld = referencesOf(workload.oldPod ?? {}, workload.namespace).some(
    (old) => idOf(old) === idOf(reference) && old.key === key,
  );
  if (isOld && !isRemoved && !workload.isUp) return [];

  const wanted = labelOf(after === 'absent' ? { ...reference, key: undefined } : reference);
  if (workload.runsFirst && !lacks(stateAfter(reference, release, facts), key)) {
    const message = `This hook needs ${wanted}, which Helm writes only after the hook has ended. Make that a hook too, with a lower weight.`;
    return [findingAbout(workload, 'missing-reference', message)];
  }
  if (couldBeMade(reference, workload.plan.doc, release)) {
    return [
      findingAbout(
        workload,
        'not-verified',
        `Its pods need ${wanted}, and wait until a hook or an operator makes that.`,
      ),
    ];
  }
  const rest = isRemoved
    ? 'this upgrade removes. Keep that, or stop using it'
    : 'does not exist. Create that first, or correct the name';
  const finding = findingAbout(workload, 'missing-reference', `Its pods need ${wanted}, which ${rest}.`);
  return [{ ...finding, needs: after === 'absent' ? idOf(reference) : undefined }];
}

export function missingReferences(workload: Workload, release: FullPlan, facts: Facts): Draft[] {
  const found = referencesOf(workload.pod, workload.namespace).flatMap((reference) =>
    missing(reference, workload, release, facts),
  );
  return [...new Map(found.map((finding) => [finding.message, finding])).values()];
}
