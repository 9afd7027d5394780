import fs from 'node:fs';
import path from 'node:path';
import { gunzipSync, gzipSync } from 'node:zlib';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { parse } from 'yaml';
import { root } from '../../scripts/tools.mjs';
import { Clusters } from '../../src/adapters/cluster/cluster.ts';
import { Kubeconfig } from '../../src/adapters/cluster/kubeconfig.ts';
import { CONFIG, chartFile, deployment, newTag, object, template, VALUES, web } from '../support/charts.mjs';
import { tokens } from '../support/cluster.mjs';
import { cli, cluster, newPlace, rulesOf, scenario, writesOf } from '../support/lab.mjs';
import { commit, git } from '../support/pull-request.mjs';
import { writeTree } from '../support/system.mjs';

/* Whatever the action cannot see never ends in a green check. */

const noService = { [template('service')]: null };
const moved = (files, from, to) =>
  Object.fromEntries(Object.entries(files).map(([name, text]) => [name.replace(from, to), text]));
const removed = (files) => Object.fromEntries(Object.keys(files).map((name) => [name, null]));
const inWorkspace = (...args) => ({ prepare: (job) => git(path.join(job, 'workspace'), ...args) });
const headline = (job) => job.markdown.split('\n')[0];

describe.concurrent('the change and the policy are read', () => {
  test('from a subfolder, unless that would pass over the config at the root', async () => {
    const pr = await scenario({ config: { 'fail-on': 'privilege' } });
    const files = { ...web, ...pr.configFile() };
    await pr.push(moved(web, /^/, 'deploy/'), 'main');
    expect(await pr.run({ 'working-directory': 'deploy' })).toMatchObject({
      code: 1,
      log: expect.stringContaining('at its root'),
    });
    for (const branch of ['main', 'topic']) await pr.push(moved(files, /^/, 'deploy/'), branch);
    await git(pr.origin, 'checkout', '--quiet', 'topic');
    await git(pr.origin, 'merge', '--quiet', '--no-edit', 'main');
    await pr.push({ [`deploy/${template('deployment')}`]: deployment({ securityContext: { privileged: true } }) });
    const job = await pr.run({ 'working-directory': 'deploy' });
    expect([job.code, rulesOf(job)]).toEqual([1, ['privilege']]);
    expect(job.log).toContain(`file=deploy/${template('deployment')}`);
  });

  test('from git, where a sparse checkout or a step has left files out', async () => {
    const pr = await scenario({ config: { 'fail-on': 'delete' }, base: { ...web, 'docs/a.md': '' }, head: noService });
    const deleting = { prepare: (job) => writeTree(path.join(job, 'workspace'), { '.github': null, charts: null }) };
    for (const settings of [inWorkspace('sparse-checkout', 'set', 'docs'), deleting]) {
      const job = await pr.run({}, settings);
      expect([job.code, writesOf(job.release)]).toEqual([1, ['delete Service/web']]);
    }
  });

  test('in a partial clone, which has to fetch them', async () => {
    const pr = await scenario({ config: { 'fail-on': 'delete' }, head: noService });
    await git(pr.origin, 'config', 'uploadpack.allowFilter', 'true');
    await git(
      pr.folder,
      'clone',
      '--quiet',
      '--filter=blob:none',
      '--sparse',
      '--branch=topic',
      `file://${pr.origin}`,
      'partial',
    );
    const result = await cli(['--base=origin/main'], { cwd: path.join(pr.folder, 'partial') });
    expect(result).toMatchObject({ code: 1, out: expect.stringContaining('Service web (deleted)') });
  });

  test('from a config that ends in .yml, but not from two', async () => {
    const pr = await scenario({ config: null, head: noService });
    const text = pr.configFile({ 'fail-on': 'delete' })[CONFIG];
    await pr.push({ '.github/helm-plan.yml': text }, 'main');
    expect((await pr.run()).report.blockers).toMatchObject([{ rule: 'delete' }]);
    await pr.push({ [CONFIG]: text });
    expect(await pr.run()).toMatchObject({ code: 1, log: expect.stringContaining('Keep one of them') });
  });

  test('from a changed submodule, without a config', async () => {
    const pr = await scenario({ config: null, base: { 'README.md': '' }, deployed: false });
    const inner = path.join(pr.folder, 'inner');
    await git(pr.folder, 'init', '--quiet', 'inner');
    await commit(inner, { ...web, 'charts/web/Chart.yaml': chartFile(pr.ns) });
    await cluster.helm(4, ['install', 'web', 'charts/web', '-n', pr.ns], { cwd: inner });
    await commit(inner, newTag);
    const local = ['-c', 'protocol.file.allow=always'];
    await git(pr.origin, 'checkout', '--quiet', 'topic');
    await git(pr.origin, ...local, 'submodule', '--quiet', 'add', inner, 'vendor');
    await pr.push({});
    expect(await pr.run()).toMatchObject({ code: 1, comment: expect.stringContaining('is not checked out') });
    const job = await pr.run({}, inWorkspace(...local, 'submodule', '--quiet', 'update', '--init'));
    expect(job.comment).toContain('shop/web:1.1.0');
  });

  test('when a chart moves and its entry does not', async () => {
    const job = await (await scenario({ head: { ...removed(web), ...moved(web, '/web/', '/shop/') } })).run();
    expect(job).toMatchObject({ code: 1, comment: expect.stringContaining('there is no such chart') });
  });
});

