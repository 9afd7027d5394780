import { get, getList, getMap, getText, isMap, type JsonMap, mapValues, without } from '../data/json.ts';

const fieldsMatching = (patterns: string[]) => new RegExp(`^(${patterns.join('|')})$`);

/** Optional booleans and integers that Go holds by value, so that `false` and `0` are not stored. OpenAPI hides this. */
const ZERO_IN_ANY_TYPE = [
  'minReadySeconds',
  'paused',
  'hostPort',
  'nodePort',
  'stdin',
  'stdinOnce',
  'tty',
  'hostNetwork',
  'hostPID',
  'hostIPC',
  'healthCheckNodePort',
  'publishNotReadyAddresses',
  'globalDefault',
  'clusterScope',
  'unschedulable',
  'insecureSkipTLSVerify',
  'preserveUnknownFields',
  'deprecated',
  'nullable',
  'uniqueItems',
  'exclusiveMaximum',
  'exclusiveMinimum',
];
const droppedWhenZero = fieldsMatching([
  ...ZERO_IN_ANY_TYPE.map((field) => `.*\\.${field}`),
  'Probe\\.(?!termination).*',
  '(?!CSIVolumeSource|AzureDisk).*\\.readOnly',
  'CustomResourceColumnDefinition\\.priority',
  'ServiceBackendPort\\.number',
  'ServicePort\\.targetPort',
]);

/** Strings that Go holds by pointer, so that `""` is stored. */
const KEPT_WHEN_EMPTY = new Set([
  'PersistentVolumeClaimSpec.storageClassName',
  'PersistentVolumeClaimSpec.volumeAttributesClassName',
  'TypedObjectReference.apiGroup',
  'TypedLocalObjectReference.apiGroup',
  'PodSpec.runtimeClassName',
  'IngressSpec.ingressClassName',
  'PodDNSConfigOption.value',
  'CSIVolumeSource.fsType',
  'LocalVolumeSource.fsType',
  'EndpointPort.name',
]);

/** Whether Go's `omitempty` drops this value of `Type.field`. */
export function isOmitted(field: string, value: unknown): boolean {
  if (value === '') return !KEPT_WHEN_EMPTY.has(field);
  return (value === false || value === 0) && droppedWhenZero.test(field);
}

type Defaulter = (value: JsonMap) => JsonMap;

const fill =
  (defaults: JsonMap | Defaulter): Defaulter =>
  (value) => ({ ...value, ...(typeof defaults === 'function' ? defaults(value) : defaults), ...value });

const rolling =
  (defaults: JsonMap, onlyIfPresent = false): Defaulter =>
  (value) => {
    const type = value.type ?? 'RollingUpdate';
    if (type !== 'RollingUpdate' || (onlyIfPresent && value.type && !value.rollingUpdate)) return { ...value, type };
    return { ...value, type, rollingUpdate: { ...defaults, ...getMap(value, 'rollingUpdate') } };
  };

const pullPolicy = (image = '') =>
  /:latest(@|$)/.test(image) || (image && !/[:@][^/]*$/.test(image)) ? 'Always' : 'IfNotPresent';

const container = fill((value) => ({
  imagePullPolicy: pullPolicy(getText(value, 'image')),
  terminationMessagePath: '/dev/termination-log',
  terminationMessagePolicy: 'File',
}));
const fileMode = fill({ defaultMode: 0o644 });
const webhook = {
  failurePolicy: 'Fail',
  matchPolicy: 'Equivalent',
  namespaceSelector: {},
  objectSelector: {},
  timeoutSeconds: 10,
};

