import { stringify } from 'yaml';

export const CONFIG = '.github/helm-plan.yaml';
export const VALUES = 'charts/web/values.yaml';
export const template = (name) => `charts/web/templates/${name}.yaml`;

export const object = (apiVersion, kind, name, rest = {}) =>
  stringify({ apiVersion, kind, ...rest, metadata: { name, ...rest.metadata } }, { lineWidth: 0, version: '1.1' });
export const configMap = (name, data, metadata) => object('v1', 'ConfigMap', name, { data, metadata });
export const chartFile = (name, rest) => stringify({ apiVersion: 'v2', name, version: '1.0.0', ...rest });

export const deployment = (container = {}, spec = {}) =>
  object('apps/v1', 'Deployment', 'web', {
    spec: {
      replicas: 'REPLICAS',
      selector: { matchLabels: { app: 'web' } },
      template: {
        metadata: { labels: { app: 'web' } },
        spec: { containers: [{ name: 'web', image: 'shop/web:{{ .Values.image.tag }}', ...container }] },
      },
      ...spec,
    },
  }).replace('REPLICAS', '{{ .Values.replicas }}');

/** A chart in `charts/web`. `$NS` becomes the test's namespace, which keeps chart names apart too. */
export const web = {
  'charts/web/Chart.yaml': chartFile('$NS'),
  [VALUES]: 'replicas: 2\nimage:\n  tag: 1.0.0\n',
  [template('deployment')]: deployment(),
  [template('service')]: object('v1', 'Service', 'web', { spec: { selector: { app: 'web' }, ports: [{ port: 80 }] } }),
};

export const newTag = { [VALUES]: 'replicas: 2\nimage:\n  tag: 1.1.0\n' };
export const touched = { 'charts/web/README.md': 'A chart.\n' };

export const crd = (group, schema = { type: 'object', 'x-kubernetes-preserve-unknown-fields': true }, names = {}) => ({
  apiVersion: 'apiextensions.k8s.io/v1',
  kind: 'CustomResourceDefinition',
  metadata: { name: `gadgets.${group}` },
  spec: {
    group,
    scope: 'Namespaced',
    names: { kind: 'Gadget', plural: 'gadgets', ...names },
    versions: [{ name: 'v1', served: true, storage: true, schema: { openAPIV3Schema: schema } }],
  },
});
export const crdFile = (...args) => stringify(crd('$NS.example.test', ...args));
export const gadget = (spec) => object('$NS.example.test/v1', 'Gadget', 'main', { spec });
