import { inspect, isDeepStrictEqual } from 'node:util';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { chartFile, crd } from '../support/charts.mjs';
import { askHelmDiff, scoreHelmDiff, scores } from '../support/helm-diff.mjs';
import { cli, cluster, helms, newPlace, writesOf } from '../support/lab.mjs';
import { assign, build, GROUP, gadgetSchema, kinds, sampleCases } from '../support/oracle-cases.mjs';
import { waitUntil, writeTree } from '../support/system.mjs';

/*
 * The judge of the product's promise. Each case installs a random chart, drifts it, edits it, asks for the plan with
 * get and list rights, runs the real upgrade, and compares verdict, objects and field values.
 */

const CASES = Number(process.env.ORACLE_CASES ?? 20);
const SEED = Number(process.env.ORACLE_SEED ?? 1);
/** This upgrade does not wait for its pods. rollout.test.mjs judges these rules. */
const POD_RULES = ['missing-reference', 'pod-rejected'];

const cases = { 3: await sampleCases(3, SEED, CASES), 4: await sampleCases(4, SEED + 1, CASES) };

const collection = (ns, kind) =>
  `/${kinds[kind][0] === 'v1' ? 'api' : 'apis'}/${kinds[kind][0]}/namespaces/${ns}/${kinds[kind][1]}`;

async function snapshot(ns, objects) {
  const read = async ({ kind }) => {
    const { status, body } = await cluster.request('GET', `${collection(ns, kind)}/a`);
    if (status !== 200 || body.metadata.deletionTimestamp) return [kind, undefined];
    const { labels, annotations, finalizers } = body.metadata;
    return [
      kind,
      JSON.parse(JSON.stringify({ ...body, status: undefined, metadata: { labels, annotations, finalizers } })),
    ];
  };
  return Object.fromEntries(await Promise.all(objects.map(read)));
}

