import fs from 'node:fs';
import path from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { stringify } from 'yaml';
import { toolPath } from '../../scripts/tools.mjs';
import { chartFile, configMap, crdFile, newTag, template, VALUES, web } from '../support/charts.mjs';
import { changesOf, cluster, helms, newPlace, rulesOf, scenario, writesOf } from '../support/lab.mjs';
import { startSite } from '../support/proxy.mjs';
import { daemon, freePorts, waitUntil, writeTree } from '../support/system.mjs';

const CHART = 'charts/web/Chart.yaml';
const LOGIN = 'user:Registry5pass';
const versions = ['1.0.0', '1.1.0', '2.0.0'];
const depending = (...dependencies) => ({ [CHART]: chartFile('$NS', { dependencies }) });
const archives = {};
let [registry, stopRegistry, logins] = [];

async function helmOk(args, options) {
  const result = await cluster.helm(4, args, options);
  expect(result, result.err).toMatchObject({ code: 0 });
  return result.out;
}

const index = (listed) =>
  stringify({
    apiVersion: 'v1',
    entries: { db: listed.map((version) => ({ apiVersion: 'v2', name: 'db', version, urls: [`db-${version}.tgz`] })) },
  });
const startRepository = (auth) => startSite({ ...archives, '/index.yaml': index(versions) }, auth);

beforeAll(async () => {
  const { folder } = await newPlace();
  const [port] = await freePorts(1);
  registry = `127.0.0.1:${port}`;
  logins = { HELM_REGISTRY_CONFIG: path.join(folder, 'logins.json') };
  writeTree(folder, {
    'hash/Chart.yaml': chartFile('hash'),
    'hash/templates/a.yaml': `a: {{ htpasswd "${LOGIN.replace(':', '" "')}" }}`,
  });
  writeTree(folder, {
    htpasswd: /a: (.*)/.exec(await helmOk(['template', 'hash'], { cwd: folder }))[1],
    'logins.json': JSON.stringify({ auths: { [registry]: { auth: btoa(LOGIN) } } }),
    'registry.yaml': stringify({
      version: '0.1',
      storage: { inmemory: {} },
      http: { addr: registry },
      auth: { htpasswd: { realm: 'test', path: 'htpasswd' } },
    }),
  });
  stopRegistry = daemon(toolPath('docker-registry'), ['serve', 'registry.yaml'], { cwd: folder });
  await waitUntil('the registry', () => fetch(`http://${registry}/v2/`));
  for (const version of versions) {
    writeTree(folder, {
      'db/Chart.yaml': chartFile('db', { version }),
      'db/templates/a.yaml': configMap('x{{ .Chart.Name }}', { version: 'v{{ .Chart.Version }}' }),
    });
    await helmOk(['package', 'db'], { cwd: folder });
    await helmOk(['push', `db-${version}.tgz`, `oci://${registry}/charts`, '--plain-http'], {
      cwd: folder,
      env: logins,
    });
    archives[`/db-${version}.tgz`] = fs.readFileSync(path.join(folder, `db-${version}.tgz`));
  }
});
afterAll(() => stopRegistry());

const versionsIn = (job) => changesOf(job.release).map(({ before, after }) => `${before} ${after}`);

