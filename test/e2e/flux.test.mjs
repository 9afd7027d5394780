import { describe, expect, test } from 'vitest';
import { stringify } from 'yaml';
import { toolPath } from '../../scripts/tools.mjs';
import { configMap, newTag, object, web } from '../support/charts.mjs';
import {
  fluxCases,
  helmRelease,
  kustomization,
  ROOT,
  repository,
  SECRET,
  secret,
  settings,
} from '../support/flux-cases.mjs';
import { allWritesOf, changesOf, cluster, helms, pathWith, rulesOf, scenario } from '../support/lab.mjs';
import { LOGIN, publishCharts } from '../support/published.mjs';
import { newSopsKey } from '../support/sops.mjs';
import { succeed, writeTree } from '../support/system.mjs';

const { registry, startRepository } = await publishCharts();
const key = await newSopsKey();
const config = { releases: [], flux: [{ path: ROOT }] };
const [username, password] = LOGIN.split(':');

/** Installs as helm-controller does: with Helm 4 under its name, and with its labels on every object. */
async function install(pr, values = {}, ...args) {
  const labels = `helm.toolkit.fluxcd.io/name: web, helm.toolkit.fluxcd.io/namespace: ${pr.ns}`;
  writeTree(pr.folder, {
    'values.yaml': stringify(values),
    'plugins/labels/plugin.yaml': stringify({
      apiVersion: 'v1',
      name: 'labels',
      version: '1.0.0',
      type: 'postrenderer/v1',
      runtime: 'subprocess',
      runtimeConfig: { platformCommand: [{ command: '$HELM_PLUGIN_DIR/run' }] },
    }),
    'plugins/labels/run': { script: `#!/bin/sh\nsed 's|^metadata:$|metadata:\\n  labels: {${labels}}|'\n` },
    kubeconfig: cluster.kubeconfig('admin'),
  });
  const env = {
    PATH: process.env.PATH,
    HOME: pr.folder,
    KUBECONFIG: `${pr.folder}/kubeconfig`,
    HELM_PLUGINS: `${pr.folder}/plugins`,
  };
  await succeed(
    toolPath('helm4'),
    ['install', 'web', 'charts/web', '-n', pr.ns, '--post-renderer=labels', '-f', `${pr.folder}/values.yaml`, ...args],
    { cwd: pr.running, env },
  );
  for (const route of [
    `/apis/apps/v1/namespaces/${pr.ns}/deployments/web`,
    `/api/v1/namespaces/${pr.ns}/services/web`,
  ]) {
    const { metadata } = await cluster.must('GET', route);
    await pr.edit(route, {
      metadata: { managedFields: metadata.managedFields.map((entry) => ({ ...entry, manager: 'helm-controller' })) },
    });
  }
}

/** A `postBuild` variable. */
const variable = (expression) => `$\{${expression}}`;

async function open({ helm = 4, base, head }) {
  const pr = await scenario({ helm, base: { ...repository, ...base }, head, config, deployed: false });
  const PATH = pathWith(`helm${helm}`, 'kustomize', 'sops');
  return { ...pr, run: (env, inputs) => pr.run(inputs, { env: { PATH, ...env } }) };
}

const put = (pr, name, stringData) =>
  cluster.must('POST', `/api/v1/namespaces/${pr.ns}/secrets`, { metadata: { name }, stringData });

describe.concurrent.each(helms)('Helm %i', (helm) => {
  const cases = Object.entries(fluxCases).slice(0, helm === 4 ? undefined : 2);
  test.for(cases)('%s', async ([, { base, head, installed, set, edit, writes, rules = [], shows = '' }]) => {
    const pr = await open({ helm, base, head });
    await install(pr, installed, ...(set ? [`--set=${set}`] : []));
    if (edit) await pr.edit(...edit);
    const job = await pr.run();
    expect([allWritesOf(job), rulesOf(job)], job.comment).toEqual([
      writes.map((text) => text.replace('$NS', pr.ns)),
      rules,
    ]);
    expect(job.comment).toContain(shows);
  });
});

