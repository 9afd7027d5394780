import * as fc from 'fast-check';

/* Random charts, edits and drift for the oracle. A chart is some objects, each with some of its fields chosen. */

export const GROUP = 'oracle.example.test';
const labels = { app: 'a' };
const pod = (rest) => ({ metadata: { labels }, spec: { containers: [{ name: 'main', image: 'app:1' }], ...rest } });
const claim = (storage, rest) => ({ accessModes: ['ReadWriteOnce'], resources: { requests: { storage } }, ...rest });
const env = (...names) => names.map((name) => ({ name: name[0], value: name }));
const rule = (...verbs) => ({ apiGroups: [''], resources: ['pods'], verbs });

const metadataFields = {
  'metadata.labels': [{ tier: 'a' }, { tier: 'b', team: 'x' }, {}, null],
  'metadata.annotations': [{ note: 'a' }, { note: 'b', 'x.io/y': '' }, { 'helm.sh/resource-policy': 'keep' }],
};

const podFields = (prefix) => {
  const fields = {
    'metadata.annotations': [{ a: '1' }, { a: '2', b: '1' }, null],
    'spec.containers.0.image': ['app:2', 'app:latest', 'app'],
    'spec.containers.0.imagePullPolicy': ['Always', 'IfNotPresent', ''],
    'spec.containers.0.args': [['a'], ['a', 'b'], ['b', 'a'], []],
    'spec.containers.0.env': [
      ...[
        env('A1'),
        env('A2', 'B1'),
        env('B1', 'A2'),
        env('C1', 'A1'),
        [],
        [{ name: 'A', value: '' }],
        [{ name: 'A', value: 1 }],
      ],
      [{ name: 'A', valueFrom: { fieldRef: { fieldPath: 'metadata.name' } } }],
    ],
    'spec.containers.0.ports': [
      [{ containerPort: 80 }],
      [{ containerPort: 80, name: 'http', protocol: 'TCP' }],
      [{ containerPort: 81 }, { containerPort: 80 }],
      [{ containerPort: 80, protocol: 'UDP' }],
    ],
    'spec.containers.0.resources': [
      {},
      { limits: { cpu: '1000m' } },
      { limits: { cpu: 1, memory: '1024Mi' } },
      { limits: { memory: '1Gi' }, requests: { cpu: 0.5 } },
    ],
    'spec.containers.0.stdin': [true, false],
    'spec.containers.0.securityContext': [
      {},
      { privileged: false },
      { runAsUser: 0 },
      { capabilities: { drop: ['ALL'] } },
    ],
    'spec.containers.0.livenessProbe': [
      { httpGet: { port: 80 } },
      { httpGet: { port: 80, path: '/' }, periodSeconds: 10, initialDelaySeconds: 0 },
      { tcpSocket: { port: 80 }, periodSeconds: 5 },
    ],
    'spec.containers.0.typo': ['x'],
    'spec.containers.1': [
      { name: 'side', image: 'side:1' },
      { name: 'side', image: 'side:2' },
      { name: 'mesh', image: 'mesh:1' },
    ],
    'spec.volumes': [
      [{ name: 'v', emptyDir: {} }],
      [{ name: 'v', configMap: { name: 'c' } }],
      [
        { name: 'v', secret: { secretName: 's', defaultMode: 256 } },
        { name: 'w', hostPath: { path: '/w' } },
      ],
    ],
    'spec.nodeSelector': [{}, { zone: 'a' }, { zone: 'b', disk: 'ssd' }],
    'spec.tolerations': [
      [],
      [{ key: 'a', operator: 'Exists' }],
      [
        { key: 'b', value: 'c' },
        { key: 'a', operator: 'Exists' },
      ],
    ],
    'spec.serviceAccountName': ['one', 'two'],
    'spec.automountServiceAccountToken': [true, false],
    'spec.securityContext': [{}, { fsGroup: 1 }],
    'spec.terminationGracePeriodSeconds': [0, 30, 60],
  };
  return Object.fromEntries(Object.entries(fields).map(([key, options]) => [`${prefix}.${key}`, options]));
};

const selector = { matchLabels: labels };

