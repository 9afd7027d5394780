import { configMap, object } from './charts.mjs';

const labels = { app: 'web' };
const podTemplate = (container, pod) => ({
  metadata: { labels },
  spec: { containers: [{ name: 'web', image: 'web:1', ...container }], ...pod },
});
const workload = (kind) => (container, pod, spec) =>
  object('apps/v1', kind, 'web', {
    spec: { replicas: 2, selector: { matchLabels: labels }, template: podTemplate(container, pod), ...spec },
  });
const [web, database] = ['Deployment', 'StatefulSet'].map(workload);
const hook = (container, event = 'pre-upgrade') =>
  object('batch/v1', 'Job', 'migrate', {
    metadata: { annotations: { 'helm.sh/hook': event } },
    spec: { template: { spec: podTemplate(container, { restartPolicy: 'Never' }).spec } },
  });
const service = (port, name = 'web') => object('v1', 'Service', name, { spec: { selector: labels, ports: [port] } });
const nodePort = (name) =>
  object('v1', 'Service', name, { spec: { type: 'NodePort', ports: [{ port: 80, nodePort: 30011 }] } });

const next = { image: 'web:2' };
const cpu = (amount) => ({ resources: { requests: { cpu: amount } } });
const usesConf = { envFrom: [{ configMapRef: { name: 'conf' } }] };
const quota = (hard) => ({ resourcequotas: { spec: { hard } } });
const limitRange = (item) => ({ limitranges: { spec: { limits: [{ type: 'Container', ...item }] } } });
const hardened = {
  securityContext: {
    runAsNonRoot: true,
    allowPrivilegeEscalation: false,
    capabilities: { drop: ['ALL'] },
    seccompProfile: { type: 'RuntimeDefault' },
  },
};
const term = { topologyKey: 'kubernetes.io/hostname', labelSelector: { matchLabels: labels } };
const apart = { affinity: { podAntiAffinity: { requiredDuringSchedulingIgnoredDuringExecution: [term] } } };
const onGpu = { nodeSelector: { pool: 'gpu' } };
const claim = (storageClassName) => ({
  volumeClaimTemplates: [
    {
      metadata: { name: 'data' },
      spec: { storageClassName, accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Gi' } } },
    },
  ],
});
const autoscaler = (name) =>
  object('autoscaling/v2', 'HorizontalPodAutoscaler', 'web', {
    spec: { maxReplicas: 2, minReplicas: 2, scaleTargetRef: { apiVersion: 'apps/v1', kind: 'Deployment', name } },
  });

/**
 * The objects of a release `before` and `after` an upgrade. `given` is in the namespace first, and `level` is its pod
 * security level. `finds` is the rule and a word of its message. The real upgrade fails unless `passes` or nothing is found.
 */
export const rollouts = {
  'a restricted namespace gets a root container': {
    level: 'restricted',
    before: [web(hardened)],
    after: [web({ securityContext: { ...hardened.securityContext, runAsUser: 0 } })],
    finds: ['pod-rejected', 'restricted'],
  },
  'a restricted namespace gets a hardened one': {
    level: 'restricted',
    before: [web(hardened)],
    after: [web({ ...hardened, ...next })],
  },
  'a hook is not hardened': { level: 'restricted', before: [], after: [hook()], finds: ['pod-rejected', 'restricted'] },
  'a request is over the default limit': {
    given: limitRange({ default: { cpu: '100m' } }),
    before: [web()],
    after: [web(cpu('200m'))],
    finds: ['pod-rejected', 'cpu'],
  },
  'a quota wants requests': {
    given: quota({ 'requests.cpu': '2' }),
    before: [],
    after: [web()],
    finds: ['pod-rejected', 'team'],
  },
  'a limit range supplies them': {
    given: { ...quota({ 'requests.cpu': '2' }), ...limitRange({ defaultRequest: { cpu: '10m' } }) },
    before: [],
    after: [web()],
  },
  'larger pods fit, and the last surge does not': {
    given: quota({ 'requests.cpu': '450m' }),
    before: [web(cpu('100m'))],
    after: [web(cpu('200m'))],
    finds: ['pod-rejected', 'one more pod'],
  },
  'the last surge just fits': {
    given: quota({ 'requests.cpu': '500m' }),
    before: [web(cpu('100m'))],
    after: [web(cpu('200m'))],
  },
  'a StatefulSet rolls within a full quota': {
    given: quota({ pods: '2' }),
    before: [database()],
    after: [database(next)],
  },
  'a StatefulSet outgrows it': {
    given: quota({ pods: '2' }),
    before: [database()],
    after: [database({}, {}, { replicas: 3 })],
    finds: ['pod-rejected', 'all of its pods'],
  },
  'a hook needs what is written after it': {
    before: [],
    after: [configMap('conf', {}), hook(usesConf)],
    finds: ['missing-reference', 'only after the hook'],
  },
  'a later hook has it': { before: [], after: [configMap('conf', {}), hook(usesConf, 'post-upgrade')] },
  'the cluster has the ConfigMap': {
    given: { configmaps: { metadata: { name: 'conf' } } },
    before: [web()],
    after: [web(usesConf)],
  },
  'the cluster has it without the key': {
    given: { configmaps: { metadata: { name: 'conf' } } },
    before: [web()],
    after: [web({ env: [{ name: 'A', valueFrom: { configMapKeyRef: { name: 'conf', key: 'level' } } }] })],
    finds: ['missing-reference', 'level'],
  },
  'an unknown priority class': {
    before: [web()],
    after: [web({}, { priorityClassName: 'vip' })],
    finds: ['missing-reference', 'vip'],
  },
  'a claim template of an unknown class': {
    before: [],
    after: [database({}, {}, claim('ssd'))],
    finds: ['missing-reference', 'ssd'],
  },
  'a taint is not tolerated': { before: [web()], after: [web({}, onGpu)], finds: ['unschedulable', 'dedicated'] },
  'a taint is tolerated': {
    before: [web()],
    after: [web({}, { ...onGpu, tolerations: [{ key: 'dedicated', value: 'gpu' }] })],
  },
  'more replicas than nodes must keep apart': {
    before: [],
    after: [web({}, apart, { replicas: 3 })],
    finds: ['unschedulable', 'anti-affinity'],
  },
  'a renamed Service keeps its node port': {
    before: [nodePort('a')],
    after: [nodePort('b')],
    finds: ['server-rejected', '30011'],
  },
  'a named port is renamed at one end': {
    before: [web({ ports: [{ name: 'http', containerPort: 80 }] }), service({ port: 80, targetPort: 'http' })],
    after: [web({ ports: [{ name: 'web', containerPort: 80 }] }), service({ port: 80, targetPort: 'http' })],
    finds: ['broken-route', 'http'],
    passes: true,
  },
  'an autoscaler loses its target': {
    before: [web(), autoscaler('web')],
    after: [web(), autoscaler('wbe')],
    finds: ['broken-route', 'wbe'],
    passes: true,
  },
  'running pods lose their ConfigMap': {
    before: [web(usesConf), configMap('conf', {})],
    after: [web(usesConf)],
    finds: ['broken-route', 'conf'],
    passes: true,
  },
};
