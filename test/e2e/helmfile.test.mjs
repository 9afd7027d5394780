import fs from 'node:fs';
import path from 'node:path';
import { describe, expect, test } from 'vitest';
import { stringify } from 'yaml';
import { toolPath } from '../../scripts/tools.mjs';
import { configMap, newTag, template, touched, VALUES, web } from '../support/charts.mjs';
import { allWritesOf, changesOf, cluster, helms, pathWith, rulesOf, scenario, writesBy } from '../support/lab.mjs';
import { LOGIN, publishCharts } from '../support/published.mjs';
import { newSopsKey } from '../support/sops.mjs';
import { succeed, writeTree } from '../support/system.mjs';

const { registry, logins, startRepository } = await publishCharts();
const key = await newSopsKey();
const [username, password] = LOGIN.split(':');
const SECRET = 'Zq81xkTr55w';

const release = (more) => ({ name: 'web', namespace: '$NS', chart: './charts/web', ...more });
const yaml = (state) => stringify(state, { lineWidth: 0 });
const helmfile = (more, state) => ({ 'helmfile.yaml': yaml({ ...state, releases: [more].flat().map(release) }) });
const settings = { [template('settings')]: configMap('settings', { licence: '{{ .Values.licence }}' }) };

/** All that the real helmfile needs of the plugin helm-secrets. */
const secretsPlugin = {
  'plugins/secrets/plugin.yaml': 'name: secrets\nversion: 4.6.0\ncommand: $HELM_PLUGIN_DIR/run\n',
  'plugins/secrets/run': { script: `#!/bin/sh\nexec ${toolPath('sops')} --decrypt "$2"\n` },
};

