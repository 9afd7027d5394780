import { describe, expect, test } from 'vitest';
import { stringify } from 'yaml';
import { configMap, newTag, object, template, VALUES, web } from '../support/charts.mjs';
import { cli, cluster, helms, newPlace, scenario, writesOf } from '../support/lab.mjs';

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

  test('public-values shows what the deploy job supplies, once the base branch says so', async () => {
    const data = (edit) =>
      configMap('conf', { host: 'at {{ .Values.ingress.host }}', id: 'is {{ .Values.id }}', edit });
    const pr = await open({
      base: { ...web, [EXTRA]: data('one') },
      head: { [EXTRA]: data('two') },
      release: { 'keep-values': ['ingress', 'id'] },
      install: ['--set', 'ingress.host=inner.example,id=Qz81xk77'],
    });
    const declaring = pr.configFile({ releases: [{ ...pr.entry, 'public-values': ['ingress.*'] }] });
    await pr.push(declaring);
    const refused = await pr.run();
    expect(refused.comment).toContain('host: at (hidden)');
    expect(refused.report.findings).toMatchObject([{ message: expect.stringContaining('`public-values`') }]);
    await pr.push(declaring, 'main');
    const job = await pr.run();
    expect(job.comment).toContain('host: at inner.example');
    expect(job.comment).toContain('id: is (hidden)');
  });

  test('a private value that equals public text hides its own place only', async () => {
    const data = (edit) =>
      configMap('production-settings', {
        a: 'x {{ .Values.stage }}',
        b: `production ${edit}`,
        c: 'x {{ sha1sum "b" }}',
      });
    const secret = object('v1', 'Secret', 'stage', { stringData: { stage: 'x{{ "" }}' } }).replace(
      'x{{ "" }}',
      '{{ .Values.stage }}',
    );
    const pr = await open({
      base: { ...web, [EXTRA]: data('one'), [template('secret')]: secret },
      head: { [EXTRA]: data('two') },
      install: ['--set', 'stage=production'],
    });
    expect((await pr.run()).release.resources).toMatchObject([
      {
        name: 'production-settings',
        diff: expect.arrayContaining([
          '    a: x (hidden)',
          '+   b: production two',
          '    c: x e9d71f5ee7c92d6dc9e92ffdad17b8bd49418f98',
        ]),
      },
    ]);
  });

  test('a chart that refuses the stand-ins is still hidden word by word', async () => {
    const check = '{{ if not (hasPrefix "https://" .Values.hook) }}{{ fail "no address" }}{{ end }}\n';
    const data = (edit) => check + configMap('conf', { a: `${edit} {{ upper .Values.hook }}` });
    const pr = await open({
      base: { ...web, [EXTRA]: data('one') },
      head: { [EXTRA]: data('two') },
      install: ['--set', 'hook=https://web.example/2/Zk81xq9Lw2'],
    });
    expect((await pr.run()).release.resources[0].diff).toEqual([
      '  data:',
      '-   a: one (hidden)',
      '+   a: two (hidden)',
    ]);
  });

  test("--reveal shows private text and never a Secret's data, and is the default only at a terminal outside CI", async () => {
    const objects = [
      object('v1', 'Secret', 'db', { stringData: { a: 'x{{ "" }}' } }).replace('x{{ "" }}', '{{ .Values.login }}'),
      configMap('conf', { a: 'x {{ .Values.note }}', b: 'x {{ .Values.login }}' }),
    ];
    const pr = await open({
      base: { ...web, [EXTRA]: objects.join('---\n') },
      install: ['--set', 'note=First1x,login=old-login'],
    });
    await pr.helm('upgrade', 'web', 'charts/web', '--set', 'note=Second2x,login=new-login');
    const revision = async (flags, options) =>
      (await cli(['revision', 'web', '1', '-n', pr.ns, ...flags], { helm, cwd: pr.folder, ...options })).out;
    for (const out of [
      await revision(['--reveal']),
      await revision(['--public-values=note']),
      await revision([], { terminal: true }),
    ]) {
      expect(out).toMatch(/a: x First1x.*a: x Second2x/s);
      expect(out).not.toContain('-login');
    }
    const hidden = [
      await revision([]),
      await revision([], { terminal: true, env: { CI: 'true' } }),
      await revision(['--reveal=false'], { terminal: true }),
    ];
    for (const out of hidden) {
      expect(out).toContain('a: x (hidden)');
      expect(out).not.toMatch(/First1x|Second2x|-login/);
    }
  });
});

test('a rule sees the plan before anything in it is hidden', async () => {
  const pr = await scenario({
    head: newTag,
    config: { rules: [{ name: 'frozen', severity: 'error', when: { kind: 'Deployment', path: '*[name=web].image' } }] },
  });
  expect(await pr.run({ mask: 'Deployment\nweb' })).toMatchObject({
    code: 1,
    report: { blockers: [{ rule: 'frozen' }] },
  });
});