/** Reads a report's path, without any of the product's code. */
function valueAt(object, path) {
  let value = object;
  for (const [, quoted, field, name, index, key] of path.matchAll(/\["(.*?)"\]|\[(\w+)=(.*?)\]|\[(\d+)\]|([^.[]+)/g)) {
    value = field ? value?.find((item) => String(item[field]) === name) : value?.[quoted ?? index ?? key];
  }
  return value;
}

/** A plan leaves the server's defaults out of what it adds, and hides secrets. */
function agrees(planned, real) {
  const isNothing = (value) =>
    value === undefined || (typeof value === 'object' && Object.values(value ?? {}).every(isNothing));
  if (planned === '(hidden)') return real !== undefined;
  if (planned === undefined) return isNothing(real);
  if (Array.isArray(planned) && real?.length !== planned.length) return false;
  if (typeof planned !== 'object' || planned === null) return planned === real;
  return real !== undefined && Object.entries(planned).every(([key, value]) => agrees(value, real[key]));
}

/** The places where a value that existed was changed, as paths of map keys. */
function modifiedFields(before, after, path = '') {
  if (isDeepStrictEqual(before, after) || before === undefined || after === undefined) return [];
  if (typeof before !== 'object' || !before || !after || Array.isArray(before)) return [path];
  return Object.keys(before).flatMap((key) =>
    modifiedFields(before[key], after[key], key.includes('.') ? `${path}["${key}"]` : `${path}${path && '.'}${key}`),
  );
}

function checkFields({ changes }, before, after) {
  const applied = changes.filter((change) => !change.kept);
  // The server picks a node port at random when a Service first needs one.
  if (before.spec?.type === 'ClusterIP') for (const port of after.spec.ports) delete port.nodePort;
  for (const change of applied) {
    const [old, now] = [valueAt(before, change.path), valueAt(after, change.path)];
    const isReorder = typeof change.after?.[0] === 'string' && typeof now?.[0] === 'object';
    // Positions shift when an unnamed item comes or goes, so such an item is looked for in the whole list.
    const holds = (planned, object, real) =>
      agrees(planned, real) ||
      (/\[\d+\]/.test(change.path) &&
        (planned === undefined ||
          JSON.stringify(object).includes(JSON.stringify(Object.values({ ...planned })[0] ?? planned))));
    if (isReorder) expect(now).not.toEqual(old);
    else
      expect(
        holds(change.before, before, old) && holds(change.after, after, now),
        inspect({ change, old, now }, { depth: 9 }),
      ).toBe(true);
  }
  for (const field of modifiedFields(before, after).filter((path) => !path.endsWith('.serviceAccount'))) {
    expect(
      applied.map(({ path }) => path).filter((path) => path.startsWith(field)),
      `${field} changed unannounced`,
    ).not.toEqual([]);
  }
}

async function drift(ns, { kind, drift: edits, fate, first }) {
  const route = `${collection(ns, kind)}/a`;
  if (fate === 'deleted by hand' && kind !== 'PersistentVolumeClaim')
    await cluster.request('DELETE', `${route}?propagationPolicy=Background`);
  if (fate === 'created by hand') await cluster.request('POST', collection(ns, kind), build(kind, first));
  for (const [field, value] of edits ?? []) {
    const { status, body } = await cluster.request('GET', route);
    if (status !== 200) return;
    assign(body, field, value);
    // An edit that the server refuses is no drift, and the case goes on without it.
    await cluster.request('PUT', route, body);
  }
}

beforeAll(async () => {
  await cluster.must('POST', '/apis/apiextensions.k8s.io/v1/customresourcedefinitions', crd(GROUP, gadgetSchema));
  await waitUntil('the CRD', async () => (await cluster.request('GET', `/openapi/v3/apis/${GROUP}/v1`)).status === 200);
});

afterAll(() => {
  if (process.env.HELM_DIFF) console.table(scores);
});

describe.each(helms)('the plan is what Helm %i does', (helm) => {
  test.concurrent.for(cases[helm].map((item, i) => [i, item]))(
    'case %i',
    async ([, { objects, flags }], { skip, onTestFailed }) => {
      const { ns, folder } = await newPlace();
      const writeChart = (included, choices) =>
        writeTree(folder, {
          'Chart.yaml': chartFile('oracle'),
          ...Object.fromEntries(
            objects.map((item) => [
              `templates/${item.kind}.yaml`,
              included(item) ? JSON.stringify(build(item.kind, choices(item))) : null,
            ]),
          ),
        });
      const deploy = (args) => cluster.helm(helm, ['upgrade', '--install', 'a', folder, '-n', ns, ...args]);

      writeChart(
        ({ fate }) => fate !== 'added' && fate !== 'created by hand',
        ({ first }) => first,
      );
      if ((await deploy(flags[0])).code !== 0) skip('the first version is not a valid chart');
      for (const item of objects) await drift(ns, item);
      writeChart(
        ({ fate }) => fate !== 'removed',
        ({ first, edit }) => ({ ...first, ...edit }),
      );

      const before = await snapshot(ns, objects);
      const planned = await cli(['upgrade', 'a', folder, '-n', ns, '-o', 'json', '--reveal', ...flags[1]], { helm });
      const theirs = await askHelmDiff(helm, ['a', folder, '-n', ns], flags[1]);
      const real = await deploy(flags[1]);
      const after = await snapshot(ns, objects);
      onTestFailed(() =>
        console.log(inspect({ helm, flags, objects, real: real.err }, { depth: 9, breakLength: 200, compact: 9 })),
      );

      const written = Object.keys(before).filter((kind) => !isDeepStrictEqual(before[kind], after[kind]));
      const writes = written.map((kind) => `${!before[kind] ? 'create' : after[kind] ? 'update' : 'delete'} ${kind}/a`);
      scoreHelmDiff(theirs, real.code === 0 ? writes : undefined);

      const [release] = JSON.parse(planned.out).releases;
      const errors = release.findings
        .filter(({ severity, rule }) => severity === 'error' && !POD_RULES.includes(rule))
        .map(({ message }) => message);
      expect(errors.length > 0, errors.join() || real.err).toBe(real.code !== 0);
      if (real.code !== 0) return;
      expect(
        writesOf(release).filter((line) => !line.startsWith('keep')),
        inspect(release.resources.map(({ diff }) => diff)),
      ).toEqual(writes.sort());
      for (const resource of release.resources.filter(({ action }) => action === 'update'))
        checkFields(resource, before[resource.kind], after[resource.kind]);
    },
  );
});
