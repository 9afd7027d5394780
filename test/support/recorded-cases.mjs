/* The upgrades that `npm run record` makes for real. Each is one object, edited in the cluster and then in the chart. */

export const GADGETS = 'recorded.example.test';

export const methods = {
  'client-side': { major: 3, install: [], upgrade: [] },
  'server-side': { major: 4, install: [], upgrade: [] },
  migrating: { major: 4, install: ['--server-side=false'], upgrade: ['--server-side=true'] },
};

const metadata = { name: 'a' };
const labels = { app: 'a' };
const deployment = (container, spec, pod) => ({
  apiVersion: 'apps/v1',
  kind: 'Deployment',
  metadata,
  spec: {
    ...spec,
    selector: { matchLabels: labels },
    template: { metadata: { labels }, spec: { ...pod, containers: [{ name: 'a', image: 'a:1', ...container }] } },
  },
});
const service = (ports, spec) => ({
  apiVersion: 'v1',
  kind: 'Service',
  metadata,
  spec: { ...spec, selector: labels, ports },
});
const gadget = (spec) => ({ apiVersion: `${GADGETS}/v1`, kind: 'Gadget', metadata, spec });
const env = (...items) => ({ env: items.map(([name, value]) => ({ name, value })) });
const inPod = (spec) => ({ type: 'application/strategic-merge-patch+json', patch: { spec: { template: { spec } } } });
const [tcp, udp] = ['TCP', 'UDP'].map((protocol) => ({ name: protocol.toLowerCase(), port: 53, protocol }));
const http = { name: 'http', port: 80 };

const deployments = '/apis/apps/v1/~/deployments/a';
const services = '/api/v1/~/services/a';
const scaled = {
  route: deployments,
  stored: deployment({}, { replicas: 2 }),
  edit: { patch: { spec: { replicas: 5 } } },
};

export const upgrades = {
  'an edited field': { ...scaled, head: deployment({ image: 'a:2' }, { replicas: 2 }) },
  'an edited field, forced': { ...scaled, head: deployment({}, { replicas: 2 }), flags: ['--force-conflicts'] },
  'an edited field that the chart agrees with': { ...scaled, head: deployment({}, { replicas: 5 }) },
  'an edited field that leaves the chart': { ...scaled, head: deployment() },
  'an injected container and variable': {
    route: deployments,
    stored: deployment(env(['A', '1'], ['B', '1'])),
    edit: inPod({
      containers: [
        { name: 'mesh', image: 'mesh:1' },
        { name: 'a', ...env(['X', '1']) },
      ],
    }),
    head: deployment(env(['C', '1'], ['B', '2'])),
  },
  'a volume of another type': {
    route: deployments,
    stored: deployment({}, {}, { volumes: [{ name: 'v', emptyDir: {} }] }),
    head: deployment({}, {}, { volumes: [{ name: 'v', configMap: { name: 'c' } }] }),
  },
  'a defaulted strategy': {
    route: deployments,
    stored: deployment(),
    head: deployment({}, { strategy: { type: 'Recreate' } }),
  },
  'a variable set twice': {
    route: deployments,
    stored: deployment(env(['A', '1'], ['B', '1'])),
    head: deployment(env(['A', '2'], ['B', '2'], ['A', '3'])),
  },
  'UDP joins TCP': { route: services, stored: service([http, tcp]), head: service([http, tcp, udp]) },
  'UDP leaves TCP': { route: services, stored: service([http, tcp, udp]), head: service([http, tcp]) },
  'a node port that the server picked': {
    route: services,
    stored: service([http], { type: 'NodePort' }),
    head: service([http], { type: 'ClusterIP' }),
  },
  'an edited custom resource': {
    route: `/apis/${GADGETS}/v1/~/gadgets/a`,
    stored: gadget({ size: 1, old: true, list: [1] }),
    edit: { patch: { spec: { size: 2, extra: true } } },
    head: gadget({ size: 1, list: [2] }),
  },
};
