import { crd } from './charts.mjs';

const labels = { app: 'a' };
const pod = { containers: [{ name: 'a', image: 'a:1' }] };
const template = { metadata: { labels }, spec: pod };
const workload = { spec: { selector: { matchLabels: labels }, template } };
const job = { spec: { template: { spec: { ...pod, restartPolicy: 'Never' } } } };
const storage = { accessModes: ['ReadWriteOnce'] };
const everything = { rules: [{ apiGroups: ['*'], resources: ['*'], verbs: ['*'] }] };
const adminBinding = {
  roleRef: { kind: 'ClusterRole', name: 'cluster-admin' },
  subjects: [{ kind: 'User', name: 'a' }],
};
const named = (name, object) => ({ ...object, metadata: { name } });

/** A valid object of each resource that the test cluster stores, so that only admission can refuse it. */
export const samples = ({ namespace, certificateRequest }) => ({
  apiservices: named('v1.sample.example.test', {
    spec: { group: 'sample.example.test', version: 'v1', groupPriorityMinimum: 1, versionPriority: 1 },
  }),
  certificatesigningrequests: {
    spec: { request: btoa(certificateRequest), signerName: 'example.test/a', usages: ['client auth'] },
  },
  clusterrolebindings: adminBinding,
  clusterroles: everything,
  configmaps: {},
  controllerrevisions: { revision: 1, data: {} },
  cronjobs: { spec: { schedule: '@daily', jobTemplate: job } },
  csidrivers: { spec: {} },
  csinodes: { spec: { drivers: [] } },
  csistoragecapacities: { storageClassName: 'a' },
  customresourcedefinitions: crd('other.example.test'),
  daemonsets: workload,
  deployments: workload,
  deviceclasses: { spec: {} },
  endpoints: {},
  endpointslices: { addressType: 'IPv4', endpoints: [] },
  events: { involvedObject: { namespace } },
  'events.events.k8s.io': named('other', {
    eventTime: '2026-01-01T00:00:00.000000Z',
    regarding: { namespace },
    type: 'Normal',
    action: 'a',
    reason: 'a',
    reportingController: 'a',
    reportingInstance: 'a',
  }),
  flowschemas: { spec: { priorityLevelConfiguration: { name: 'global-default' } } },
  gadgets: {},
  horizontalpodautoscalers: {
    spec: { maxReplicas: 2, scaleTargetRef: { apiVersion: 'apps/v1', kind: 'Deployment', name: 'a' } },
  },
  ingressclasses: { spec: { controller: 'example.test/a' } },
  ingresses: { spec: { defaultBackend: { service: { name: 'a', port: { number: 80 } } } } },
  ipaddresses: named('192.0.2.1', { spec: { parentRef: { resource: 'services', name: 'a' } } }),
  jobs: job,
  leases: {},
  limitranges: { spec: { limits: [] } },
  namespaces: {},
  networkpolicies: { spec: { podSelector: {} } },
  nodes: {},
  persistentvolumeclaims: { spec: { ...storage, resources: { requests: { storage: '1Gi' } } } },
  persistentvolumes: { spec: { ...storage, capacity: { storage: '1Gi' }, hostPath: { path: '/a' } } },
  poddisruptionbudgets: { spec: {} },
  pods: { spec: pod },
  podtemplates: { template },
  priorityclasses: { value: 1 },
  prioritylevelconfigurations: { spec: { type: 'Limited', limited: { limitResponse: { type: 'Reject' } } } },
  replicasets: workload,
  replicationcontrollers: { spec: { template } },
  resourceclaims: { spec: {} },
  resourceclaimtemplates: { spec: { spec: {} } },
  resourcequotas: {},
  resourceslices: { spec: { driver: 'a.example.test', nodeName: 'a', pool: { name: 'a', resourceSliceCount: 1 } } },
  rolebindings: adminBinding,
  roles: everything,
  runtimeclasses: { handler: 'a' },
  secrets: {},
  serviceaccounts: {},
  servicecidrs: { spec: { cidrs: ['10.97.0.0/24'] } },
  services: { spec: { ports: [{ port: 80 }] } },
  statefulsets: workload,
  storageclasses: { provisioner: 'example.test/a' },
  tokens: {},
  volumeattachments: { spec: { attacher: 'a', nodeName: 'a', source: { persistentVolumeName: 'a' } } },
  volumeattributesclasses: { driverName: 'a', parameters: { a: 'a' } },
});
