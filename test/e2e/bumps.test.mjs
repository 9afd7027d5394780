import { describe, expect, test } from 'vitest';
import { stringify } from 'yaml';
import {
  chartFile,
  configMap,
  crdFile,
  deployment,
  gadget,
  newTag,
  object,
  template,
  VALUES,
  web,
} from '../support/charts.mjs';
import { cli, DEPLOYMENT, helms, rulesOf, scenario, writesBy, writesOf } from '../support/lab.mjs';

const CHART = 'charts/web/Chart.yaml';
const STORE = 'charts/web/charts/store';
const store = (version, values, metadata) => ({
  [CHART]: chartFile('$NS', { dependencies: [{ name: 'store', version }] }),
  [`${STORE}/Chart.yaml`]: chartFile('store', { version, sources: ['https://example.test/store-chart'], ...metadata }),
  [`${STORE}/values.yaml`]: stringify(values),
  [`${STORE}/templates/a.yaml`]: configMap('store', { size: 'is {{ .Values.size }}' }),
});
const rulesFor = async (settings) => rulesOf(await (await scenario(settings)).run());

describe.concurrent('a chart bump', () => {
  test('leads with the move and its news, folds the defaults, and names a key that has left', async () => {
    const annotations = {
      'artifacthub.io/changes': stringify([{ kind: 'removed', description: 'The old mode, says @team' }]),
    };
    const base = { ...web, ...store('6.4.1', { size: 1, mode: 'a' }), 'env.yaml': 'store: {mode: fast}\n' };
    const head = {
      ...store('7.0.0', { size: 2, added: 'text', blank: '' }, { annotations }),
      'env.yaml': 'replicas: 3\nstore: {mode: fast}\n',
    };
    const job = await (await scenario({ base, head, release: { values: ['env.yaml'] } })).run();
    expect(job.comment).toContain('`store` `6.4.1` → `7.0.0` **major** ([source](https://example.test/store-chart))');
    expect(job.comment).toContain('says: removed: The old mode, says `@team.`');
    expect(job.comment.match(/^@@.*/gm)).toEqual([
      '@@ values @@',
      '@@ Deployment web @@',
      '@@ ConfigMap store @@',
      '@@ 3 changed defaults @@',
    ]);
    expect(job.comment).toContain('! store.size: 1 → 2\n+ store.added: text\n# … 1 empty one');
    expect(job.comment).toMatch(/revision 1 · \d{4}-\d\d-\d\d \d\d:\d\d UTC/);
    expect(job.findings).toContainEqual(
      expect.objectContaining({
        rule: 'unused-value',
        message: expect.stringContaining('`store.mode` is set, and has left'),
      }),
    );
    expect(job.markdown).toContain('blank: ""');
  });

  test("a CRD's schema is one line, and an image in a custom resource is listed", async () => {
    const crd = (properties, names) => ({
      [template('crd')]: crdFile({ type: 'object', properties: { spec: { type: 'object', properties } } }, names),
    });
    const text = (description, more) => ({ type: 'string', description, ...more });
    const before = crd({ image: text('old'), gone: text('a'), mode: text('a') });
    const pr = await scenario({ base: { ...web, ...before } });
    await pr.push({ [template('gadget')]: gadget({ image: 'shop/db:1' }) });
    await pr.upgrade();
    await pr.push({
      ...crd({ image: text('new'), mode: text('a', { enum: ['x'] }), fresh: text('a') }, { shortNames: ['g'] }),
    });
    const job = await pr.run();
    expect(job.comment).toContain(
      'v1: 1 field removed (spec.gone), 1 field tightened (spec.mode), 1 field added (spec.fresh), 1 description reworded',
    );
    expect([
      job.comment.includes('shortNames'),
      job.comment.includes('description:'),
      job.markdown.includes('description: new'),
    ]).toEqual([true, false, true]);
    await pr.push({ [template('gadget')]: gadget({ image: 'shop/db:2' }) });
    expect((await pr.run()).comment).toContain('`db:1` → `2`');
  });

  test('the privileges of one upgrade are one warning', async () => {
    const role = (name) => ({
      [template(name)]: object('rbac.authorization.k8s.io/v1', 'Role', name, {
        rules: [{ apiGroups: [''], resources: [name], verbs: ['get', 'list'] }],
      }),
    });
    const { comment } = await (await scenario({ head: { ...role('pods'), ...role('secrets') } })).run();
    expect(comment.match(/<code>privilege</g)).toHaveLength(1);
    expect(comment).toContain('- `Role/secrets`: may `get, list secrets`.');
  });
});