describe.concurrent('a partial plan says so', () => {
  test.for(['charts/web/env/prod.yaml', 'deploy/prod.yaml'])('without a config, for %s', async (file) => {
    const pr = await scenario({
      config: null,
      base: { ...web, [file]: 'replicas: 3\n' },
      head: { [file]: 'replicas: 0\n' },
    });
    for (const next of [{ [file]: null }, {}]) {
      const job = await pr.run();
      expect([headline(job), rulesOf(job)]).toEqual([
        expect.stringMatching(/⚠️.*the plan is partial/),
        ['unused-values-file'],
      ]);
      await pr.push(next);
    }
  });

  test('but not for a file that a template reads, or that has nothing to do with a chart', async () => {
    const base = { ...web, [template('a')]: '# {{ .Files.Get "conf/a.yaml" | len }}' };
    const head = {
      'charts/web/conf/a.yaml': 'replicas: 1\n',
      'compose.yaml': 'services: {}\n',
      'charts/web/ci/a-values.yaml': 'replicas: 1\n',
    };
    expect(headline(await (await scenario({ config: null, base, head })).run())).toContain('✅');
  });

  test('for a release that is in none of the chosen environments', async () => {
    const job = await (await scenario({ head: newTag, config: { environments: { prod: {} } } })).run({
      environment: 'prod',
    });
    expect([headline(job), rulesOf(job)]).toEqual([expect.stringMatching(/⚠️.*partial/), ['uncovered-release']]);
  });

  test('for a release that the cluster lacks, and for a runner without a cluster', async () => {
    const pr = await scenario({ head: newTag, deployed: false });
    expect(rulesOf(await pr.run())).toEqual(['release-missing']);
    expect(headline(await pr.run({ kubeconfig: 'auto' }))).toMatch(/⚠️.*partial/);
    expect(headline(await pr.run({ kubeconfig: 'none' }))).toContain('✅');
  });
});

test("inside a pod, the pod's account is used as helm would", async () => {
  const { ns, folder } = await newPlace();
  writeTree(folder, { token: tokens.reader, namespace: ns, 'ca.crt': cluster.read('certs/apiserver.crt') });
  const env = {
    HOME: folder,
    KUBECONFIG: '',
    KUBERNETES_SERVICE_HOST: '127.0.0.1',
    KUBERNETES_SERVICE_PORT: String(cluster.port),
  };
  for (const [name, value] of Object.entries(env)) vi.stubEnv(name, value);
  onTestFinished(() => vi.unstubAllEnvs());
  const { client, namespace } = new Clusters(Kubeconfig.fromEnvironment(folder), undefined, {
    timeoutSeconds: 20,
    onSecret() {},
  }).open();
  expect([namespace, (await client.get(`/api/v1/namespaces/${ns}`)).status]).toEqual([ns, 200]);
});