describe.concurrent.each(helms)('Helm %i', (helm) => {
  const open = (settings) => scenario({ helm, ...settings });
  const withArchive = () => ({ 'charts/web/charts/db-1.0.0.tgz': archives['/db-1.0.0.tgz'] });

  test('an HTTP dependency needs no `repo add`, and each archive is fetched once', async () => {
    const site = await startRepository();
    const uses = (version) =>
      depending(
        { name: 'db', version: '1.0.0', repository: site.url },
        { name: 'db', alias: 'cache', version, repository: `${site.url}/` },
      );
    const job = await (
      await open({ base: { ...web, ...uses('1.0.0') }, deployed: withArchive(), head: uses('2.0.0') })
    ).run();
    expect([writesOf(job.release), versionsIn(job)]).toEqual([['update ConfigMap/xcache'], ['v1.0.0 v2.0.0']]);
    expect(site.requests.sort()).toEqual(['/db-1.0.0.tgz', '/db-2.0.0.tgz', '/index.yaml']);
  });

  test('Chart.lock pins the version, and a stale one is an error', async () => {
    const files = { ...archives, '/index.yaml': index(['1.0.0']) };
    const { url: repository } = await startSite(files);
    const dependency = {
      name: 'db',
      version: '>=1.0.0 <2.0.0',
      repository,
      tags: ['a'],
      'import-values': [{ parent: 'a', child: 'b' }],
    };
    const { folder } = await newPlace();
    writeTree(folder, { 'Chart.yaml': chartFile('a', { dependencies: [dependency] }) });
    await helmOk(['dependency', 'update', folder]);
    files['/index.yaml'] = index(versions);
    const locked = {
      ...depending(dependency),
      'charts/web/Chart.lock': fs.readFileSync(path.join(folder, 'Chart.lock')),
    };
    const pr = await open({ base: { ...web, ...locked }, deployed: withArchive(), head: newTag });
    expect(writesOf((await pr.run()).release)).toEqual(['update Deployment/web']);
    await pr.push(depending({ ...dependency, version: '2.0.0' }));
    expect((await pr.run()).findings).toMatchObject([{ rule: 'render-error', file: 'charts/web/Chart.lock' }]);
  });

  test("private repositories and registries use the runner's helm login", async () => {
    const { url } = await startRepository(LOGIN);
    const [username, password] = LOGIN.split(':');
    const head = depending(
      { name: 'db', version: '1.1.0', repository: url },
      { name: 'db', alias: 'oci', version: '2.0.0', repository: `oci://${registry}/charts` },
    );
    const pr = await open({ head, release: { 'helm-args': ['--plain-http'] } });
    expect((await pr.run()).comment).toContain('cannot be downloaded');
    const prepare = (job) =>
      writeTree(job, {
        'home/.config/helm/repositories.yaml': stringify({ repositories: [{ name: 'own', url, username, password }] }),
      });
    const job = await pr.run({}, { prepare, env: logins });
    expect(job.comment).toMatch(/v1\.1\.0.*v2\.0\.0/s);
    expect(job.published).not.toContain(password);
  });

  test('a vendored archive needs no network, and a disabled subchart brings no CRDs', async () => {
    const sub = {
      'charts/web/charts/op/Chart.yaml': chartFile('op'),
      'charts/web/charts/op/crds/a.yaml': crdFile(),
      [VALUES]: `${web[VALUES]}op: {enabled: false}\n`,
    };
    const dependencies = depending(
      { name: 'db', version: '~1.0', repository: 'http://127.0.0.1:1' },
      { name: 'op', version: '1.0.0', condition: 'op.enabled' },
    );
    const job = await (await open({ deployed: false, head: { ...dependencies, ...withArchive(), ...sub } })).run();
    expect(writesOf(job.release)).toEqual(['create ConfigMap/xdb', 'create Deployment/web', 'create Service/web']);
  });

  test('nested file:// charts are built bottom-up, each with its own .helmignore', async () => {
    const needs = (name) => ({ dependencies: [{ name, version: '1.x', repository: `file://../${name}` }] });
    const charts = {
      [CHART]: chartFile('$NS', needs('mid')),
      'charts/mid/Chart.yaml': chartFile('mid', needs('low')),
      'charts/low/Chart.yaml': chartFile('low'),
      'charts/low/.helmignore': '*.bak\n',
      'charts/low/templates/a.bak': '{{ fail "ignored" }}',
      'charts/low/templates/a.yaml': configMap('low', { a: 'old' }),
    };
    const job = await (
      await open({
        base: { ...web, ...charts },
        deployed: false,
        head: { 'charts/low/templates/a.yaml': configMap('low', { a: 'new' }) },
      })
    ).run({ kubeconfig: 'none' });
    expect(job.release.resources).toMatchObject([{ file: 'charts/low/templates/a.yaml', changes: [{ after: 'new' }] }]);
  });

  test.for(['repo', 'oci'])('a version bump of a remote chart is planned: %s', async (source) => {
    const { url } = await startRepository();
    const where =
      source === 'repo'
        ? { chart: 'db', repo: url }
        : { chart: `oci://${registry}/charts/db`, 'helm-args': ['--plain-http'] };
    const pr = await open({ base: {}, deployed: false, release: { ...where, version: '1.0.0' } });
    await pr.helm('install', 'web', `${url}/db-1.0.0.tgz`);
    await pr.push(pr.configFile({ releases: [{ ...pr.entry, version: '1.1.0' }] }));
    const job = await pr.run({}, { env: logins });
    expect([versionsIn(job), job.release.chartVersion]).toEqual([
      ['v1.0.0 v1.1.0'],
      { before: '1.0.0', after: '1.1.0' },
    ]);
  });

  test('a post-renderer runs with a scrubbed environment, and only if the base branch names it', async () => {
    const script = { script: '#!/bin/sh\nsed "s/port: 80/port: $1$CLOUD_KEY/"\n' };
    const plugin = stringify({
      apiVersion: 'v1',
      name: 'ports',
      version: '1.0.0',
      type: 'postrenderer/v1',
      runtime: 'subprocess',
      runtimeConfig: { platformCommand: [{ command: '$HELM_PLUGIN_DIR/run' }] },
    });
    const prepare = (job) =>
      helm === 4 &&
      writeTree(path.join(job, 'home/.local/share/helm/plugins/ports'), { 'plugin.yaml': plugin, run: script });
    const pr = await open({ base: { ...web, 'render.sh': script }, head: newTag });
    const config = pr.configFile({
      releases: [
        {
          ...pr.entry,
          'helm-args': [`--post-renderer=${helm === 4 ? 'ports' : './render.sh'}`, '--post-renderer-args 81'],
        },
      ],
    });
    const run = () => pr.run({}, { prepare, env: { CLOUD_KEY: '7' } });
    await pr.push(config);
    expect(writesOf((await run()).release)).toEqual(['update Deployment/web']);
    await pr.push(config, 'main');
    expect((await run()).comment).toMatch(/\+ +- port: 81\n/);
  });

  describe('helmfile', () => {
    const PATH = [toolPath(`helm${helm}`), toolPath('helmfile'), '/usr/bin/git', '/bin/sh']
      .map(path.dirname)
      .join(path.delimiter);
    const helmfile = (more = '') => `environments: {prod: {values: [../env/prod.yaml]}}
---
releases:
  - name: web
    namespace: $NS
    chart: ../charts/web
    values: [../web.yaml.gotmpl]
    set: [{name: image.tag, value: '{{ env "TAG" | default "none" }}{{ env "OTHER" }}'}]
${more}`;
    const base = {
      ...web,
      'helmfile.d/a.yaml.gotmpl': helmfile(),
      'env/prod.yaml': 'size: 2\n',
      'web.yaml.gotmpl': 'replicas: {{ .Values.size }}\n',
    };
    const config = (more) => ({
      releases: [],
      helmfiles: [{ path: 'helmfile.d', environment: 'prod', 'pass-env': ['T*G'], ...more }],
    });
    const env = { PATH, TAG: '1.0.0', OTHER: 'leaked' };

    test('gives releases and values for both sides, and gets only the variables in pass-env', async () => {
      const job = await (await open({ base, config: config(), head: { 'env/prod.yaml': 'size: 4\n' } })).run(
        {},
        { env },
      );
      expect(changesOf(job.release)).toMatchObject([{ path: 'spec.replicas', after: 4, cause: 'pr' }]);
      expect([job.release.environment, rulesOf(job)]).toEqual(['prod', []]);
    });

    test('installed: false is an uninstall', async () => {
      const job = await (
        await open({ base, config: config(), head: { 'helmfile.d/a.yaml.gotmpl': helmfile('    installed: false\n') } })
      ).run({ 'fail-on': 'delete' }, { env });
      expect([job.code, job.release.status, writesOf(job.release)]).toEqual([
        1,
        'removed',
        ['delete Deployment/web', 'delete Service/web'],
      ]);
    });

    test('does not run unless a watched file changes, and its failure is an error', async () => {
      const broken = { ...base, 'web.yaml.gotmpl': '{{ .Values.missing }}' };
      const pr = await open({
        base: broken,
        deployed: false,
        config: config({ watch: ['charts/**'] }),
        head: { 'README.md': 'x' },
      });
      expect((await pr.run({}, { env })).code).toBe(0);
      await pr.push({ [template('more')]: '' });
      expect(await pr.run({}, { env })).toMatchObject({
        code: 1,
        outputs: { changed: 'true' },
        comment: expect.stringContaining('helmfile failed'),
      });
    });
  });
});
