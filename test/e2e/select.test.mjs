import { describe, expect, test } from 'vitest';
import { stringify } from 'yaml';
import { CONFIG, chartFile, configMap, newTag, template, VALUES, web } from '../support/charts.mjs';
import { cluster, newPlace, rulesOf, scenario, writesOf } from '../support/lab.mjs';

import { writeTree } from '../support/system.mjs';

const removed = (files) => Object.fromEntries(Object.keys(files).map((name) => [name, null]));
const moved = (files, to) =>
  Object.fromEntries(Object.entries(files).map(([name, text]) => [name.replace('charts/web', to), text]));
const statuses = (job) =>
  job.report.releases.map(({ name, environment, status }) => [environment, name, status].filter(Boolean).join(' '));

describe.concurrent('with a config', () => {
  test('defaults and placeholders select only the environment whose file changed', async () => {
    const config = {
      environments: { eu: {}, us: {} },
      defaults: {
        environment: ['eu', 'us'],
        namespace: '$NS-{environment}',
        chart: 'charts/{name}',
        values: ['env/{environment}/{name}.yaml'],
        'helm-args': ['--create-namespace'],
      },
      releases: [{ name: 'web' }],
    };
    const base = {
      ...web,
      'env/eu/web.yaml': 'replicas: 3\n',
      'env/us/web.yaml': 'replicas: 4\n',
      'env/asia/web.yaml': 'replicas: 5\n',
    };
    const pr = await scenario({
      base,
      config,
      deployed: false,
      head: { 'env/us/web.yaml': 'replicas: 6\n', 'env/asia/web.yaml': 'replicas: 7\n' },
    });
    const job = await pr.run();
    expect(statuses(job)).toEqual(['us web install']);
    expect(job.findings.filter(({ severity }) => severity !== 'notice')).toMatchObject([
      { rule: 'unused-values-file', file: 'env/asia/web.yaml' },
      { rule: 'release-missing' },
    ]);
    expect(statuses(await pr.run({ environment: 'eu' }))).toEqual([]);
    expect(statuses(await pr.run({ all: 'true' }))).toEqual(['eu web install', 'us web install']);
  });

  test('a changed entry is planned, with the types of its set values', async () => {
    const base = {
      ...web,
      [template('extra')]: configMap('extra', { a: '{{ .Values.big }} {{ .Values.text }} {{ kindOf .Values.flag }}' }),
    };
    const pr = await scenario({ base });
    await pr.push(pr.configFile({ releases: [{ ...pr.entry, set: { big: 10_000_000, text: 'a,b', flag: 'true' } }] }));
    expect((await pr.run()).comment).toContain('10000000 a,b string');
  });

  test('a removed entry leaves an orphan, and deletes nothing', async () => {
    const pr = await scenario();
    await pr.push(pr.configFile({ releases: [{ ...pr.entry, name: 'other' }] }));
    const job = await pr.run();
    expect(statuses(job)).toEqual(['other install', 'web removed']);
    expect(job.outputs.deletes).toBe('0');
    expect(rulesOf(job)).toContain('release-orphaned');
  });

  test("spelling out the context's namespace leaves no orphan", async () => {
    const pr = await scenario({ release: { namespace: undefined } });
    await pr.push(pr.configFile({ releases: [{ ...pr.entry, namespace: pr.ns }] }));
    expect(statuses(await pr.run({ kubeconfig: cluster.kubeconfig('reader', { namespace: pr.ns }) }))).toEqual([
      'web unchanged',
    ]);
  });

  test('the checkout may be in a subfolder, and the config outside it', async () => {
    const pr = await scenario({ config: null, head: newTag });
    writeTree(pr.folder, { 'made.yaml': stringify({ releases: [{ ...pr.entry, environment: 'made' }] }) });
    const env = {};
    const job = await pr.run(
      { 'working-directory': 'workspace', config: `${pr.folder}/made.yaml` },
      { env, prepare: (folder) => Object.assign(env, { GITHUB_WORKSPACE: folder }) },
    );
    expect(statuses(job)).toEqual(['made web upgrade']);
  });

  test('a renamed chart folder is no change', async () => {
    const pr = await scenario();
    await pr.push({
      ...removed(web),
      ...moved(web, 'apps/web'),
      ...pr.configFile({ releases: [{ ...pr.entry, chart: 'apps/web' }] }),
    });
    expect(statuses(await pr.run())).toEqual(['web unchanged']);
  });

  test('a file behind a symbolic link selects the chart', async () => {
    const base = {
      ...web,
      'shared/motd.yaml': configMap('motd', { text: 'old' }),
      [template('motd')]: { link: '../../../shared/motd.yaml' },
    };
    const job = await (
      await scenario({ base, head: { 'shared/motd.yaml': configMap('motd', { text: 'new' }) } })
    ).run();
    expect(job.release.resources).toMatchObject([
      { name: 'motd', changes: [{ before: 'old', after: 'new', cause: 'pr' }] },
    ]);
  });

  test('a changed chart that no release uses is reported', async () => {
    const job = await (await scenario({ deployed: false, head: { 'charts/new/Chart.yaml': chartFile('new') } })).run();
    expect(job.findings).toMatchObject([{ rule: 'unplanned-chart' }]);
    expect(job.comment).toContain('charts/new');
  });

  test('one release that fails does not stop the others', async () => {
    const pr = await scenario({ head: newTag });
    await pr.push(pr.configFile({ releases: [pr.entry, { ...pr.entry, name: 'other', values: ['env/typo.yaml'] }] }));
    const job = await pr.run();
    expect(statuses(job)).toEqual(['other error', 'web upgrade']);
    expect(job).toMatchObject({
      code: 1,
      comment: expect.stringContaining('env/typo.yaml: there is no such values file'),
    });
  });

  test('the releases input needs no file', async () => {
    const pr = await scenario({ config: null, head: newTag });
    expect(statuses(await pr.run({ releases: stringify([pr.entry]) }))).toEqual(['web upgrade']);
  });

  test("a checkout of the pull request's head is compared with the merge base", async () => {
    const pr = await scenario({ head: newTag, base: { ...web, 'charts/other/Chart.yaml': chartFile('other') } });
    pr.pull.base.sha = await pr.push({ 'charts/other/values.yaml': 'a: 1\n' }, 'main');
    const job = await pr.run({}, { ref: 'refs/heads/topic' });
    expect([statuses(job), rulesOf(job)]).toEqual([['web upgrade'], []]);
    expect((await pr.run({}, { ref: 'refs/heads/main' })).log).toContain('does not hold this pull request');
  });

  test.for([
    [
      { [CONFIG]: 'releases:\n  - name: web\n    chrat: x\n' },
      {},
      'helm-plan.yaml:3: releases[0].chrat is not a known key',
    ],
    [{}, { environment: 'prdo' }, '"prdo" is unknown'],
    [{}, { config: 'nowhere.yaml' }, 'nowhere.yaml: there is no such config file'],
    [{}, { all: 'yse' }, 'all is "yse"'],
    [
      { [CONFIG]: 'releases: [{name: web, chart: charts/web, environment: [a, b]}]\n' },
      {},
      'same release is listed twice',
    ],
  ])('bad input %# stops the run and names the place', async ([head, inputs, message]) => {
    const job = await (await scenario({ head, deployed: false })).run(inputs);
    expect(job).toMatchObject({ code: 1, report: undefined, log: expect.stringContaining(message) });
  });
});