test.concurrent.for([
  [29, 0, 'release-pending'],
  [31, 1, 'release-stuck'],
])('an upgrade that has been pending for %i minutes', async ([minutes, code, rule]) => {
  const pr = await scenario({ head: newTag });
  const route = `/api/v1/namespaces/${pr.ns}/secrets/sh.helm.release.v1.web.v1`;
  const { data } = await cluster.must('GET', route);
  const record = JSON.parse(gunzipSync(Buffer.from(atob(data.release), 'base64')));
  Object.assign(record.info, { status: 'pending-upgrade', last_deployed: new Date(Date.now() - minutes * 60_000) });
  const release = btoa(gzipSync(JSON.stringify(record)).toString('base64'));
  await cluster.must('PATCH', route, { metadata: { labels: { status: 'pending-upgrade' } }, data: { release } });
  const job = await pr.run();
  expect([job.code, rulesOf(job)]).toEqual([code, [rule]]);
});

describe.concurrent("the gate's memory", () => {
  test('an approval covers the gains that it saw, and no others', async () => {
    const role = (rule) => ({
      [template('role')]: object('rbac.authorization.k8s.io/v1', 'Role', 'a', {
        rules: [{ apiGroups: [''], resources: ['configmaps'], resourceNames: ['a'], verbs: ['get', 'list'], ...rule }],
      }),
    });
    const inputs = { 'fail-on': 'privilege', 'approve-label': 'ok' };
    const pr = await scenario({ head: role() });
    pr.label('ok');
    expect((await pr.run(inputs)).code).toBe(0);
    const later = [
      [{ verbs: ['get'] }, 0],
      [{ verbs: ['*'] }, 1],
      [{ apiGroups: ['*'] }, 1],
      [{ resourceNames: [] }, 1],
    ];
    for (const [rule, code] of later) {
      await pr.push(role(rule));
      expect((await pr.run(inputs)).code, JSON.stringify(rule)).toBe(code);
    }
  });

  test.for(['GET /issues/1/comments', 'PATCH'])(
    "a run that waits at %s does not overwrite a newer commit's verdict",
    async (slow) => {
      const pr = await scenario({ head: newTag });
      await pr.run();
      const [comment] = pr.github.comments;
      const newer = '<!-- helm-plan key=default sha=fffffff run=999 -->\n❌';
      pr.github.intercept = (route) => {
        if (!route.startsWith(slow) || comment.body === newer) return undefined;
        comment.body = newer;
        if (slow === 'PATCH') pr.pull.head.sha = 'f'.repeat(40);
        return [429, { message: 'rate limit' }, { 'retry-after': '1' }];
      };
      expect((await pr.run({ 'context-lines': '0' })).comment).toBe(newer);
    },
  );

  test('a run for a former base branch fails, and posts nothing', async () => {
    const pr = await scenario({ head: newTag });
    const payload = { pull_request: { ...pr.pull, base: { ...pr.pull.base, ref: 'former' } } };
    expect(await pr.run({}, { payload })).toMatchObject({ code: 1, comment: '' });

    const changes = { base: { sha: { from: pr.pull.base.sha } } };
    const retargeted = {
      action: 'edited',
      changes,
      pull_request: { ...pr.pull, base: { ...pr.pull.base, sha: 'e'.repeat(40) } },
    };
    expect(await pr.run({}, { payload: retargeted })).toMatchObject({
      code: 1,
      log: expect.stringContaining('former base'),
    });
  });

  test.for([
    ['nothing', undefined, 0],
    ['a rollback', ['rollback', 'web', '1'], 1],
    ['an upgrade by hand', ['upgrade', 'web', 'charts/web', '--set', 'replicas=9'], 1],
    ['an uninstall', ['uninstall', 'web'], 1],
  ])('the example drift workflow after %s', async ([, command, code]) => {
    const workflow = parse(fs.readFileSync(path.join(root, 'examples/workflows/drift.yml'), 'utf8'));
    const pr = await scenario({
      base: { ...web, 'prod.yaml': 'replicas: 3\n' },
      deployed: { [VALUES]: newTag[VALUES] },
      release: { values: ['prod.yaml'] },
    });
    await pr.upgrade();
    if (command) await pr.helm(...command);
    const inputs = { ...workflow.jobs.drift.steps.at(-1).with, kubeconfig: cluster.kubeconfig() };
    expect((await pr.run(inputs, { event: 'schedule', payload: {}, ref: 'main' })).code).toBe(code);
  });
});