describe.concurrent('unused-value', () => {
  const passing = {
    [template('more')]: configMap('more', {}).replace('data: {}', 'data: {{ toJson .Values.labels }}'),
    [VALUES]: `${web[VALUES]}labels: {a: b}\n`,
  };
  const optional = { [template('more')]: `{{- if .Values.extra }}\n${configMap('extra', { a: 'b' })}{{- end }}\n` };

  test.for([
    ['a mistyped key', 'replicaCount: 5', ['unused-value']],
    ['a mistyped key beside a real change', 'replicas: 3\nimage: {tga: nine}', ['unused-value']],
    ['a key at the wrong level', 'tag: nine', ['unused-value']],
    ['a key in a map that is passed on', 'labels: {team: shop}', [], passing],
    ['a switch without a default', 'extra: true', [], optional],
    ['a switch without a default, turned off', 'extra: false', [], optional],
    ['a home for anchors', 'x-shared: &a 3\nreplicas: *a', []],
  ])('%s', async ([, values, rules, more]) => {
    const base = { ...web, ...more, 'env.yaml': 'replicas: 2\n' };
    expect(await rulesFor({ base, head: { 'env.yaml': `${values}\n` }, release: { values: ['env.yaml'] } })).toEqual(
      rules,
    );
  });

  test('a key in a shared file is used if any release knows it', async () => {
    const base = {
      ...web,
      'charts/db/Chart.yaml': chartFile('db'),
      'charts/db/values.yaml': 'size: 1\n',
      'env.yaml': 'replicas: 2\n',
    };
    const releases = ['web', 'db'].map((name) => ({ name, chart: `charts/${name}`, values: ['env.yaml'] }));
    const pr = await scenario({
      base,
      head: { 'env.yaml': 'replicas: 2\nsize: 2\n' },
      config: { releases },
      deployed: false,
    });
    expect(rulesOf(await pr.run({ kubeconfig: 'none' }))).toEqual([]);
  });
});

describe.concurrent('warnings', () => {
  const service = (ranges) => ({
    [template('open')]: object('v1', 'Service', 'open', {
      spec: { type: 'LoadBalancer', loadBalancerSourceRanges: ranges, ports: [{ port: 80 }] },
    }),
  });
  const login = (password) => ({ [template('login')]: object('v1', 'Secret', 'login', { stringData: { password } }) });
  const set = (claims) => ({
    [template('set')]: deployment({}, { serviceName: 'web', volumeClaimTemplates: claims }).replace(
      'Deployment',
      'StatefulSet',
    ),
  });
  const claim = {
    metadata: { name: 'data' },
    spec: { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Gi' } } },
  };

  test.for([
    ['an allowlist goes', service(['10.0.0.0/8']), service(), ['exposure']],
    ['an allowlist lets everyone in', service(['10.0.0.0/8']), service(['0.0.0.0/0']), ['exposure']],
    ['an allowlist changes', service(['10.0.0.0/8']), service(['10.1.0.0/16']), []],
    ['a password becomes random', login('fixed-Zk83hq0Lw1'), login('a{{ randAlphaNum 24 }}'), ['generated-value']],
    ['a StatefulSet without claims goes', set(), { [template('set')]: null }, []],
    ['a StatefulSet with claims goes', set([claim]), { [template('set')]: null }, ['data-loss']],
  ])('%s', async ([, base, head, rules]) => {
    expect(await rulesFor({ base: { ...web, ...base }, head })).toEqual(rules);
  });
});

describe.concurrent.each(helms)('rollback: Helm %i', (helm) => {
  const kept = {
    [template('kept')]: configMap('kept', { a: 'b' }, { annotations: { 'helm.sh/resource-policy': 'keep' } }),
  };

  test.for([
    [
      'an image, a new and a deleted object',
      { [template('old')]: configMap('old', { a: 'b' }) },
      { ...newTag, [template('old')]: null, [template('new')]: configMap('new', { a: 'b' }) },
    ],
    ['a field that was set by hand', {}, newTag, { spec: { replicas: 5 } }],
    ['an object that was kept', kept, { [template('kept')]: null }],
  ])('%s', async ([, base, head, edit]) => {
    const pr = await scenario({ helm, base: { ...web, ...base }, head });
    await pr.upgrade();
    if (edit) await pr.edit(DEPLOYMENT, edit);
    const plan = await cli(['rollback', 'web', '-n', pr.ns, '-o', 'json'], { helm, cwd: pr.origin });
    let real;
    const written = await writesBy(pr.ns, async () => {
      real = await pr.helm('rollback', 'web');
    });
    expect(plan.code, `${plan.out}${plan.err}${real.err}`).toBe(real.code);
    if (real.code === 0) expect(writesOf(JSON.parse(plan.out).releases[0])).toEqual(written);
  });
});
