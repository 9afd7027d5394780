import { describe, expect, test } from 'vitest';
import { parse } from 'yaml';
import {
  chartFile,
  configMap,
  crd,
  crdFile,
  deployment,
  gadget,
  newTag,
  object,
  template,
  web,
} from '../support/charts.mjs';
import { changesOf, cluster, helms, rulesOf, scenario, writesOf } from '../support/lab.mjs';
import { waitUntil } from '../support/system.mjs';

/* Work that is skipped for speed must not change the plan. */

const CRD_TEMPLATE = template('crd');
const CRD_FILE = 'charts/web/crds/gadgets.yaml';
const schemaWith = (fields) => ({
  type: 'object',
  description: 'A long description. '.repeat(200),
  properties: { spec: { type: 'object', properties: fields } },
});
const [small, larger] = [{ size: { type: 'integer' } }, { size: { type: 'integer' }, colour: { type: 'string' } }];
const crdRoute = ({ ns }) => `/apis/apiextensions.k8s.io/v1/customresourcedefinitions/gadgets.${ns}.example.test`;
const releaseOf = (job) => job.report.releases[0];

const debug = { env: { RUNNER_DEBUG: '1' } };
const rendersIn = (job) => job.log.match(/ helm (template|upgrade) /g).length;

describe.concurrent.each(helms)('Helm %i', (helm) => {
  const withCrd = { ...web, [CRD_TEMPLATE]: crdFile(schemaWith(small)) };

  test('a large CRD in templates is no change, until its schema is edited here or by hand', async () => {
    const pr = await scenario({ helm, base: withCrd, head: newTag });
    expect(writesOf(releaseOf(await pr.run()))).toEqual(['update Deployment/web']);

    const crd = await cluster.must('GET', crdRoute(pr));
    crd.spec.versions[0].schema.openAPIV3Schema.properties.spec.properties.size.type = 'string';
    await cluster.must('PUT', crdRoute(pr), crd);
    expect(changesOf(releaseOf(await pr.run())).filter(({ cause }) => cause === 'drift')).not.toEqual([]);

    const edit = await scenario({ helm, base: withCrd, head: { [CRD_TEMPLATE]: crdFile(schemaWith(larger)) } });
    const job = await edit.run();
    expect(writesOf(releaseOf(job))).toEqual([`update CustomResourceDefinition/gadgets.${edit.ns}.example.test`]);
    expect(job.comment).toContain('colour');
  });

  test("a custom resource is judged by the cluster's CRD, not by the newer one in the deployed crds/", async () => {
    const base = { ...web, [CRD_FILE]: crdFile(schemaWith(larger)) };
    const pr = await scenario({
      helm,
      base,
      deployed: { [CRD_FILE]: crdFile(schemaWith(small)) },
      head: newTag,
    });
    const route = `/openapi/v3/apis/${pr.ns}.example.test/v1`;
    await waitUntil('the CRD', async () => (await cluster.request('GET', route)).status === 200);
    expect((await pr.upgrade()).code).toBe(0);
    await pr.push({ [template('gadget')]: gadget({ colour: 'red' }) });

    const job = await pr.run();
    const fails = (await pr.upgrade()).code !== 0;
    expect(job.comment.includes('will fail'), rulesOf(job).join()).toBe(fails);
    expect(fails).toBe(helm === 4);
  });

  const found = '(dig "data" "a" "" (lookup "v1" "ConfigMap" .Release.Namespace "outside"))';

  test.each([
    [
      'passed on through the values',
      {
        'charts/web/templates/_keep.tpl': '{{ define "keep" }}{{ $_ := set .root.Values "found" .value }}{{ end }}',
        [template('zz')]: `{{ include "keep" (dict "root" $ "value" ${found}) }}`,
      },
      '{{ .Values.found }}',
    ],
    [
      'in a helper file that is included by its path',
      { 'charts/web/templates/_part.tpl': `{{ ${found} }}` },
      'x{{ include (print $.Template.BasePath "/_part.tpl") . }}',
    ],
    ['in a Markdown file', { 'charts/web/help.md': `{{ ${found} }}` }, 'x{{ tpl (.Files.Get "help.md") . }}'],
    [
      'between delimiters of its own',
      { 'charts/web/app.conf': `[[ ${found} ]]` },
      'x{{ tpl (.Files.Get "app.conf" | replace "[[" "{{" | replace "]]" "}}") . }}',
    ],
    [
      'left in the values by a merge of two maps',
      {
        'charts/web/values.yaml': `${web['charts/web/values.yaml']}conf: {db: {user: web}}\n`,
        [template('zz')]: `{{ $_ := mergeOverwrite (dict) .Values.conf (dict "db" (dict "found" ${found})) }}`,
      },
      '{{ .Values.conf.db.found }}',
    ],
  ])('a lookup stays hidden when it is %s', async (_, files, a) => {
    const pr = await scenario({
      helm,
      base: { ...web, ...files },
      head: { [template('shown')]: configMap('shown', { a }) },
    });
    const outside = object('v1', 'ConfigMap', 'outside', { data: { a: 'quiet-harbour-lamp' } });
    await cluster.must('POST', `/api/v1/namespaces/${pr.ns}/configmaps`, parse(outside));
    const job = await pr.run();
    expect(writesOf(releaseOf(job))).toEqual(['create ConfigMap/shown']);
    expect(job.comment).toContain('(hidden)');
    expect(job.published).not.toContain('quiet-harbour-lamp');
    expect((await pr.upgrade()).code).toBe(0);
    expect((await pr.helm('get', 'manifest', 'web')).out).toContain('quiet-harbour-lamp');
  });

  const withChecksum = (secret) => ({
    ...web,
    [template('secret')]: object('v1', 'Secret', 'db', { stringData: { password: 'TEXT' } }).replace('TEXT', secret),
    [template('deployment')]: deployment().replace(
      '      labels:',
      '      annotations:\n        sum: {{ include (print $.Template.BasePath "/secret.yaml") . | sha256sum }}\n$&',
    ),
  });
  const liveChecksum = async ({ ns }) =>
    (await cluster.must('GET', `/apis/apps/v1/namespaces/${ns}/deployments/web`)).spec.template.metadata.annotations
      .sum;

  test('a checksum of looked-up text takes no more renders while it stays, and is never shown', async () => {
    const base = withChecksum('x{{ dig "data" "a" "" (lookup "v1" "ConfigMap" .Release.Namespace "outside") }}');
    const pr = await scenario({ helm, base, head: newTag });
    const outside = object('v1', 'ConfigMap', 'outside', { data: { a: 'quiet-harbour-lamp' } });
    await cluster.must('POST', `/api/v1/namespaces/${pr.ns}/configmaps`, parse(outside));
    const changed = await pr.run({ 'context-lines': '100' });
    expect(changesOf(releaseOf(changed)).find(({ path }) => path.endsWith('.sum'))).toMatchObject({
      cause: 'undeployed',
    });

    expect((await pr.helm('upgrade', 'web', 'charts/web')).code).toBe(0);
    const settled = await pr.run({ 'context-lines': '100' }, debug);
    expect(writesOf(releaseOf(settled))).toEqual(['update Deployment/web']);
    expect(rendersIn(settled)).toBe(2);
    expect(settled.comment).toContain('sum: (hidden)');
    expect(changed.published + settled.published).not.toContain(await liveChecksum(pr));
  });

  test('an object that only a generator reaches takes no render with stand-ins', async () => {
    const base = {
      ...web,
      [template('other')]: configMap('other', { a: `x{{ ${found} }}` }),
      [template('id')]: configMap('id', {}),
    };
    const pr = await scenario({ helm, base, head: { [template('id')]: configMap('id', { a: 'x{{ uuidv4 }}' }) } });
    const outside = object('v1', 'ConfigMap', 'outside', { data: { a: 'quiet-harbour-lamp' } });
    await cluster.must('POST', `/api/v1/namespaces/${pr.ns}/configmaps`, parse(outside));
    expect((await pr.helm('upgrade', 'web', 'charts/web')).code).toBe(0);
    const job = await pr.run({}, debug);
    expect(rendersIn(job)).toBe(2);
    expect(job.comment).toContain('(generated)');
    expect(job.published).not.toContain('quiet-harbour-lamp');
  });

  test('a checksum of generated text is generated', async () => {
    const pr = await scenario({ helm, base: withChecksum('x{{ randAlphaNum 20 }}'), head: newTag });
    const changes = changesOf(releaseOf(await pr.run()));
    expect(changes.find(({ path }) => path.endsWith('.sum'))).toMatchObject({ cause: 'generated' });
  });

  test('what a new capability changes is not blamed on the pull request, and costs a render only then', async () => {
    const has = configMap('has', { gadgets: 'HAS' }).replace(
      'HAS',
      '{{ .Capabilities.APIVersions.Has "$NS.example.test/v1" | quote }}',
    );
    const pr = await scenario({ helm, base: { ...web, [template('has')]: has }, head: newTag });
    expect(rendersIn(await pr.run({}, debug))).toBe(1);

    await cluster.must('POST', '/apis/apiextensions.k8s.io/v1/customresourcedefinitions', crd(`${pr.ns}.example.test`));
    const route = `/openapi/v3/apis/${pr.ns}.example.test/v1`;
    await waitUntil('the CRD', async () => (await cluster.request('GET', route)).status === 200);
    expect(
      changesOf(releaseOf(await pr.run()))
        .map(({ after, cause }) => `${after} ${cause}`)
        .sort(),
    ).toEqual(['shop/web:1.1.0 pr', 'true undeployed']);
  });

  test('a chart with a lookup gets the capabilities that it asks for, and may render a kind that it never names', async () => {
    const questions = [
      'batch/v1',
      'policy/v1/PodDisruptionBudget',
      'apps/v1/Scale',
      'policy/v1beta1',
      'batch/v1/Gadget',
    ];
    const answers = questions.map((question) => `{{ .Capabilities.APIVersions.Has "${question}" }}`).join('-');
    const head = {
      [template('answers')]: configMap('answers', {
        a: `x${answers}{{ len (lookup "v1" "ConfigMap" "default" "none") }}`,
      }),
      [template('quota')]: object('v1', 'KIND', 'main').replace('KIND', '{{ print "Limit" "Range" }}'),
    };
    const pr = await scenario({ helm, head });
    const job = await pr.run({}, debug);
    expect(writesOf(releaseOf(job))).toEqual(['create ConfigMap/answers', 'create LimitRange/main']);
    expect(rendersIn(job)).toBe(1);
    expect((await pr.upgrade()).code).toBe(0);
    const { data } = await cluster.must('GET', `/api/v1/namespaces/${pr.ns}/configmaps/answers`);
    expect(job.comment).toContain(data.a);
  });

  test.each([
    ["through its parent's helper", 'charts/web/charts/part/templates/sizes.yaml', '.'],
    ['from its parent', template('sizes'), '.Subcharts.part'],
  ])("a subchart's crds/ can be read %s", async (_, file, root) => {
    const base = {
      ...web,
      'charts/web/templates/_size.tpl': '{{ define "size" }}{{ range $_, $f := .Files }}{{ len $f }}{{ end }}{{ end }}',
      'charts/web/charts/part/Chart.yaml': chartFile('part'),
      'charts/web/charts/part/crds/gadgets.yaml': crdFile(),
    };
    const pr = await scenario({
      helm,
      base,
      head: { [file]: configMap('sizes', { a: `x{{ include "size" ${root} }}` }) },
    });
    const job = await pr.run();
    expect((await pr.upgrade()).code).toBe(0);
    const { data } = await cluster.must('GET', `/api/v1/namespaces/${pr.ns}/configmaps/sizes`);
    expect(data.a).toMatch(/^x\d+$/);
    expect(job.comment).toContain(data.a);
  });
});