describe.concurrent('without a config', () => {
  test('a chart is planned for each of its releases, with their own values', async () => {
    const pr = await scenario({ config: null, head: newTag, install: ['--set', 'replicas=5'] });
    const { ns } = await newPlace();
    await cluster.helm(4, ['install', 'second', 'charts/web', '-n', ns], {
      cwd: pr.running,
      env: { HELM_DRIVER: 'configmap' },
    });
    const { report } = await pr.run();
    expect(report.releases.map(({ name }) => name).sort()).toEqual(['second', 'web']);
    for (const release of report.releases) expect(release.values).toMatchObject([{ path: 'image.tag' }]);
  });

  test("where all namespaces may not be listed, the context's is used, and that is said", async () => {
    const pr = await scenario({ config: null, head: newTag });
    await cluster.grant(
      'read',
      [{ apiGroups: ['*'], resources: ['*'], verbs: ['get', 'list'] }],
      { kind: 'User', name: 'limited' },
      pr.ns,
    );
    const job = await pr.run({ kubeconfig: cluster.kubeconfig('limited', { namespace: pr.ns }) });
    expect(statuses(job)).toEqual(['web upgrade']);
    expect(job.comment).toContain('may not list releases in all namespaces');
  });

  test('a subchart is part of its parent, and a new chart is a first install', async () => {
    const sub = {
      'charts/web/charts/sub/Chart.yaml': chartFile('sub'),
      'charts/web/charts/sub/templates/a.yaml': configMap('sub', { a: '1' }),
    };
    const fresh = {
      'deep/in/new/Chart.yaml': chartFile('new-$NS'),
      'deep/in/new/templates/a.yaml': configMap('new-$NS', {}),
    };
    const pr = await scenario({ config: null, head: { ...sub, ...fresh } });
    const { report } = await pr.run();
    expect(report.releases.map(writesOf)).toEqual([[`create ConfigMap/new-${pr.ns}`], ['create ConfigMap/sub']]);
  });

  test('a chart that moved is no orphan', async () => {
    const head = { ...removed(web), ...moved({ ...web, [VALUES]: newTag[VALUES] }, 'apps/web') };
    const job = await (await scenario({ config: null, head })).run();
    expect([statuses(job), rulesOf(job)]).toEqual([['web upgrade'], []]);
  });
});
