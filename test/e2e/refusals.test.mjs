import fs from 'node:fs';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { checkRelease } from '../../src/checks/index.ts';
import { parseManifest, place } from '../../src/model/objects/manifest.ts';
import { liveKey } from '../../src/model/snapshot.ts';
import { planRelease } from '../../src/plan/plan.ts';
import { noFacts } from '../support/core.mjs';
import { cluster, newPlace } from '../support/lab.mjs';
import { mutationsOf } from '../support/mutations.mjs';

const CASES = Number(process.env.REFUSAL_CASES ?? 40);
const SEED = Number(process.env.REFUSAL_SEED ?? 1);
const source = fs.readFileSync(new URL('../support/valid-objects.yaml', import.meta.url), 'utf8');
const { objects } = parse(source, { merge: true, maxAliasCount: -1 });

/** The errors in the plan of a client-side install of one object, without any dry run. */
function errorsOf(object, served, schema, namespace) {
  const doc = place(parseManifest(JSON.stringify(object), 'a')[0], namespace, served.namespaced);
  const upgrade = { name: 'a', namespace, operation: 'install', method: 'client-side' };
  const sets = { stored: [], base: { objects: [], crds: [] }, head: { objects: [doc], crds: [] } };
  const kinds = { [`${doc.apiVersion}/${doc.kind}`]: { served, schema, hasStatus: true } };
  const observed = { upgrade, ...sets, live: { [liveKey(doc)]: 'absent' }, kinds };
  const plan = planRelease({ name: 'a', namespace, objects: observed, values: {}, encrypted: { head: [] } });
  return checkRelease(plan, noFacts).filter(({ rule }) => rule === 'server-rejected');
}

async function judgeKind([title, variants], namespace, seed) {
  const [apiVersion, kind, resource] = title.split(' ');
  const root = `${apiVersion.includes('/') ? '/apis' : '/api'}/${apiVersion}`;
  const served = { apiVersion, kind, resource, namespaced: !kind.startsWith('Cluster') };
  const definitions = (await cluster.must('GET', `/openapi/v3${root}`)).components.schemas;
  const type = Object.keys(definitions).find((name) => name.startsWith('io.k8s.api.') && name.endsWith(`.${kind}`));
  const route = `${root}${served.namespaced ? `/namespaces/${namespace}` : ''}/${resource}`;
  const metadata = { name: 'sample', labels: { app: 'web' }, annotations: { 'example.test/note': 'A note' } };
  const valid = variants.map((variant) => ({ metadata, ...variant }));
  const cases = [...valid.map((object) => ({ object, what: 'valid' })), ...(await mutationsOf(valid, CASES, seed))];

  const results = [];
  // Without a name, Helm sends nothing.
  for (const { object, what } of cases.filter(({ object }) => object.metadata?.name)) {
    const whole = { apiVersion, kind, ...object };
    // A Service's dry run passes a node port that is out of range.
    const isReal = kind === 'Service';
    const { status, body } = await cluster.request('POST', isReal ? route : `${route}?dryRun=All`, whole);
    if (isReal && status === 201) await cluster.must('DELETE', `${route}/${body.metadata.name}`);
    const [error] = errorsOf(whole, served, { type, definitions }, namespace);
    if (what === 'valid') expect(status, body.message).toBe(201);
    const note = `${kind}: ${what}: ${error?.message ?? body.message?.slice(-220)}`;
    results.push({ refused: status >= 400, foreseen: error !== undefined, note });
  }
  return results;
}

test('at least 95% of refusals are foreseen without a dry run, with no false alarm', async () => {
  const { ns } = await newPlace();
  const kinds = Object.entries(objects);
  expect(kinds).toHaveLength(20);
  const results = (await Promise.all(kinds.map((entry, i) => judgeKind(entry, ns, SEED * 100 + i)))).flat();
  const refused = results.filter((result) => result.refused);
  const missed = refused.filter((result) => !result.foreseen).map(({ note }) => note);
  if (process.env.REFUSAL_CASES) {
    console.log(`${missed.join('\n')}\n${results.length} objects, ${refused.length} refused, ${missed.length} missed`);
  }
  expect(results.filter((result) => result.foreseen && !result.refused).map(({ note }) => note)).toEqual([]);
  expect(refused.length).toBeGreaterThan(results.length / 4);
  expect(missed.length / refused.length, missed.join('\n')).toBeLessThan(0.05);
});