describe.concurrent('Kustomizations', () => {
  test('overlays and variables decide what differs, and the other releases are not pulled', async () => {
    const site = await startRepository();
    const other = `${object('source.toolkit.fluxcd.io/v1', 'HelmRepository', 'own', { spec: { url: site.url } })}---
${object('helm.toolkit.fluxcd.io/v2', 'HelmRelease', 'db', { spec: { chart: { spec: { chart: 'db', sourceRef: { kind: 'HelmRepository', name: 'own' } } } } })}`;
    const variables = (size) => ({ 'apps/variables.yaml': configMap('variables', { size }) });
    const patches = [
      {
        target: { kind: 'HelmRelease', name: 'web' },
        patch: stringify([{ op: 'add', path: '/spec/values', value: { replicas: variable('size:=1') } }]),
      },
    ];
    const base = {
      [`${ROOT}/apps.yaml`]: `${kustomization({ path: './overlay', targetNamespace: '$NS', patches, postBuild: { substituteFrom: [{ kind: 'ConfigMap', name: 'variables' }] } })[`${ROOT}/apps.yaml`]}`,
      'overlay/kustomization.yaml': 'resources: [../apps/web/release.yaml, ../apps/variables.yaml, db.yaml]\n',
      'overlay/db.yaml': other,
      ...variables('2'),
    };
    const pr = await open({ base, head: variables('6') });
    await install(pr, { replicas: 2 });
    const job = await pr.run();
    expect([job.report.releases.length, rulesOf(job), site.requests], job.comment).toEqual([1, [], []]);
    expect(changesOf(job.release)).toMatchObject([{ after: 6, cause: 'pr' }]);
  });

  test('an ArtifactGenerator leads back to the repository', async () => {
    const spec = {
      sources: [{ alias: 'all', kind: 'GitRepository', name: 'flux-system' }],
      artifacts: [{ name: 'apps', copy: [{ from: '@all/apps/web/**', to: '@artifact/prod/' }] }],
    };
    const base = {
      [`${ROOT}/generator.yaml`]: object('source.extensions.fluxcd.io/v1beta1', 'ArtifactGenerator', 'all', {
        metadata: { namespace: '$NS' },
        spec,
      }),
      ...kustomization({ path: './prod', sourceRef: { kind: 'ExternalArtifact', name: 'apps' } }),
    };
    const job = await (await open({ base, head: helmRelease({ values: { replicas: 3 } }) })).run(
      {},
      { kubeconfig: 'none' },
    );
    expect([allWritesOf(job), rulesOf(job)]).toEqual([['update Deployment/web'], []]);
  });

  test('a broken overlay is an error with its cause, and uninstalls nothing', async () => {
    const job = await (await open({ head: { 'apps/web/kustomization.yaml': 'resources: [absent.yaml]\n' } })).run();
    expect([job.code, job.report.releases]).toEqual([1, []]);
    expect(job.comment).toContain('absent.yaml');
  });

  test('a generator cannot read a file outside the repository', async () => {
    const head = { 'apps/web/kustomization.yaml': 'configMapGenerator: [{name: a, files: [/etc/hostname]}]\n' };
    expect((await (await open({ head })).run()).comment).toContain('outside the repository');
  });

  test('without pruning a removed HelmRelease stays, and a suspended one waits', async () => {
    const pr = await open({
      base: kustomization({ prune: false }),
      head: helmRelease({ suspend: true, values: { replicas: 3 } }),
    });
    await install(pr);
    const job = await pr.run();
    expect([allWritesOf(job), rulesOf(job)]).toEqual([['update Deployment/web'], ['not-deployed']]);
    await pr.push({ 'apps/web/release.yaml': '' });
    expect(rulesOf(await pr.run())).toEqual(['release-orphaned']);
  });

  test('a target namespace names the release, and a new name uninstalls the old one', async () => {
    const pr = await open({ head: helmRelease({ targetNamespace: '$NS-new', install: { createNamespace: true } }) });
    await install(pr);
    const { report } = await pr.run();
    expect(report.releases.map(({ name, status }) => `${status} ${name}`).sort()).toEqual([
      `install ${pr.ns}-new-web`,
      'removed web',
    ]);
  });
});

describe.concurrent('private values', () => {
  const fromSecret = (more) => helmRelease({ valuesFrom: [{ kind: 'Secret', name: 'values' }], ...more });

  test("the cluster's Secrets and variables are used, and hidden", async () => {
    const base = {
      ...settings,
      ...kustomization({ postBuild: { substituteFrom: [{ kind: 'Secret', name: 'variables' }] } }),
      ...fromSecret(),
    };
    const pr = await open({
      base,
      head: fromSecret({ values: { replicas: 3, licence: `key-${variable('domain')}` } }),
    });
    await put(pr, 'values', { 'values.yaml': `licence: ${SECRET}\n` });
    await put(pr, 'variables', { domain: 'web shop' });
    await install(pr, { licence: SECRET });
    const job = await pr.run();
    expect([allWritesOf(job), rulesOf(job)]).toEqual([['update ConfigMap/settings', 'update Deployment/web'], []]);
    expect(job.published).not.toMatch(/Zq81xk|web shop/);
  });

  test('a change gets no Secret from a namespace that the base branch does not use', async () => {
    const elsewhere = await scenario({ deployed: false });
    await put(elsewhere, 'variables', { tag: SECRET });
    const thief = kustomization({ postBuild: { substituteFrom: [{ kind: 'Secret', name: 'variables' }] } })[
      `${ROOT}/apps.yaml`
    ];
    const head = {
      [`${ROOT}/apps.yaml`]: thief.replace('namespace: $NS', `namespace: ${elsewhere.ns}`),
      ...helmRelease({ values: { image: { tag: variable('tag') } } }),
    };
    const job = await (await open({ head })).run();
    expect(job.comment).toContain('unknown value of');
    expect(job.published).not.toContain(SECRET);
  });

  test('an encrypted Secret is the deployed one until it is edited, and exact with a key', async () => {
    const encrypted = async (licence) => ({
      'apps/web/secret.yaml': await key.sops(
        ['encrypt', '--encrypted-regex=^stringData$', '--filename-override=a.yaml'],
        secret('values', { 'values.yaml': `licence: ${licence}\n` }),
      ),
    });
    const pr = await open({
      base: { ...settings, ...fromSecret(), ...(await encrypted(SECRET)) },
      head: fromSecret({ values: { replicas: 3 } }),
    });
    await put(pr, 'values', { 'values.yaml': `licence: ${SECRET}\n` });
    await install(pr, { licence: SECRET });
    const exact = await pr.run();
    expect([allWritesOf(exact), exact.release.uncompared]).toEqual([['update Deployment/web'], undefined]);
    await pr.push(await encrypted('Other7Secret'));
    expect((await pr.run()).comment).toMatch(/⚠️ Helm Plan.*unknown value of/s);
    const job = await pr.run(key.env);
    expect(allWritesOf(job)).toEqual(['update ConfigMap/settings', 'update Deployment/web']);
    expect(job.published).not.toMatch(/Zq81xk|Other7/);
  });
});