describe.concurrent.each(helms)('Helm %i', (helm) => {
  const PATH = pathWith(`helm${helm}`, 'helmfile', 'kustomize', 'sops');

  /** Deploys `base` with the real helmfile. `judge` compares a plan with the real sync of the pull request. */
  async function open({ base, head, entry, flags = [], env = {}, extra = {}, deploys = true }) {
    const config = entry ? { releases: [], helmfiles: [{ path: 'helmfile.yaml', ...entry }] } : null;
    const pr = await scenario({ helm, base: { ...web, ...base }, head, config, deployed: false });
    const home = path.join(pr.folder, 'home');
    writeTree(home, { ...secretsPlugin, kubeconfig: cluster.kubeconfig('admin') });
    const own = { PATH, HOME: home, KUBECONFIG: `${home}/kubeconfig`, HELM_PLUGINS: `${home}/plugins` };
    const sync = (cwd) => {
      writeTree(cwd, extra);
      const all = { ...own, ...key.env, ...env, HELMFILE_UPGRADE_NOTICE_DISABLED: '1' };
      return succeed(toolPath('helmfile'), [...flags, 'sync'], { cwd, env: all });
    };
    if (deploys) await sync(pr.running);
    const run = (more = {}, options = {}) => pr.run({}, { env: { PATH, ...env, ...more }, ...options });
    async function judge(expected, more, options) {
      const job = await run(more, options);
      expect([allWritesOf(job), rulesOf(job)], job.comment).toEqual([expected, []]);
      expect(await writesBy(pr.ns, () => sync(pr.origin))).toEqual(expected);
      expect(job.published).not.toContain(SECRET);
      return job;
    }
    return { ...pr, run, judge };
  }

  test('templates get only the variables in pass-env', async () => {
    const base = {
      'helmfile.d/a.yaml.gotmpl': `environments: {prod: {values: [../env/prod.yaml]}}
---
releases:
  - name: web
    namespace: $NS
    chart: ../charts/web
    values: [../web.yaml.gotmpl]
    set: [{name: image.tag, value: '{{ env "TAG" | default "none" }}{{ env "OTHER" }}'}]
`,
      'env/prod.yaml': 'size: 2\n',
      'web.yaml.gotmpl': 'replicas: {{ .Values.size }}\n',
    };
    const entry = { path: 'helmfile.d', environment: 'prod', 'pass-env': ['T*G'] };
    const pr = await open({
      base,
      entry,
      head: { 'env/prod.yaml': 'size: 4\n' },
      flags: ['-e', 'prod'],
      env: { TAG: '1.0.0' },
    });
    const job = await pr.judge(['update Deployment/web'], { OTHER: 'leaked' });
    expect(changesOf(job.release)).toMatchObject([{ path: 'spec.replicas', after: 4, cause: 'pr' }]);
  });

  test('installed: false is an uninstall', async () => {
    const pr = await open({ base: helmfile({}), head: helmfile({ installed: false }) });
    await pr.judge(['delete Deployment/web', 'delete Service/web']);
  });

  test('patches and transformers are applied to the render, and private values stay hidden', async () => {
    const patched = (port) => ({
      values: [{ licence: `{{ env "LICENCE" }}` }],
      strategicMergePatches: [
        { apiVersion: 'apps/v1', kind: 'Deployment', metadata: { name: 'web' }, spec: { minReadySeconds: 5 } },
      ],
      jsonPatches: [
        {
          target: { version: 'v1', kind: 'Service', name: 'web' },
          patch: [{ op: 'replace', path: '/spec/ports/0/port', value: port }],
        },
      ],
      transformers: [
        {
          apiVersion: 'builtin',
          kind: 'LabelTransformer',
          metadata: { name: 'team' },
          labels: { team: 'shop' },
          fieldSpecs: [{ path: 'metadata/labels', create: true }],
        },
      ],
    });
    const file = (port) => ({ 'helmfile.yaml.gotmpl': helmfile(patched(port))['helmfile.yaml'] });
    const head = {
      ...file(82),
      [template('settings')]: configMap('settings', { licence: '{{ upper .Values.licence }}' }),
    };
    const entry = { path: 'helmfile.yaml.gotmpl', 'pass-env': 'LICENCE' };
    const pr = await open({ base: { ...settings, ...file(81) }, head, entry, env: { LICENCE: SECRET } });
    const job = await pr.judge(['update ConfigMap/settings', 'update Service/web']);
    expect(job.comment).toContain('port: 82');
    expect(job.published).not.toContain(SECRET.toUpperCase());
  });

  test('an ad-hoc dependency, from a repository with a login that another file adds', async () => {
    const { url } = await startRepository(LOGIN);
    const uses = (version) => ({
      'helmfile.d/20.yaml': yaml({
        releases: [release({ chart: '../charts/web', dependencies: [{ chart: 'own/db', version }] })],
      }),
    });
    const base = {
      'helmfile.d/10.yaml': yaml({
        repositories: [{ name: 'own', url }],
        releases: [release({ name: 'first', chart: '../first' })],
      }),
      'first/a.yaml': configMap('first', { a: 'one' }),
      ...uses('1.0.0'),
    };
    const entry = { path: 'helmfile.d', 'pass-env': 'OWN_*' };
    const env = { OWN_USERNAME: username, OWN_PASSWORD: password };
    const job = await (await open({ base, head: uses('2.0.0'), entry, env, flags: ['--sequential-helmfiles'] })).judge([
      'update ConfigMap/xdb',
    ]);
    expect(job.comment).toContain('v2.0.0');
    expect(job.published).not.toContain(password);
  });

  // The rest does not depend on Helm's version.
  if (helm !== 4) return;

  test('plain manifests, and a kustomization whose base lies elsewhere', async () => {
    const base = {
      ...helmfile([{}, { name: 'raw', chart: './raw' }, { name: 'overlay', chart: './overlay' }]),
      'raw/a.yaml': configMap('raw', { a: 'one' }),
      'shared/kustomization.yaml': 'resources: [a.yaml]\n',
      'shared/a.yaml': configMap('shared', { a: 'one' }),
      'overlay/kustomization.yaml': 'resources: [../shared]\nnamePrefix: my-\n',
    };
    const head = { 'raw/a.yaml': configMap('raw', { a: 'two' }), 'shared/a.yaml': configMap('shared', { a: 'three' }) };
    const job = await (await open({ base, head })).judge(['update ConfigMap/my-shared', 'update ConfigMap/raw']);
    expect(job.report.releases.flatMap(changesOf).map(({ after }) => after)).toEqual(['three', 'two']);
  });

  test("a registry is reached with the helmfile's login, or with the runner's", async () => {
    const repositories = (login) => [{ name: 'own', url: `${registry}/charts`, oci: true, plainHttp: true, ...login }];
    const uses = (version, login) => helmfile({ chart: 'own/db', version }, { repositories: repositories(login) });
    const pr = await open({ base: uses('1.0.0'), head: uses('1.1.0'), env: logins });
    expect((await pr.run({ HELM_REGISTRY_CONFIG: '' })).comment).toContain('cannot be downloaded');
    await pr.judge(['update ConfigMap/xdb']);
    await pr.push(uses('2.0.0', { username, password }));
    expect((await pr.run({ HELM_REGISTRY_CONFIG: '' })).release.chartVersion).toEqual({
      before: '1.1.0',
      after: '2.0.0',
    });
  });

  test('a release that the change leaves alone neither blocks nor is pulled, and selectors narrow the rest', async () => {
    const site = await startRepository();
    const others = [
      { name: 'remote', chart: 'own/db', dependencies: [{ chart: 'own/db', alias: 'twin' }] },
      { name: 'registry', chart: 'oci://127.0.0.1:1/db', version: '1.0.0' },
      { name: 'broken', chart: 'own/db', values: ['broken.yaml.gotmpl'] },
      { name: 'unselected', labels: { tier: 'other' } },
    ];
    const base = {
      ...helmfile([{}, ...others], { repositories: [{ name: 'own', url: site.url }] }),
      'broken.yaml.gotmpl': 'a: {{ requiredEnv "ABSENT" }}\n',
    };
    const pr = await open({ base, head: newTag, entry: { selectors: 'tier!=other' }, flags: ['-l', 'name=web'] });
    site.requests.length = 0;
    const job = await pr.run();
    expect([job.report.releases.map(({ name }) => name), rulesOf(job), site.requests]).toEqual([['web'], [], []]);
    await pr.push({ 'broken.yaml.gotmpl': 'b: {{ requiredEnv "ABSENT" }}\n' });
    expect((await pr.run()).comment).toContain('required env var `ABSENT` is not set');
  });

  test('only prepare hooks run, and the plan does without those that fail', async () => {
    const hook = (events, ...args) => ({ events, command: args[0], args: args.slice(1) });
    const pr = await open({ base: helmfile({}), head: touched });
    const trace = path.join(pr.folder, 'ran');
    const writing = hook(['prepare'], 'cp', 'source.yaml', 'made.yaml');
    await pr.push({
      ...helmfile({
        values: ['made.yaml'],
        hooks: [writing, hook(['presync', 'postsync', 'cleanup'], 'touch', trace)],
      }),
      'source.yaml': 'replicas: 9\n',
    });
    expect(changesOf((await pr.run()).release)).toMatchObject([{ after: 9 }]);
    await pr.push({ ...helmfile({ values: ['source.yaml'] }, { hooks: [hook(['prepare'], 'no-such-program')] }) });
    const job = await pr.run();
    expect([job.code, changesOf(job.release), fs.existsSync(trace)]).toMatchObject([0, [{ after: 9 }], false]);
    expect(job.comment).toContain('made without them');
  });

  describe('environment secrets', () => {
    const file = (value) => ({
      'helmfile.yaml.gotmpl': `environments: {default: {secrets: [secrets.yaml]}}
---
releases:
  - {name: web, namespace: $NS, chart: ./charts/web, values: [{licence: '${value}'}]}
`,
    });
    const start = async (value) => {
      const base = { ...settings, ...file(value), 'secrets.yaml': await key.encrypt({ licence: SECRET }) };
      return open({ base, head: newTag });
    };
    const edit = async () => ({ 'secrets.yaml': await key.encrypt({ licence: 'shop web replicas' }) });

    test.for(['{{ .Values.licence }}', 'key-{{ .Values.licence | b64enc }}'])(
      '%s without a key invents nothing',
      async (value) => {
        const pr = await start(value);
        await pr.judge(['update Deployment/web']);
        await pr.push(await edit());
        const job = await pr.run();
        expect([allWritesOf(job), job.outputs.changed]).toEqual([[], 'true']);
        expect(job.comment).toMatch(/⚠️ Helm Plan.*`licence`|⚠️ Helm Plan.*<code>licence/s);
      },
    );

    test('with a key the plan is exact, and hides a secret of public words', async () => {
      const pr = await start('{{ .Values.licence }}');
      await pr.push(await edit());
      const job = await pr.judge(['update ConfigMap/settings', 'update Deployment/web'], key.env);
      expect(job.published).not.toMatch(/web replicas/);
    });
  });

  test('a ref+ value is resolved where it can be, and is otherwise the deployed one', async () => {
    const base = { ...settings, ...helmfile({ values: ['v.yaml'] }), 'v.yaml': 'licence: ref+file://vault.txt\n' };
    const pr = await open({ base, head: newTag, extra: { 'vault.txt': SECRET } });
    expect(allWritesOf(await pr.run())).toEqual(['update Deployment/web']);
    const job = await pr.run({}, { prepare: (folder) => writeTree(folder, { 'workspace/vault.txt': 'Other7Secret' }) });
    expect(allWritesOf(job)).toEqual(['update ConfigMap/settings', 'update Deployment/web']);
    expect(job.published).not.toMatch(/Other7|Zq81xk/);
  });

  test("flags, large integers and Helm's own reading of a values file are as in a real sync", async () => {
    const shown = configMap('shown', { text: '{{ .Values.big }} {{ .Values.flag }} {{ .Values.empty }}' });
    const sets = [
      { name: 'big', value: 1_000_000 },
      { name: 'empty', value: '' },
    ];
    const base = { [template('shown')]: shown, 'v.yaml': 'flag: no\n', ...helmfile({ values: ['v.yaml'], set: sets }) };
    await (await open({ base, head: { [VALUES]: `${web[VALUES]}# A comment.\n` } })).judge([]);
  });

  test("an environment's context counts, and an unknown environment is an error", async () => {
    const file = (environments) => ({
      'helmfile.yaml': `${yaml({ environments })}---\n${helmfile({})['helmfile.yaml']}`,
    });
    const pr = await open({
      base: file({ prod: { kubeContext: 'elsewhere' } }),
      head: newTag,
      entry: { environment: 'prod' },
      deploys: false,
    });
    expect(await pr.run()).toMatchObject({ code: 1, comment: expect.stringContaining('elsewhere') });
    await pr.push(file({ production: {} }));
    expect((await pr.run()).comment).toMatch(/does not define the environment .{1,6}prod/);
  });

  test('does not run unless a watched file changes, and its failure keeps its cause', async () => {
    const base = { 'helmfile.yaml': 'releases:\n  - {name: web, chart: ./charts/web, valuez: []}\n' };
    const pr = await open({ base, head: { 'README.md': 'x' }, entry: { watch: ['charts/**'] }, deploys: false });
    expect((await pr.run()).code).toBe(0);
    await pr.push(newTag);
    expect(await pr.run()).toMatchObject({ code: 1, comment: expect.stringContaining('field valuez not found') });
  });
});