/** What the API server fills in, by Go type, beyond the few defaults that OpenAPI publishes. */
const defaulters: Record<string, Defaulter> = {
  DeploymentSpec: fill({
    replicas: 1,
    revisionHistoryLimit: 10,
    progressDeadlineSeconds: 600,
  }),
  DeploymentStrategy: rolling({ maxUnavailable: '25%', maxSurge: '25%' }),
  DaemonSetSpec: fill({ revisionHistoryLimit: 10 }),
  DaemonSetUpdateStrategy: rolling({ maxUnavailable: 1, maxSurge: 0 }),
  ReplicaSetSpec: fill({ replicas: 1 }),
  StatefulSetSpec: fill({
    replicas: 1,
    revisionHistoryLimit: 10,
    podManagementPolicy: 'OrderedReady',
    persistentVolumeClaimRetentionPolicy: { whenDeleted: 'Retain', whenScaled: 'Retain' },
  }),
  StatefulSetUpdateStrategy: rolling({ partition: 0 }, true),
  StatefulSetPersistentVolumeClaimRetentionPolicy: fill({ whenDeleted: 'Retain', whenScaled: 'Retain' }),
  Job: (job) => {
    const spec = getMap(job, 'spec');
    const single: JsonMap = spec.completions === undefined && spec.parallelism === undefined ? { completions: 1 } : {};
    const defaults = {
      parallelism: 1,
      backoffLimit: 6,
      completionMode: 'NonIndexed',
      suspend: false,
      manualSelector: false,
      ...single,
    };
    const podReplacementPolicy = spec.podFailurePolicy ? 'Failed' : 'TerminatingOrFailed';
    return { ...job, spec: fill({ ...defaults, podReplacementPolicy })(spec) };
  },
  CronJobSpec: fill({
    concurrencyPolicy: 'Allow',
    suspend: false,
    successfulJobsHistoryLimit: 3,
    failedJobsHistoryLimit: 1,
  }),
  PodSpec: (pod) => {
    // The deprecated alias outlives a removed serviceAccountName, and the server copies it back.
    const account = pod.serviceAccountName ?? pod.serviceAccount;
    return fill({
      dnsPolicy: 'ClusterFirst',
      restartPolicy: 'Always',
      schedulerName: 'default-scheduler',
      securityContext: {},
      terminationGracePeriodSeconds: 30,
    })(account ? { ...pod, serviceAccountName: account, serviceAccount: account } : pod);
  },
  Container: container,
  EphemeralContainer: container,
  Probe: fill({ timeoutSeconds: 1, periodSeconds: 10, successThreshold: 1, failureThreshold: 3 }),
  HTTPGetAction: fill({ path: '/', scheme: 'HTTP' }),
  GRPCAction: fill({ service: '' }),
  ObjectFieldSelector: fill({ apiVersion: 'v1' }),
  ResourceFieldSelector: fill({ divisor: '0' }),
  Volume: (volume) => (Object.keys(volume).length > 1 ? volume : { ...volume, emptyDir: {} }),
  ConfigMapVolumeSource: fileMode,
  SecretVolumeSource: fileMode,
  DownwardAPIVolumeSource: fileMode,
  ProjectedVolumeSource: fileMode,
  ServiceAccountTokenProjection: fill({ expirationSeconds: 3600 }),
  PersistentVolumeClaim: (claim) => without(claim, ['apiVersion', 'kind', 'status']),
  PersistentVolumeClaimSpec: fill({ volumeMode: 'Filesystem' }),
  PersistentVolumeSpec: fill({ volumeMode: 'Filesystem', persistentVolumeReclaimPolicy: 'Retain' }),
  StorageClass: fill({ reclaimPolicy: 'Delete', volumeBindingMode: 'Immediate' }),
  CSIDriverSpec: fill({
    attachRequired: true,
    podInfoOnMount: false,
    storageCapacity: false,
    requiresRepublish: false,
    fsGroupPolicy: 'ReadWriteOnceWithFSType',
    volumeLifecycleModes: ['Persistent'],
  }),
  PriorityClass: fill({ preemptionPolicy: 'PreemptLowerPriority' }),
  Secret: fill({ type: 'Opaque' }),
  ServiceSpec: fill(({ type, sessionAffinity }) => ({
    ...(sessionAffinity === 'ClientIP' && { sessionAffinityConfig: { clientIP: { timeoutSeconds: 10_800 } } }),
    type: 'ClusterIP',
    sessionAffinity: 'None',
    ...(type !== 'ExternalName' && { internalTrafficPolicy: 'Cluster' }),
    ...((type === 'NodePort' || type === 'LoadBalancer') && { externalTrafficPolicy: 'Cluster' }),
    ...(type === 'LoadBalancer' && { allocateLoadBalancerNodePorts: true }),
  })),
  ServicePort: fill(({ port = 0 }) => ({ targetPort: port })),
  NetworkPolicyPort: fill({ protocol: 'TCP' }),
  NetworkPolicySpec: fill(({ egress }) => ({ policyTypes: egress ? ['Ingress', 'Egress'] : ['Ingress'] })),
  Subject: fill(({ kind }): JsonMap => (kind === 'ServiceAccount' ? {} : { apiGroup: 'rbac.authorization.k8s.io' })),
  RoleRef: fill({ apiGroup: 'rbac.authorization.k8s.io' }),
  HorizontalPodAutoscalerSpec: fill({
    minReplicas: 1,
    metrics: [{ type: 'Resource', resource: { name: 'cpu', target: { type: 'Utilization', averageUtilization: 80 } } }],
  }),
  MutatingWebhook: fill({ ...webhook, reinvocationPolicy: 'Never' }),
  ValidatingWebhook: fill(webhook),
  RuleWithOperations: fill({ scope: '*' }),
  NamedRuleWithOperations: fill({ scope: '*' }),
  MatchResources: fill({ matchPolicy: 'Equivalent', namespaceSelector: {}, objectSelector: {} }),
  ServiceReference: fill({ port: 443 }),
  CustomResourceDefinitionSpec: fill({ conversion: { strategy: 'None' } }),
  CustomResourceDefinitionNames: fill(({ kind }) => ({
    singular: String(kind).toLowerCase(),
    listKind: `${kind}List`,
  })),
  LimitRangeItem: (limit) => {
    if (limit.type !== 'Container') return limit;
    const limits = { ...getMap(limit, 'max'), ...getMap(limit, 'default') };
    const requests = { ...getMap(limit, 'min'), ...limits, ...getMap(limit, 'defaultRequest') };
    const filled = { ...limit, default: limits, defaultRequest: requests };
    return mapValues(filled, (value) => (isMap(value) && !Object.keys(value).length ? undefined : value));
  },
};

