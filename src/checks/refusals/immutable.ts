import { equal, get, getList, getText, type JsonMap, type Maybe } from '../../model/data/json.ts';
import { at, formatPath, type Path, startsWith } from '../../model/data/path.ts';
import type { Draft } from '../../model/finding.ts';
import { groupKind } from '../../model/objects/manifest.ts';
import { parseQuantity } from '../../model/objects/quantity.ts';
import type { Schema } from '../../model/objects/schema.ts';
import type { Change, ResourcePlan } from '../../model/plan.ts';
import { code } from '../../model/prose.ts';

/** Given a changed field, the immutable field that it lies in, if any. */
type Check = (change: Change, current: JsonMap, next: JsonMap) => Path | false | undefined;

const fields =
  (...names: string[]): Check =>
  ({ path }) =>
    names.map((name) => name.split('.')).find((keys) => startsWith(path, ...keys));

const specExcept =
  (...mutable: string[]): Check =>
  ({ path }) =>
    path[0] === 'spec' && !mutable.includes(path[1] as string) && path.slice(0, 2);

/** Immutable once it has a value. */
const onceSet =
  (...names: string[]): Check =>
  (change, current, next) => {
    const path = fields(...names)(change, current, next);
    return path && at(current, path) !== undefined && path;
  };

const when =
  (condition: (current: JsonMap, next: JsonMap) => boolean, check: Check): Check =>
  (change, current, next) =>
    condition(current, next) && check(change, current, next);

const both = (test: (spec: Maybe) => boolean) => (current: JsonMap, next: JsonMap) =>
  test(current.spec) && test(next.spec);
const frozen = when((current) => current.immutable === true, fields('data', 'binaryData', 'immutable'));
const storage = (claim: JsonMap) => parseQuantity(get(claim, 'spec', 'resources', 'requests', 'storage'))?.nanos ?? 0n;
const isBound = (claim: JsonMap) => getText(claim, 'spec', 'volumeName') !== undefined;
const selector = [fields('spec.selector')];
const roleRef = [fields('roleRef')];
const wholeSpec = [specExcept()];

/** What the API server's update validation refuses, for built-in kinds. */
const checks: Record<string, Check[]> = {
  'apps/Deployment': selector,
  'apps/DaemonSet': selector,
  'apps/ReplicaSet': selector,
  'apps/StatefulSet': [
    specExcept(
      ...['replicas', 'ordinals', 'template', 'updateStrategy', 'revisionHistoryLimit', 'minReadySeconds'],
      'persistentVolumeClaimRetentionPolicy',
    ),
  ],
  'apps/ControllerRevision': [fields('data')],
  'batch/Job': [
    fields('spec.selector', 'spec.completionMode', 'spec.podFailurePolicy', 'spec.successPolicy'),
    fields('spec.backoffLimitPerIndex', 'spec.managedBy'),
    when(
      both((spec) => get(spec, 'completionMode') !== 'Indexed'),
      fields('spec.completions'),
    ),
    // A suspended Job may still be told where to run.
    ({ path }, current) =>
      startsWith(path, 'spec', 'template') &&
      !(
        get(current, 'spec', 'suspend') === true &&
        /^spec\.template\.(metadata|spec\.(nodeSelector|tolerations|schedulingGates|affinity\.nodeAffinity))/.test(
          formatPath(path),
        )
      ) &&
      path.slice(0, 2),
  ],
  '/Pod': [
    (change, current, next) =>
      change.path.at(-1) !== 'image' &&
      specExcept('activeDeadlineSeconds', 'tolerations', 'schedulingGates')(change, current, next),
  ],
  '/Service': [
    when(
      both((spec) => get(spec, 'type') !== 'ExternalName'),
      onceSet('spec.clusterIP'),
    ),
    when(
      both((spec) => get(spec, 'type') === 'LoadBalancer'),
      fields('spec.loadBalancerClass'),
    ),
    when(
      both((spec) => get(spec, 'healthCheckNodePort') !== undefined),
      fields('spec.healthCheckNodePort'),
    ),
  ],
  '/PersistentVolumeClaim': [
    specExcept('resources', 'volumeName', 'storageClassName', 'volumeAttributesClassName'),
    onceSet('spec.volumeName', 'spec.storageClassName'),
    when((current, next) => !isBound(current) || storage(next) < storage(current), fields('spec.resources')),
    fields('spec.resources.limits'),
  ],
  '/PersistentVolume': [
    specExcept(
      ...['capacity', 'accessModes', 'claimRef', 'persistentVolumeReclaimPolicy', 'storageClassName'],
      ...['mountOptions', 'nodeAffinity', 'volumeAttributesClassName'],
    ),
    onceSet('spec.nodeAffinity'),
  ],
  '/Secret': [fields('type'), frozen],
  '/ConfigMap': [frozen],
  '/ResourceQuota': [fields('spec.scopes')],
  'rbac.authorization.k8s.io/RoleBinding': roleRef,
  'rbac.authorization.k8s.io/ClusterRoleBinding': roleRef,
  'storage.k8s.io/StorageClass': [fields('provisioner', 'parameters', 'reclaimPolicy', 'volumeBindingMode')],
  'storage.k8s.io/CSIDriver': [fields('spec.attachRequired', 'spec.volumeLifecycleModes')],
  'storage.k8s.io/CSIStorageCapacity': [fields('nodeTopology', 'storageClassName')],
  'storage.k8s.io/VolumeAttachment': wholeSpec,
  'storage.k8s.io/VolumeAttributesClass': [fields('driverName', 'parameters')],
  'scheduling.k8s.io/PriorityClass': [fields('value', 'preemptionPolicy')],
  'networking.k8s.io/IngressClass': [fields('spec.controller')],
  'networking.k8s.io/IPAddress': wholeSpec,
  'networking.k8s.io/ServiceCIDR': wholeSpec,
  'node.k8s.io/RuntimeClass': [fields('handler')],
  'discovery.k8s.io/EndpointSlice': [fields('addressType')],
  'certificates.k8s.io/CertificateSigningRequest': wholeSpec,
  'resource.k8s.io/ResourceClaim': wholeSpec,
  'resource.k8s.io/ResourceClaimTemplate': wholeSpec,
  'resource.k8s.io/ResourceSlice': [fields('spec.driver', 'spec.nodeName', 'spec.pool.name')],
  'apiextensions.k8s.io/CustomResourceDefinition': [
    fields('spec.group', 'spec.scope', 'spec.names.kind', 'spec.names.plural'),
    // A version that objects were stored in must stay listed.
    ({ path }, current, next) =>
      startsWith(path, 'spec', 'versions') &&
      getList(current, 'spec', 'versions').some(
        (old) =>
          get(old, 'storage') === true &&
          !getList(next, 'spec', 'versions').some((version) => get(version, 'name') === get(old, 'name')),
      ) &&
      path.slice(0, 2),
  ],
};