describe.concurrent('charts', () => {
  const source = (kind, spec) => ({
    'apps/source.yaml': object('source.toolkit.fluxcd.io/v1', kind, 'own', {
      metadata: { namespace: '$NS' },
      spec: { secretRef: { name: 'login' }, ...spec },
    }),
  });

  test("a range in a HelmRepository, with the source's login, which goes to no other host", async () => {
    const [{ url }, other] = await Promise.all([startRepository(LOGIN), startRepository(LOGIN)]);
    const wants = (version) =>
      helmRelease({}, { chart: 'db', version, sourceRef: { kind: 'HelmRepository', name: 'own' } });
    const pr = await open({
      base: { ...source('HelmRepository', { url }), ...wants('1.0.0') },
      head: wants('>=1.0.0 <2.0.0'),
    });
    await put(pr, 'login', { username, password });
    expect((await pr.run()).release.chartVersion.after).toBe('1.1.0');
    await pr.push(source('HelmRepository', { url: other.url }));
    expect((await pr.run()).comment).toContain('cannot be downloaded');
  });

  test("an OCIRepository's digest goes into the chart's version", async () => {
    const at = (tag) => source('OCIRepository', { url: `oci://${registry}/charts/db`, insecure: true, ref: { tag } });
    const direct = helmRelease({ chart: undefined, chartRef: { kind: 'OCIRepository', name: 'own' } });
    const pr = await open({ base: { ...at('1.0.0'), ...direct }, head: at('2.0.0') });
    await put(pr, 'login', { '.dockerconfigjson': JSON.stringify({ auths: { [registry]: { auth: btoa(LOGIN) } } }) });
    expect((await pr.run()).release.chartVersion.after).toMatch(/^2\.0\.0\+[0-9a-f]{12}$/);
  });

  test('a chart in a bucket is not passed over', async () => {
    const job = await (await open({ head: helmRelease({}, { sourceRef: { kind: 'Bucket', name: 'own' } }) })).run();
    expect(rulesOf(job)).toEqual(['uncovered-release']);
  });
});

describe.concurrent('releases that no source covers', () => {
  const application = (revision) => ({
    'argo/web.yaml': object('argoproj.io/v1alpha1', 'Application', 'web', {
      spec: { source: { targetRevision: revision } },
    }),
  });
  const module = (size, other = 1) => ({
    'main.tf': `resource "helm_release" "web" {\n  set = [{ name = "size", value = var.size }]\n}\nresource "other" "a" {\n  a = ${other}\n}\n`,
    'variables.tf': `variable "size" {\n  default = ${size}\n}\n`,
  });
  const commented = { 'apps/web/release.yaml': `# A comment.\n${repository['apps/web/release.yaml']}` };

  test.for([
    ['a HelmRelease', helmRelease({ suspend: true }), 'flux: [{path'],
    ['an Application', application('2.0.0'), 'Argo CD is not planned'],
    ["a helm_release's variable", module(2), 'terraform: [{plan'],
    ['a comment, and another resource', { ...commented, ...module(1, 2) }, undefined],
  ])('%s', async ([, head, advice]) => {
    const pr = await scenario({
      base: { ...repository, ...application('1.0.0'), ...module(1) },
      head,
      config: null,
      deployed: false,
    });
    const { findings } = await pr.run();
    expect(findings).toMatchObject(
      advice ? [{ rule: 'uncovered-release', message: expect.stringContaining(advice) }] : [],
    );
  });

  test('objects that Argo CD applied are compared with the base branch', async () => {
    const pr = await scenario({ base: web, head: newTag, deployed: false });
    const metadata = { name: 'web', annotations: { 'argocd.argoproj.io/tracking-id': 'web:/Service:web' } };
    await cluster.must('POST', `/api/v1/namespaces/${pr.ns}/services`, { metadata, spec: { ports: [{ port: 80 }] } });
    const job = await pr.run();
    expect([allWritesOf(job), rulesOf(job)]).toEqual([['update Deployment/web'], ['uncovered-release']]);
  });
});
