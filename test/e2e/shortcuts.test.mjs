import { describe, expect, test } from 'vitest';
import { parse } from 'yaml';
import { configMap, crdFile, gadget, newTag, object, template, web } from '../support/charts.mjs';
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

  test('what one template looks up and passes on through the values stays hidden in another', async () => {
    const base = {
      ...web,
      'charts/web/templates/_keep.tpl': '{{ define "keep" }}{{ $_ := set .root.Values "found" .value }}{{ end }}',
      [template('zz')]:
        '{{ include "keep" (dict "root" $ "value" (dig "data" "a" "" (lookup "v1" "ConfigMap" .Release.Namespace "outside"))) }}',
    };
    const pr = await scenario({
      helm,
      base,
      head: { [template('shown')]: configMap('shown', { a: '{{ .Values.found }}' }) },
    });
    const outside = object('v1', 'ConfigMap', 'outside', { data: { a: 'quiet-harbour-lamp' } });
    await cluster.must('POST', `/api/v1/namespaces/${pr.ns}/configmaps`, parse(outside));
    const job = await pr.run();
    expect(writesOf(releaseOf(job))).toEqual(['create ConfigMap/shown']);
    expect(job.published).not.toContain('quiet-harbour-lamp');
    expect((await pr.upgrade()).code).toBe(0);
    expect((await pr.helm('get', 'manifest', 'web')).out).toContain('quiet-harbour-lamp');
  });
});
