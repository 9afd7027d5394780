import { describe, expect, test } from 'vitest';
import { CONFIG, configMap, deployment, newTag, template, touched, VALUES, web } from '../support/charts.mjs';
import { cluster, DEPLOYMENT, rulesOf, scenario } from '../support/lab.mjs';
import { startProxy } from '../support/proxy.mjs';
import { git } from '../support/pull-request.mjs';

const SERVICE = template('service');
const EXTRA = template('extra');
const newSelector = { [template('deployment')]: deployment().replaceAll('app: web', 'app: other') };
const labels = { 'approve-label': 'ok', 'override-label': 'manual' };

describe.concurrent('labels', () => {
  test('an approval survives a rebase, and not a new blocker or the label being removed', async () => {
    const pr = await scenario({ base: { ...web, [EXTRA]: configMap('extra', {}) }, head: { [SERVICE]: null } });
    const gate = async () => (await pr.run({ 'fail-on': 'delete', ...labels })).outputs.gate;
    expect(await gate()).toBe('fail');
    pr.label('ok');
    expect(await gate()).toBe('pass');
    await pr.push({ 'other.txt': 'x' }, 'main');
    await pr.push(newTag);
    expect(await gate()).toBe('pass');

    await pr.push({ [EXTRA]: null });
    expect(await gate()).toBe('fail');
    expect(pr.github.comments[0].body).toMatch(/Blocked by\*\*\n.*ConfigMap\/extra`\n>\n.*add it again/);
    pr.label('unrelated');
    expect(await gate()).toBe('fail');
    pr.label('ok');
    expect(await gate()).toBe('pass');
    pr.label('ok', false);
    expect(await gate()).toBe('fail');
  });

  test('only the override label accepts a predicted failure, and none a broken template', async () => {
    const pr = await scenario({ head: newSelector });
    for (const [label, code] of [
      ['ok', 1],
      ['manual', 0],
    ]) {
      pr.label(label);
      expect((await pr.run(labels)).code).toBe(code);
    }
    await pr.push({ [EXTRA]: '{{ fail "no" }}' });
    pr.label('manual');
    expect((await pr.run(labels)).code).toBe(1);
    expect((await pr.run({ 'fail-on': 'never' })).code).toBe(0);
  });

  test("a merge group has the pull request's approval, and writes no comment", async () => {
    const pr = await scenario({ head: { [SERVICE]: null } });
    const inputs = { 'fail-on': 'delete', ...labels };
    const payload = {
      merge_group: {
        base_sha: pr.pull.base.sha,
        head_ref: `refs/heads/gh-readonly-queue/main/pr-1-${pr.pull.base.sha}`,
      },
    };
    const queued = () => pr.run(inputs, { event: 'merge_group', payload });
    expect(await queued()).toMatchObject({ code: 1, comment: '' });
    pr.label('ok');
    await pr.run(inputs);
    expect((await queued()).code).toBe(0);
    expect(pr.github.writes).toHaveLength(1);
  });
});

test("a queued fork, which has no comment to keep an approval in, has its label's", async () => {
  const pr = await scenario({ fork: true, head: { [SERVICE]: null } });
  const payload = {
    merge_group: { base_sha: pr.pull.base.sha, head_ref: `gh-readonly-queue/main/pr-1-${pr.pull.base.sha}` },
  };
  const queued = async () => (await pr.run({ 'fail-on': 'delete', ...labels }, { event: 'merge_group', payload })).code;
  expect(await queued()).toBe(1);
  pr.label('ok');
  expect(await queued()).toBe(0);
});

describe.concurrent('policy', () => {
  const rule = {
    name: 'no-images',
    when: { kind: 'Deployment', path: 'spec.template.spec.containers[*].image' },
    message: 'Ask first.',
  };

  test('a rule blocks, and the change cannot remove, ignore or outvote it', async () => {
    const pr = await scenario({ config: { rules: [rule], 'fail-on': ['no-images'] }, head: newTag });
    await pr.push(pr.configFile({ rules: [], 'fail-on': ['never'], ignore: [{ kind: '*' }] }));
    const job = await pr.run({ 'fail-on': 'never' });
    expect(job).toMatchObject({ code: 1, log: expect.stringContaining('Blocked by `no-images`') });
    expect(job.comment).toMatch(/Ask first.*edits `fail-on`, `ignore` and `rules` in the config/s);
    await pr.push({ [CONFIG]: null });
    expect((await pr.run()).code).toBe(1);
  });

  test('ignored changes are counted and never block, and an error is never ignored', async () => {
    const pr = await scenario({
      config: { ignore: [{ name: 'w*', path: 'spec' }] },
      head: { [VALUES]: web[VALUES].replace('2', '0') },
    });
    const job = await pr.run({ 'fail-on': 'change, warning' });
    expect(job).toMatchObject({
      code: 0,
      outputs: { changed: 'false' },
      comment: expect.stringContaining('1 change is ignored'),
    });
    await pr.push(newSelector);
    expect(rulesOf(await pr.run())).toContain('immutable-field');
  });

  test('one unreachable cluster hides no other, and blocks only if it is required', async () => {
    const environments = (required) => ({ a: { 'kube-context': 'a' }, b: { 'kube-context': 'b', required } });
    const kubeconfig = cluster.kubeconfig('reader', {
      servers: { a: cluster.url, b: (await startProxy(cluster, { fault: () => 'reset' })).url },
    });
    for (const required of [true, false]) {
      const job = await (
        await scenario({
          config: { environments: environments(required) },
          release: { environment: ['a', 'b'] },
          head: newTag,
        })
      ).run({ kubeconfig });
      expect(job.report.releases.map(({ status }) => status)).toEqual(['upgrade', 'error']);
      expect(job.code).toBe(Number(required));
    }
  });
});

describe.concurrent('events', () => {
  test('a schedule plans everything and finds drift', async () => {
    const pr = await scenario({ helm: 3 });
    const run = () => pr.run({ 'fail-on': 'drift' }, { event: 'schedule', payload: {}, ref: 'main' });
    expect(await run()).toMatchObject({ code: 0, release: { status: 'unchanged' } });
    await pr.edit(DEPLOYMENT, { spec: { replicas: 9 } });
    expect(await run()).toMatchObject({ code: 1, comment: '', summary: expect.stringContaining('replicas: 9') });
  });

  test('a push is compared with the commit before, and a new branch with nothing', async () => {
    const pr = await scenario();
    const before = await git(pr.origin, 'rev-parse', 'main');
    await pr.push({ 'other.txt': 'x' }, 'main');
    const planned = async (payload) =>
      (await pr.run({}, { event: 'push', payload, ref: 'main' })).report.releases.length;
    expect([await planned({ before }), await planned({ before: '0'.repeat(40) })]).toEqual([0, 1]);
  });

  test('a fork is never rendered with credentials, and is still gated', async () => {
    const pr = await scenario({ fork: true, head: { [SERVICE]: null } });
    pr.github.readOnly = true;
    const proxy = await startProxy(cluster);
    const job = await pr.run({ kubeconfig: proxy.kubeconfig(), 'fail-on': 'delete' });
    expect(job).toMatchObject({ code: 1, summary: expect.stringContaining('not with a cluster') });
    expect((await pr.run({ kubeconfig: proxy.kubeconfig() }, { event: 'pull_request_target' })).log).toContain(
      'pull_request_target',
    );
    expect(proxy.requests).toEqual([]);
  });

  test("Dependabot's empty secret means no cluster", async () => {
    const job = await (await scenario({ author: 'dependabot[bot]', head: touched })).run({ kubeconfig: '' });
    expect(job).toMatchObject({ code: 0, summary: expect.stringContaining('Dependabot') });
  });
});
