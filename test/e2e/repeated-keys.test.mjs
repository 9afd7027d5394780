import * as fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { normalize } from '../../src/model/objects/normalize.ts';
import { withOwnership } from '../../src/model/objects/release-marks.ts';
import { Schema } from '../../src/model/objects/schema.ts';
import { predict } from '../../src/plan/apply/predict.ts';
import { checkValues } from '../../src/plan/validate.ts';
import { chartFile, deployment, object, template, web } from '../support/charts.mjs';
import { changesOf, cluster, helms, newPlace, rulesOf, scenario } from '../support/lab.mjs';
import { writeTree } from '../support/system.mjs';

/* Random lists that repeat a merge key, merged by us and by a real client-side upgrade. */

const CASES = Number(process.env.MERGE_CASES ?? 40);
const SEED = Number(process.env.MERGE_SEED ?? 1);

const variable = (names) =>
  fc.record({ name: fc.nat(names).map((n) => `V${n}`), value: fc.constantFrom('a', 'b', 'c') });
const port = fc
  .record({
    port: fc.integer({ min: 1, max: 4 }),
    protocol: fc.constantFrom('TCP', 'UDP'),
    targetPort: fc.integer({ min: 8, max: 9 }),
  })
  .map((item) => ({ name: `${item.protocol.toLowerCase()}${item.port}`, ...item }));

/** A list, and two edits of it: one in the cluster and one in the chart. */
function versions(item, minLength, maxLength, distinct = (list) => list) {
  const edit = fc.array(fc.tuple(fc.nat(), fc.nat(1), fc.array(item, { maxLength: 1 })), { maxLength: 3 });
  const edited = (list, edits) =>
    distinct(
      edits.reduce((all, [at, removed, added]) => all.toSpliced(at % (all.length + 1), removed, ...added), list),
    );
  return fc
    .tuple(fc.array(item, { minLength, maxLength, size: 'max' }).map(distinct), edit, edit)
    .map(([stored, drift, change]) => ({ stored, live: edited(stored, drift), head: edited(stored, change) }))
    .filter(({ live, head }) => live.length && head.length);
}

const byName = (ports) => [...new Map(ports.map((item) => [item.name, item])).values()];
const pod = (env) => ({ metadata: { labels: { a: 'b' } }, spec: { containers: [{ name: 'a', image: 'a:1', env }] } });
const kinds = {
  Deployment: {
    route: 'apis/apps/v1',
    type: 'io.k8s.api.apps.v1.Deployment',
    // Go sorts lists of over 12 and over 50 items in other ways.
    lists: fc.oneof(versions(variable(4), 1, 8), versions(variable(40), 13, 30), versions(variable(200), 50, 90)),
    build: (env) => ({ apiVersion: 'apps/v1', spec: { selector: { matchLabels: { a: 'b' } }, template: pod(env) } }),
    listOf: ({ spec }) => spec.template.spec.containers[0].env,
  },
  Service: {
    route: 'api/v1',
    type: 'io.k8s.api.core.v1.Service',
    lists: versions(port, 1, 6, byName),
    build: (ports) => ({ apiVersion: 'v1', spec: { clusterIP: 'None', selector: { a: 'b' }, ports } }),
    listOf: ({ spec }) => spec.ports,
  },
};

describe.concurrent.each(helms)('Helm %i', (helm) => {
  const clientSide = helm === 4 ? ['--server-side=false'] : [];

  test.for(Object.keys(kinds))('the merge of a %s is the real one', async (kind) => {
    const { route, type, lists, build, listOf } = kinds[kind];
    const { ns, folder } = await newPlace();
    const cases = await fc.sample(lists, { seed: SEED + helm, numRuns: CASES, unbiased: true });
    const body = (i, side) => ({ kind, metadata: { name: `case${i}` }, ...build(cases[i][side]) });
    const deploy = (side) => {
      const manifest = cases.map((_, i) => JSON.stringify(body(i, side))).join('\n---\n');
      writeTree(folder, { 'Chart.yaml': chartFile('a'), 'templates/a.yaml': manifest });
      return cluster.helm(helm, ['upgrade', '--install', 'a', folder, '-n', ns, ...clientSide]);
    };
    const routeOf = (i) => `/${route}/namespaces/${ns}/${kind.toLowerCase()}s/case${i}`;
    expect(await deploy('stored')).toMatchObject({ code: 0 });
    const lives = await Promise.all(
      cases.map((_, i) => cluster.must('PATCH', routeOf(i), { spec: body(i, 'live').spec })),
    );
    const { err } = await deploy('head');

    const { components } = await cluster.must('GET', `/openapi/v3/${route}`);
    const form = { schema: new Schema({ $ref: type }, components.schemas, true), hasStatus: true };
    const upgrade = { name: 'a', namespace: ns, operation: 'upgrade', method: 'client-side' };
    let failures = 0;
    for (const [i, live] of lives.entries()) {
      const target = withOwnership(body(i, 'head'), upgrade);
      const { next, failure } = predict({ doc: target, live, stored: body(i, 'stored'), target, form }, upgrade);
      const fails = failure !== undefined || checkValues(next, form.schema).length > 0;
      const real = normalize(await cluster.must('GET', routeOf(i)), form);
      expect(listOf(fails ? normalize(live, form) : next), JSON.stringify(cases[i])).toEqual(listOf(real));
      failures += Number(fails);
    }
    // Helm goes on after an object that fails, and names only some of them.
    expect(failures).toBe(
      err.slice(err.search(/^Error: /m)).match(/cannot patch "|failed to create patch/g)?.length ?? 0,
    );
  });

  test('the plan shows what Helm does to a namesake, and warns', async () => {
    const [tcp, udp] = ['TCP', 'UDP'].map((protocol) => ({ name: protocol.toLowerCase(), port: 53, protocol }));
    const service = (...ports) => ({
      [template('service')]: object('v1', 'Service', 'web', {
        spec: { ports: [{ name: 'http', port: 80 }, ...ports] },
      }),
    });
    const job = await (
      await scenario({ helm, base: { ...web, ...service(tcp, udp) }, head: service(tcp), install: clientSide })
    ).run();
    expect(changesOf(job.release).map(({ path, after, cause }) => [path, after, cause])).toEqual([
      ['spec.ports[name=tcp]', undefined, 'pr'],
      ['spec.ports[name=udp]', undefined, 'pr'],
    ]);
    expect(job.findings).toContainEqual(
      expect.objectContaining({ rule: 'duplicate', cause: 'pr', path: 'spec.ports' }),
    );
  });

  test.for([
    ['an edit inside an unknown field', { typo: { a: 1 } }, { typo: { a: 2 } }],
    ['an item without its merge key', { env: [{ name: 'A' }] }, { env: [{ value: 'x' }] }],
  ])('%s fails the patch', async ([, before, after]) => {
    const files = (container) => ({ [template('deployment')]: deployment(container) });
    const pr = await scenario({ helm, base: { ...web, ...files(before) }, head: files(after), install: clientSide });
    expect(rulesOf(await pr.run())).toContain('server-rejected');
    expect((await pr.upgrade()).code).toBe(1);
  });

  test('a node port that the server picked is no drift', async () => {
    const service = (type) => ({
      [template('service')]: object('v1', 'Service', 'web', { spec: { type, ports: [{ port: 80 }] } }),
    });
    const job = await (
      await scenario({ helm, base: { ...web, ...service('LoadBalancer') }, head: service('ClusterIP') })
    ).run({ 'fail-on': 'drift' });
    expect([job.code, ...new Set(changesOf(job.release).map(({ cause }) => cause))]).toEqual([0, 'pr']);
  });
});
