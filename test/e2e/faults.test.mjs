import fs from 'node:fs';
import path from 'node:path';
import { beforeAll, describe, expect, test } from 'vitest';
import { toolPath } from '../../scripts/tools.mjs';
import { configMap, newTag, template, VALUES, web } from '../support/charts.mjs';
import { tokens } from '../support/cluster.mjs';
import { cluster, helms, rulesOf, scenario, writesOf } from '../support/lab.mjs';
import { startProxy } from '../support/proxy.mjs';
import { waitUntil, writeTree } from '../support/system.mjs';

const EXTRA = template('extra');
const lookup = {
  [EXTRA]: configMap('extra', { a: 'x{{ lookup "v1" "ServiceAccount" .Release.Namespace "none" | len }}' }),
};
const expectNoPlan = (job, message) => {
  expect(job).toMatchObject({
    code: 1,
    outputs: { changed: 'true' },
    release: { status: 'error' },
    summary: expect.stringContaining(message),
  });
  expect(job.summary).not.toContain('no changes');
};

describe.concurrent('the API server', () => {
  let pr;
  beforeAll(async () => {
    pr = await scenario({ base: { ...web, ...lookup }, head: newTag });
  });
  const through = async (fault, { user, helm = 4, ...inputs } = {}) =>
    pr.run(
      { kubeconfig: (await startProxy(cluster, { fault })).kubeconfig(user), comment: 'never', ...inputs },
      { helm },
    );

  test.for([429, 500, 503, 'reset', 'hang'])('a passing %s is retried', async (fault) => {
    const seen = new Set();
    const strikes = ({ url }) => (fault !== 'hang' || url.includes('deployments')) && !seen.has(url) && seen.add(url);
    const job = await through((request) => strikes(request) && fault, { timeout: '10' });
    expect([job.code, writesOf(job.release)]).toEqual([0, ['update Deployment/web']]);
  });

  test.for([
    ['secrets', 500, 'answered 500'],
    ['secrets', [200, '<html>Sign in</html>'], 'answered 200'],
    ['deployments', 429, 'answered 429'],
    ['deployments', 'reset', 'cannot be reached'],
    ['deployments', 401, '401 Unauthorized'],
    ['serviceaccounts', 403, 'answered 403'],
    ['/apis', 'hang', 'no answer within'],
  ])('a lasting fault on %s (%s) is an error', async ([route, fault, message]) => {
    const job = await through(({ url }) => url.includes(route) && fault, { timeout: fault === 'hang' ? '3' : '' });
    expectNoPlan(job, message);
    expect(rulesOf(job)).toEqual(['cluster-error']);
  });

  test('an expired token is renewed by its plugin', async () => {
    const flag = path.join(pr.folder, 'renewed');
    const script = `#!/bin/sh\nif [ -e ${flag} ]; then t=${tokens.reader}; else t=expired-token-1; touch ${flag}; fi\necho "{\\"status\\":{\\"token\\":\\"$t\\"}}"\n`;
    writeTree(pr.folder, { login: { script } });
    expect(
      (await through(undefined, { user: { exec: { command: path.join(pr.folder, 'login') } } })).release.status,
    ).toBe('upgrade');
  });

  test.for(helms)('a broken aggregated API matters to Helm %i only if the chart uses it', async (helm) => {
    const stale =
      (name) =>
      ({ url }) =>
        url === '/apis' &&
        ((reply) => ({
          ...reply,
          items: [
            ...reply.items.filter((group) => group.metadata.name !== name),
            { metadata: { name }, versions: [{ version: 'v1', freshness: 'Stale' }] },
          ],
        }));
    expect((await through(stale('metrics.k8s.io'), { helm })).code).toBe(0);
    expectNoPlan(await through(stale('apps'), { helm }), 'APIService');
  });

  test('a server without aggregated discovery or OpenAPI still gives the plan', async () => {
    const job = await through((request) => {
      if (/^\/apis?$/.test(request.url)) request.headers.accept = 'application/json';
      return request.url.startsWith('/openapi') && 404;
    });
    expect(job.release.resources).toMatchObject([{ name: 'web', changes: [{ after: 'shop/web:1.1.0' }] }]);
    expect(job.summary).toContain('gave no schema');
  });

  test.for([{}, null])('a corrupt release record is an error, with the config %j', async (config) => {
    const broken = await scenario({ head: newTag, config });
    // Other tests list every namespace, so the damage is done on the way.
    const damage = (list) => ({
      ...list,
      items: list.items.map((item) => ({ ...item, data: { release: btoa('H4sIAAAA') } })),
    });
    const proxy = await startProxy(cluster, { fault: ({ url }) => url.includes('secrets?') && damage });
    const job = await broken.run({ kubeconfig: proxy.kubeconfig() });
    expect(job).toMatchObject({
      code: 1,
      outputs: { changed: 'true' },
      summary: expect.stringMatching(/corrupt|cannot be read/),
    });
  });
});