/** For each kind: its API version, its resource, its smallest form, and the values that its fields can take. */
export const kinds = {
  Deployment: [
    'apps/v1',
    'deployments',
    { spec: { selector, template: pod() } },
    {
      ...podFields('spec.template'),
      'spec.replicas': [0, 1, 3, null],
      'spec.minReadySeconds': [0, 5],
      'spec.strategy': [{}, { type: 'Recreate' }, { type: 'RollingUpdate' }, { rollingUpdate: { maxSurge: 1 } }],
      'spec.selector.matchExpressions': [[], [{ key: 'app', operator: 'Exists' }]],
    },
  ],
  StatefulSet: [
    'apps/v1',
    'statefulsets',
    { spec: { selector, template: pod() } },
    {
      'spec.template.spec.containers.0.image': ['app:2'],
      'spec.replicas': [0, 1, 2],
      'spec.serviceName': ['a', 'b'],
      'spec.podManagementPolicy': ['Parallel', 'OrderedReady'],
      'spec.revisionHistoryLimit': [3, 10],
      'spec.updateStrategy': [{ type: 'OnDelete' }, { type: 'RollingUpdate' }, { rollingUpdate: { partition: 1 } }],
      'spec.volumeClaimTemplates': ['1Gi', '1024Mi', '2Gi'].map((size) => [
        { metadata: { name: 'data' }, spec: claim(size) },
      ]),
    },
  ],
  Job: [
    'batch/v1',
    'jobs',
    { spec: { template: pod({ restartPolicy: 'Never' }) } },
    {
      'spec.template.spec.containers.0.image': ['app:2'],
      'spec.backoffLimit': [0, 6],
      'spec.completions': [1, 2],
      'spec.ttlSecondsAfterFinished': [0, 60],
    },
  ],
  CronJob: [
    'batch/v1',
    'cronjobs',
    { spec: { schedule: '0 * * * *', jobTemplate: { spec: { template: pod({ restartPolicy: 'Never' }) } } } },
    {
      ...podFields('spec.jobTemplate.spec.template'),
      'spec.suspend': [true, false],
      'spec.concurrencyPolicy': ['Allow', 'Forbid'],
    },
  ],
  Service: [
    'v1',
    'services',
    { spec: { ports: [{ port: 80 }] } },
    {
      'spec.type': ['ClusterIP', 'NodePort', 'LoadBalancer'],
      'spec.selector': [labels, { app: 'b' }, { app: 'a', tier: 'x' }],
      'spec.clusterIP': ['None', ''],
      'spec.publishNotReadyAddresses': [true, false],
      'spec.sessionAffinity': ['None', 'ClientIP'],
      'spec.ports': [
        [{ port: 81 }],
        [{ port: 80, targetPort: 'http', name: 'a' }],
        [
          { port: 80, name: 'a', protocol: 'TCP', nodePort: null },
          { port: 90, name: 'b' },
        ],
        [{ port: 70000 }],
      ],
    },
  ],
  ConfigMap: [
    'v1',
    'configmaps',
    {},
    { 'data.a': ['1', '2', '', 'x\ny\n', 'x\r\ny\r\n', null], 'data.b': ['1', 'true', true], immutable: [true, false] },
  ],
  Secret: [
    'v1',
    'secrets',
    {},
    {
      'data.a': ['b25l', 'dHdv'],
      'stringData.a': ['one', 'three'],
      'stringData.b': ['x', 'y'],
      type: ['Opaque', 'example.test/other'],
    },
  ],
  PersistentVolumeClaim: [
    'v1',
    'persistentvolumeclaims',
    { spec: claim('1Gi') },
    {
      'spec.resources.requests.storage': ['1024Mi', '2Gi'],
      'spec.storageClassName': ['', 'fast'],
      'spec.volumeMode': ['Filesystem', 'Block'],
    },
  ],
  Role: [
    'rbac.authorization.k8s.io/v1',
    'roles',
    {},
    { rules: [[], [rule('get')], [rule('get', 'list')], [rule('watch'), rule('get')]] },
  ],
  RoleBinding: [
    'rbac.authorization.k8s.io/v1',
    'rolebindings',
    { roleRef: { kind: 'Role', name: 'a' } },
    {
      'roleRef.name': ['b'],
      'roleRef.apiGroup': ['rbac.authorization.k8s.io'],
      subjects: [
        [{ kind: 'User', name: 'u' }],
        [
          { kind: 'ServiceAccount', name: 's' },
          { kind: 'Group', name: 'g' },
        ],
      ],
    },
  ],
  NetworkPolicy: [
    'networking.k8s.io/v1',
    'networkpolicies',
    { spec: { podSelector: {} } },
    {
      'spec.podSelector': [selector],
      'spec.ingress': [[], [{}], [{ ports: [{ port: 80 }] }], [{ from: [{ podSelector: {} }] }]],
      'spec.policyTypes': [['Ingress'], ['Ingress', 'Egress']],
    },
  ],
  PodDisruptionBudget: [
    'policy/v1',
    'poddisruptionbudgets',
    { spec: { selector } },
    { 'spec.minAvailable': [0, 1, '50%'], 'spec.selector': [{}, { matchLabels: { b: 'c' } }] },
  ],
  Gadget: [
    `${GROUP}/v1`,
    'gadgets',
    { spec: { name: 'g' } },
    {
      'spec.size': [0, 1, 5, null, 'big', 500],
      'spec.mode': ['fast', 'slow', 'other'],
      'spec.zone': ['a', 'b'],
      'spec.tags': [[], ['a'], ['b', 'a']],
      'spec.parts': [[{ id: 'a', n: 1 }], [{ id: 'a', n: 2 }, { id: 'b' }], [{ id: 'b', n: 1 }]],
      'spec.free': [{}, { a: { b: 1 } }, { a: { c: false }, d: [] }],
      'spec.typo': [1],
    },
  ],
};

