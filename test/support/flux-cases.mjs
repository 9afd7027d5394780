import { stringify } from 'yaml';
import { chartFile, configMap, crdFile, newTag, object, template, web } from './charts.mjs';

/* Pull requests to a repository that Flux syncs. `$NS` is the case's namespace. */

export const SECRET = 'Zq81xkTr55w';
export const ROOT = 'clusters/prod';
const APP = 'apps/web/release.yaml';
const inNamespace = { metadata: { namespace: '$NS' } };
const sourceRef = { kind: 'GitRepository', name: 'flux-system', namespace: 'flux-system' };

export const helmRelease = (spec, chart = {}) => ({
  [APP]: object('helm.toolkit.fluxcd.io/v2', 'HelmRelease', 'web', {
    ...inNamespace,
    spec: { interval: '1h', chart: { spec: { chart: './charts/web', sourceRef, ...chart } }, ...spec },
  }),
});

export const kustomization = (spec) => ({
  [`${ROOT}/apps.yaml`]: object('kustomize.toolkit.fluxcd.io/v1', 'Kustomization', 'apps', {
    ...inNamespace,
    spec: { interval: '1h', path: './apps', prune: true, sourceRef, ...spec },
  }),
});

export const secret = (name, stringData) => object('v1', 'Secret', name, { ...inNamespace, stringData });
export const repository = { ...web, ...kustomization(), ...helmRelease() };
export const settings = { [template('settings')]: configMap('settings', { licence: 'is {{ .Values.licence }}' }) };
export const bumped = { 'charts/web/Chart.yaml': chartFile('$NS', { version: '1.1.0' }) };

const replicas = (number, more) => helmRelease({ values: { replicas: number }, ...more });
const portPatch = (value) => ({
  postRenderers: [
    {
      kustomize: {
        patches: [
          { target: { kind: 'Service' }, patch: stringify([{ op: 'replace', path: '/spec/ports/0/port', value }]) },
        ],
        images: [{ name: 'shop/web', newName: 'mirror/web' }],
      },
    },
  ],
});
const crd = (type) => ({ 'charts/web/crds/a.yaml': crdFile({ type: 'object', properties: { size: { type } } }) });
const scaled = ['/apis/apps/v1/~/deployments/web', { spec: { replicas: 5 } }];
const drift = (ignore) => ({ driftDetection: { mode: 'enabled', ignore } });
const touch = (spec) => helmRelease({ ...spec, timeout: '9m' });
const shown = {
  [template('shown')]: configMap('shown', {
    text: '{{ toJson .Values.a }} {{ .Values.top }} {{ .Values.big }}',
  }).replace(/text: .*/, 'text: {{ printf "%v %v %v" .Values.a .Values.top .Values.big | quote }}'),
};
const layered = (top) => ({
  'apps/web/values.yaml': configMap(
    'values',
    { 'values.yaml': 'a: {b: file, c: file}\n', b: 'path', top, big: '1000000' },
    inNamespace.metadata,
  ),
  ...helmRelease({
    values: { a: { b: 'inline', d: 'inline' } },
    valuesFrom: [
      { kind: 'ConfigMap', name: 'values' },
      ...['b', 'top', 'big'].map((key) => ({
        kind: 'ConfigMap',
        name: 'values',
        valuesKey: key,
        targetPath: key === 'b' ? 'a.b' : key,
      })),
      { kind: 'Secret', name: 'absent', optional: true },
    ],
  }),
});

/**
 * `installed` is what Helm is given to stand in for the controller's first install. `edit` is made by hand after it.
 * `writes` and `rules` are the plan's.
 */
export const fluxCases = {
  'a value changes': {
    base: replicas(2),
    head: replicas(7),
    installed: { replicas: 2 },
    writes: ['update Deployment/web'],
  },
  'a chart changes with its version': { head: { ...newTag, ...bumped }, writes: ['update Deployment/web'] },
  'a chart changes without its version': { head: newTag, writes: [], rules: ['not-deployed'] },
  'a chart changes without its version, and so does a value': {
    head: { [template('more')]: configMap('more', { a: 'b' }), ...replicas(3) },
    writes: ['update Deployment/web'],
    rules: ['not-deployed'],
  },
  'a post-renderer is added': {
    head: helmRelease(portPatch(81)),
    writes: ['update Deployment/web', 'update Service/web'],
  },
  'common metadata is added': {
    head: helmRelease({ commonMetadata: { labels: { team: 'shop' } } }),
    writes: ['update Deployment/web', 'update Service/web'],
  },
  'values from a ConfigMap, by file and by path': {
    base: { ...shown, ...layered('one') },
    head: layered('two'),
    installed: { a: { b: 'inline', c: 'file', d: 'inline' }, top: 'one' },
    set: 'big=1000000',
    writes: ['update ConfigMap/shown'],
    shows: 'map[b:inline c:file d:inline] two 1000000',
  },
  'drift stays without an upgrade': { head: touch(), edit: scaled, writes: [], rules: ['drift-kept'] },
  'drift is corrected': {
    base: helmRelease(drift()),
    head: touch(drift()),
    edit: scaled,
    writes: ['update Deployment/web'],
  },
  'ignored drift stays': {
    base: helmRelease(drift([{ paths: ['/spec/replicas'], target: { kind: 'Deployment' } }])),
    head: touch(drift([{ paths: ['/spec/replicas'], target: { kind: 'Deployment' } }])),
    edit: scaled,
    writes: [],
    rules: ['drift-kept'],
  },
  'an upgrade takes a field from another manager': {
    head: replicas(3),
    edit: scaled,
    writes: ['update Deployment/web'],
  },
  'a HelmRelease is removed': {
    head: { [APP]: configMap('other', { a: 'b' }).replace('ConfigMap', 'Other') },
    writes: ['delete Deployment/web', 'delete Service/web'],
  },
  'CRDs are replaced': {
    base: crd('string'),
    head: { ...crd('integer'), ...bumped, ...helmRelease({ upgrade: { crds: 'CreateReplace' } }) },
    writes: ['update CustomResourceDefinition/gadgets.$NS.example.test'],
  },
  'CRDs under the default policy': {
    base: crd('string'),
    head: { ...crd('integer'), ...bumped },
    writes: ['update CustomResourceDefinition/gadgets.$NS.example.test'],
  },
  'CRDs are skipped': {
    base: crd('string'),
    head: { ...crd('integer'), ...bumped, ...helmRelease({ upgrade: { crds: 'Skip' } }) },
    writes: [],
    rules: ['crd-not-upgraded'],
  },
  'a key is set twice': {
    head: { [template('twice')]: `${configMap('twice', { a: 'b' })}data: {a: c}\n`, ...bumped },
    writes: [],
    rules: ['render-error'],
  },
};