/** CRD rules of the form `self == oldSelf` or `self.field == oldSelf.field`. They apply where both sides exist. */
const transitionRules =
  (root: Schema): Check =>
  ({ path }, current, next) => {
    let schema = root;
    for (let depth = 0; depth <= path.length; depth++) {
      for (const { rule } of schema.node['x-kubernetes-validations'] ?? []) {
        const match = /^(?:self((?:\.\w+)*)==oldSelf\1|oldSelf((?:\.\w+)*)==self\2)$/.exec(rule.replace(/\s/g, ''));
        if (!match) continue;
        const scope = path.slice(0, depth);
        const field = [...scope, ...(match[1] ?? match[2] ?? '').split('.').slice(1)];
        const exists = at(current, scope) !== undefined && at(next, scope) !== undefined;
        if (exists && !equal(at(current, field), at(next, field))) return field;
      }
      const step = path[depth];
      schema = typeof step === 'string' ? schema.field(step) : schema.item;
    }
    return undefined;
  };

function wayOut(kind: string, path: Path): string {
  if (path[1] === 'volumeClaimTemplates')
    return 'Resize the claims, then recreate the StatefulSet with `--cascade=orphan`.';
  if (kind === 'StatefulSet') return 'Revert it, or delete the StatefulSet with `--cascade=orphan` before the upgrade.';
  if (kind === 'Job') return 'Give the Job a new name, make it a hook, or delete it before the upgrade.';
  if (kind === 'PersistentVolumeClaim')
    return 'Revert it, or move the data to a new claim. Only a bound claim can grow.';
  if (kind === 'CustomResourceDefinition') return 'Revert it, or migrate the stored objects first.';
  return `Revert it, give the ${kind} a new name, or delete it before the upgrade.`;
}

export function immutableFields(plan: ResourcePlan): Draft[] {
  const { current, next } = plan.states;
  if (plan.action !== 'update' || plan.doc.hook || !current || !next) return [];
  const applicable = checks[groupKind(plan.doc)] ?? [transitionRules(plan.schema)];
  const found = new Map<string, Draft>();
  for (const change of plan.changes.filter(({ kept }) => !kept)) {
    const path = applicable.map((check) => check(change, current, next)).find(Boolean);
    if (!path || found.get(formatPath(path))?.cause === 'pr') continue;
    const message = `${code(formatPath(path))} cannot be changed. ${wayOut(plan.doc.kind, path)}`;
    found.set(formatPath(path), { rule: 'immutable-field', cause: change.cause, about: plan, path, message });
  }
  return [...found.values()];
}