describe.concurrent('GitHub', () => {
  test.for([
    ['a 502 after the comment was stored', (serve) => serve() && [502, {}]],
    ['a reset after the comment was stored', (serve) => serve() && 'reset'],
    ['a secondary rate limit', () => [403, { message: 'rate limit' }, { 'retry-after': '1' }]],
    ['a 429', () => [429, {}]],
    ['a hang', () => 'hang'],
  ])('%s leaves one comment', async ([, fault]) => {
    const pr = await scenario({ head: newTag });
    let struck = 0;
    pr.github.intercept = (route, serve) =>
      route === 'POST /issues/1/comments' && !struck++ ? fault(serve) : undefined;
    const job = await pr.run({ timeout: '8' });
    expect(pr.github.comments).toMatchObject([{ html_url: job.outputs['comment-url'] }]);
  });

  test('a comment deleted mid-run is posted again', async () => {
    const pr = await scenario({ head: newTag });
    await pr.run({ 'context-lines': '0' });
    pr.github.intercept = (route) => void (route.startsWith('PATCH') && pr.github.comments.pop());
    await pr.run();
    expect(pr.github.comments).toMatchObject([{ id: 2 }]);
  });

  test.for([500, 401])('a lasting %i is a warning, and the gate still decides', async (status) => {
    const pr = await scenario({ head: newTag });
    pr.github.intercept = () => [status, { message: 'no' }];
    expect(await pr.run({ 'fail-on': 'change' })).toMatchObject({
      code: 1,
      outputs: { gate: 'fail' },
      log: expect.stringContaining(`GitHub answered ${status}`),
    });
  });
});

describe.concurrent('a hanging helm', () => {
  async function hang(inputs, whenStuck) {
    const pr = await scenario({ head: newTag, install: ['--set', 'note=Supplied8ByJob'] });
    const pidFile = path.join(pr.folder, 'pid');
    const script = `#!/bin/sh\n[ "$1" = version ] && exec ${toolPath('helm4')} "$@"\nsleep 120 &\necho $! > ${pidFile}\nwait\n`;
    const onStart = (child) => waitUntil('helm', () => fs.readFileSync(pidFile, 'utf8')).then(() => whenStuck?.(child));
    const job = await pr.run(inputs, { prepare: (folder) => writeTree(folder, { 'bin/helm': { script } }), onStart });
    const stat = `/proc/${fs.readFileSync(pidFile, 'utf8').trim()}/stat`;
    await waitUntil("helm's child to end", () => !fs.existsSync(stat) || / Z /.test(fs.readFileSync(stat, 'utf8')));
    expect(job.leftBehind).not.toMatch(/Supplied8ByJob|reader-/);
    return job;
  }

  test('is stopped at the time limit, with what it started', async () => {
    expectNoPlan(await hang({ timeout: '4' }), 'did not finish within 4 seconds');
  });

  test('is stopped on SIGTERM, and nothing stays on disk', async () => {
    expect(await hang({}, (child) => child.kill('SIGTERM'))).toMatchObject({ code: 143, comment: '' });
  });
});

describe.concurrent('guards', () => {
  const bomb = Array.from({ length: 12 }, (_, i) => `a${i}: &a${i} [${Array(9).fill(i ? `*a${i - 1}` : 'x')}]`).join(
    '\n',
  );
  const outside = 'outside the repository';

  test.for([
    ['a chart path', { chart: '../origin/charts/web' }, {}, outside],
    ['an absolute values file', { values: [path.join(cluster.folder, 'tokens.csv')] }, {}, outside],
    ['a linked values file', { values: ['a.yaml'] }, { 'a.yaml': { link: '../event.json' } }, outside],
    ['a link in a chart', {}, { 'charts/web/files': { link: path.join(cluster.folder, 'certs') } }, outside],
    ['a link into .git', {}, { 'charts/web/files': { link: '../../.git/config' } }, outside],
    ['--set-file', { 'helm-args': ['--set-file', 'a=../event.json'] }, {}, outside],
    [
      'a file:// dependency',
      {},
      {
        'charts/web/Chart.yaml':
          'apiVersion: v2\nname: a\nversion: 1.0.0\ndependencies: [{name: b, version: 1.0.0, repository: "file://../../.."}]\n',
      },
      outside,
    ],
    ['a loop of links', {}, { 'charts/web/a': { link: 'b' }, 'charts/web/b': { link: 'a' } }, 'loop'],
    ['aliases that expand without end', {}, { [VALUES]: bomb }, 'aliases expand'],
    ['deep nesting', {}, { [VALUES]: `a: ${'['.repeat(5000)}${']'.repeat(5000)}` }, 'nesting'],
    ['a huge manifest', {}, { [EXTRA]: configMap('big', { a: 'x{{ repeat 34000000 "x" }}' }) }, 'over the limit'],
  ])('%s is refused, within a capped heap', async ([, release, head, message]) => {
    const pr = await scenario({ deployed: false, head });
    await pr.push(pr.configFile({ releases: [{ ...pr.entry, ...release }] }));
    expectNoPlan(await pr.run({ timeout: '60' }, { node: ['--max-old-space-size=200'] }), message);
  });
});
