import fs from 'node:fs';
import path from 'node:path';
import { describe, expect, test } from 'vitest';
import { stringify } from 'yaml';
import { chartFile, configMap, crdFile, newTag, VALUES, web } from '../support/charts.mjs';
import { changesOf, helms, newPlace, scenario, writesOf } from '../support/lab.mjs';
import { startSite } from '../support/proxy.mjs';
import { helmOk, chartIndex as index, LOGIN, publishCharts, versions } from '../support/published.mjs';
import { writeTree } from '../support/system.mjs';

const CHART = 'charts/web/Chart.yaml';
const depending = (...dependencies) => ({ [CHART]: chartFile('$NS', { dependencies }) });
const { archives, registry, logins, startRepository } = await publishCharts();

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
});
