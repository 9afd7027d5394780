import { describe, expect, test } from 'vitest';
import { stringify } from 'yaml';
import { configMap, deployment, newTag, object, template, VALUES, web } from '../support/charts.mjs';
import { cluster, helms, newPlace, rulesOf, scenario, writesOf } from '../support/lab.mjs';

const EXTRA = template('extra');
const values = (more) => web[VALUES] + stringify(more);

function expectHidden(job, ...secrets) {
  for (const secret of secrets)
    for (const form of [secret, btoa(secret).replace(/=+$/, '')]) expect(job.published).not.toContain(form);
}

describe.concurrent.each(helms)('Helm %i', (helm) => {
  const open = (settings) => scenario({ helm, ...settings });

  test('a value is hidden wherever it turns up once a Secret holds it', async () => {
    const objects = [
      object('v1', 'Secret', 'db', {
        stringData: { 'app.ini': 'user = shop\nlogin = {{ .Values.login }}\n', pin: 'PIN' },
      }).replace('PIN', '{{ quote .Values.pin }}'),
      configMap('copy', { plain: 'x {{ .Values.login }}', packed: '{{ printf "a:%s" .Values.login | b64enc }}' }),
    ];
    const base = { ...web, [EXTRA]: objects.join('---\n'), [VALUES]: values({ login: 'Old4Login9xq', pin: 'q7z' }) };
    const job = await (await open({ base, head: { [VALUES]: values({ login: 'New8Login2kw', pin: 'w3j' }) } })).run();
    expectHidden(job, 'Old4Login9xq', 'New8Login2kw', 'a:New8Login2kw');
    expect(job.published).not.toMatch(/\b(q7z|w3j)\b/);
    expect(job.comment).toContain('pin: (hidden, changed)');
  });

  test('an error that quotes a secret is hidden too', async () => {
    const head = {
      [VALUES]: values({ apiToken: 'Tk5errorPath3' }),
      [EXTRA]: '{{ fail (printf "bad %s %s %s" .Values.apiToken .Values.given "masked-word") }}',
    };
    const job = await (await open({ head, install: ['--set', 'given=FromDeployJob7'] })).run({
      mask: 'masked-word\nother',
    });
    expect(job.comment).toContain('bad (hidden) (hidden) (hidden)');
    expectHidden(job, 'Tk5errorPath3', 'FromDeployJob7', 'masked-word');
  });

  test('a Secret edited by hand shows neither side', async () => {
    const pr = await open({
      base: { ...web, [EXTRA]: object('v1', 'Secret', 'db', { stringData: { key: 'InChart5ab' } }) },
      head: newTag,
    });
    const annotations = { 'kubectl.kubernetes.io/last-applied-configuration': 'Applied3cd' };
    await pr.edit('/api/v1/~/secrets/db', { metadata: { annotations }, stringData: { key: 'ByHand9ef' } });
    const job = await pr.run({ kubeconfig: cluster.kubeconfig('admin') });
    expect(writesOf(job.release)).toContain('update Secret/db');
    expectHidden(job, 'InChart5ab', 'ByHand9ef', 'Applied3cd');
  });

  test("a lookup reads Secrets only where the base branch's config allows, and they stay hidden", async () => {
    const { ns: other } = await newPlace();
    await cluster.must('POST', `/api/v1/namespaces/${other}/secrets`, {
      metadata: { name: 'far' },
      stringData: { a: 'Far6Away1zz' },
    });
    const head = {
      [EXTRA]: configMap('copy', { a: `x {{ (lookup "v1" "Secret" "${other}" "far").data.a | b64dec }}` }),
    };
    const pr = await open({ head });
    const allowing = pr.configFile({ releases: [{ ...pr.entry, 'lookup-namespaces': [other] }] });
    await pr.push(allowing);
    const refused = await pr.run();
    expect(refused.release.findings).toMatchObject([
      { rule: 'render-error', message: expect.stringContaining('lookup-namespaces') },
    ]);
    expect(refused.report.findings).toMatchObject([{ rule: 'policy-from-base' }]);

    await pr.push(allowing, 'main');
    const job = await pr.run();
    expect(job.comment).toContain('a: x (hidden)');
    expectHidden(job, 'Far6Away1zz');
    await pr.push({ [EXTRA]: configMap('copy', { a: 'x {{ lookup "v1" "Secret" "" "" | len }}' }) });
    expect((await pr.run()).release.status).toBe('error');
  });

  test("a new release gains no right to its namespace's Secrets, and can still be installed there", async () => {
    const { ns } = await newPlace();
    const reader = configMap('copy', {
      a: 'x {{ dig "data" "a" "none" (lookup "v1" "Secret" .Release.Namespace "theirs") | b32enc }}',
    });
    const pr = await open({ head: { [EXTRA]: reader }, deployed: false });
    await pr.push(pr.configFile({ releases: [{ ...pr.entry, namespace: ns }] }));
    expect((await pr.run()).release.status).toBe('install');
    await cluster.must('POST', `/api/v1/namespaces/${ns}/secrets`, {
      metadata: { name: 'theirs' },
      stringData: { a: 'b' },
    });
    expect((await pr.run()).release.findings).toMatchObject([
      { message: expect.stringContaining('lookup-namespaces') },
    ]);
  });

  test('SOPS files need no key', async () => {
    const sealed = (data, type = 'str') => `ENC[AES256_GCM,data:${data},iv:AA==,tag:AA==,type:${type}]`;
    const file = (content) => ({
      'secrets.yaml': stringify({ ...content, sops: { mac: sealed('mac'), version: '3.10.2' } }),
    });
    const before = { same: sealed('YQ=='), port: sealed('Yg==', 'int'), rotated: sealed('Yw=='), gone: sealed('ZA==') };
    const env = ['same', 'port', 'rotated', 'gone', 'fresh'].map((name) => ({
      name: name.toUpperCase(),
      value: `v {{ .Values.${name} }}`,
    }));
    const pr = await open({
      base: { ...web, [template('deployment')]: deployment({ env }), ...file(before) },
      deployed: { 'secrets.yaml': 'same: apple\nport: 54321\nrotated: banana\ngone: cherry\n' },
      release: { values: ['secrets.yaml'] },
      head: file({ ...before, rotated: sealed('ZQ=='), gone: undefined, fresh: sealed('Zg==') }),
    });
    const job = await pr.run();
    expect(job.release.values.map(({ path, before, after }) => [path, before, after]).sort()).toEqual([
      ['fresh', undefined, '(hidden)'],
      ['gone', '(hidden)', undefined],
      ['rotated', '(hidden)', '(hidden)'],
    ]);
    expect(job.release.resources[0].changes).toHaveLength(3);
    expect(rulesOf(job)).toEqual([]);
    expectHidden(job, 'apple', '54321', 'banana', 'cherry', 'ENC[');
  });
});