export const applyDefaults = (type: string | undefined, value: JsonMap): JsonMap =>
  type && Object.hasOwn(defaulters, type) ? (defaulters[type] as Defaulter)(value) : value;

/** An update of a Service keeps what the server allocated, and drops what the new type has no use for. */
export function settleService(live: JsonMap, next: JsonMap): JsonMap {
  const old = getMap(live, 'spec');
  const spec = getMap(next, 'spec');
  const addresses = ['clusterIP', 'clusterIPs', 'ipFamilies', 'ipFamilyPolicy'];
  const external = spec.type === 'NodePort' || spec.type === 'LoadBalancer';
  const unused = [
    ...(spec.type === 'ExternalName' ? [...addresses, 'internalTrafficPolicy'] : []),
    ...(spec.type === 'LoadBalancer' ? [] : ['allocateLoadBalancerNodePorts', 'loadBalancerClass']),
    ...(spec.type === 'LoadBalancer' && spec.externalTrafficPolicy === 'Local' ? [] : ['healthCheckNodePort']),
    ...(external || spec.externalIPs ? [] : ['externalTrafficPolicy']),
    ...(spec.sessionAffinity === 'None' ? ['sessionAffinityConfig'] : []),
  ];
  const allocated = mapValues(old, (value, key) =>
    [...addresses, 'healthCheckNodePort'].includes(key) ? value : undefined,
  );
  const ports = getList(spec, 'ports').map((port) => {
    if (!isMap(port)) return port;
    const previous = getList(old, 'ports').find((other) => get(other, 'name') === port.name);
    const nodePort = get(previous, 'nodePort');
    if (!external) return old.type === spec.type ? port : without(port, ['nodePort']);
    return nodePort ? { nodePort, ...port } : port;
  });
  return { ...next, spec: without({ ...spec, ...allocated, ...spec, ...(ports.length > 0 && { ports }) }, unused) };
}