const string = { type: 'string' };
const parts = { type: 'object', required: ['id'], properties: { id: string, n: { type: 'integer' } } };
export const gadgetSchema = {
  type: 'object',
  properties: {
    spec: {
      type: 'object',
      required: ['name'],
      properties: {
        name: string,
        size: { type: 'integer', maximum: 100 },
        mode: { ...string, default: 'slow', enum: ['fast', 'slow'] },
        zone: { ...string, maxLength: 9, 'x-kubernetes-validations': [{ rule: 'self == oldSelf' }] },
        tags: { type: 'array', items: string },
        parts: { type: 'array', items: parts, 'x-kubernetes-list-type': 'map', 'x-kubernetes-list-map-keys': ['id'] },
        free: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true },
      },
    },
  },
};

/** ReleaseObjects a dotted field, or removes it for undefined. */
export function assign(target, field, value) {
  const keys = field.split('.');
  let parent = target;
  for (const key of keys.slice(0, -1)) {
    parent[key] ??= {};
    parent = parent[key];
  }
  if (value !== undefined) parent[keys.at(-1)] = structuredClone(value);
  else if (Array.isArray(parent)) parent.splice(keys.at(-1), 1);
  else delete parent[keys.at(-1)];
}

export function build(kind, choices) {
  const [apiVersion, , smallest] = kinds[kind];
  const built = JSON.parse(JSON.stringify({ apiVersion, kind, metadata: { name: 'a' }, ...smallest }));
  for (const [field, value] of Object.entries(choices)) if (value !== undefined) assign(built, field, value);
  return built;
}

const isInvalid = ([field, value]) =>
  /typo/.test(field) ||
  /"value":1\b|70000|"other"|"big"|^500$/.test(JSON.stringify(value) ?? '') ||
  (field === 'data.b' && value === true);

function objectCase(kind) {
  const fields = { ...metadataFields, ...kinds[kind][3] };
  const choice = (names) =>
    fc.constantFrom(...names).chain((name) => fc.tuple(fc.constant(name), fc.constantFrom(...fields[name], undefined)));
  const any = choice(Object.keys(fields));
  // Edits and drift are most telling on the fields that the chart sets already.
  return fc
    .array(
      any.filter((entry) => !isInvalid(entry)),
      { minLength: 1, maxLength: 6 },
    )
    .chain((first) => {
      const related = fc.oneof(choice(first.map(([name]) => name)), any);
      const rarely = (arbitrary, freq) =>
        fc.oneof({ arbitrary: fc.constant(undefined), weight: freq }, { arbitrary, weight: 1 });
      return fc.record({
        kind: fc.constant(kind),
        first: fc.constant(Object.fromEntries(first)),
        edit: fc.array(related, { maxLength: 3 }).map(Object.fromEntries),
        drift: rarely(fc.array(related, { minLength: 1, maxLength: 2 }), 1),
        fate: rarely(fc.constantFrom('added', 'removed', 'deleted by hand', 'created by hand'), 4),
      });
    });
}

const flagSets = {
  3: [
    [[], []],
    [[], []],
    [[], []],
    [[], ['--take-ownership']],
    [[], ['--force']],
  ],
  4: [
    ...[
      [[], []],
      [[], []],
      [[], []],
      [[], ['--take-ownership']],
      [[], ['--force-conflicts']],
    ],
    ...[
      [['--server-side=false'], []],
      [['--server-side=false'], ['--server-side=true']],
      [[], ['--server-side=false']],
    ],
  ],
};

export function sampleCases(helm, seed, numRuns) {
  const names = fc.uniqueArray(
    fc.constantFrom('Deployment', 'Deployment', 'Service', 'Gadget', ...Object.keys(kinds)),
    { minLength: 1, maxLength: 3 },
  );
  const objects = names.chain((chosen) => fc.tuple(...chosen.map(objectCase)));
  return fc.sample(fc.record({ objects, flags: fc.constantFrom(...flagSets[helm]) }), {
    seed,
    numRuns,
    unbiased: true,
  });
}
