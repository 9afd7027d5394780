import fs from 'node:fs';
import path from 'node:path';
import { beforeAll, expect, test } from 'vitest';
import { chartFile, configMap, crdFile, gadget } from '../support/charts.mjs';
import { rulesOf, scenario } from '../support/lab.mjs';

const names = ['a', 'b', 'c', 'd', 'e'];
const inputs = { 'fail-on': 'missing-crd' };
let pr;

beforeAll(async () => {
  const files = (value) =>
    names.flatMap((name) => [
      [`${name}/Chart.yaml`, chartFile(name)],
      [`${name}/templates/a.yaml`, configMap(name, { value })],
    ]);
  const releases = names.map((name, i) => ({ name, chart: name, namespace: '$NS', environment: i < 3 ? 'eu' : 'us' }));
  const head = {
    ...Object.fromEntries(files('2')),
    'a/crds/a.yaml': crdFile(),
    'b/templates/g.yaml': gadget({}),
    'd/templates/g.yaml': gadget({}).replace('main', 'other'),
  };
  pr = await scenario({ base: Object.fromEntries(files('1')), head, config: { releases }, deployed: false });
});

function merge(jobs) {
  const folder = fs.mkdtempSync(path.join(pr.folder, 'reports-'));
  for (const { outputs } of jobs)
    fs.copyFileSync(outputs['report-file'], path.join(folder, path.basename(outputs['report-file'])));
  return pr.run({ ...inputs, 'merge-reports': `${folder}/*.json`, kubeconfig: 'auto' }, { helm: null });
}

test('shards split evenly, post nothing, and merge into the result of one job', async () => {
  const shards = await Promise.all([1, 2, 3].map((index) => pr.run({ ...inputs, shard: `${index}/3` })));
  expect(shards.map(({ report }) => report.releases.length)).toEqual([2, 2, 1]);
  expect(shards.flatMap(rulesOf)).toContain('missing-crd');
  expect(pr.github.comments).toEqual([]);

  const [merged, single] = [await merge(shards), await pr.run(inputs)];
  expect(merged.code).toBe(0);
  expect(merged.report).toEqual({
    ...single.report,
    plannedAt: shards.map(({ report }) => report.plannedAt).sort()[0],
  });
  const timeless = ({ markdown }) => markdown.replace(/[\d: -]+UTC/, '');
  expect(timeless(merged)).toBe(timeless(single));
  expect(await merge(shards.slice(1))).toMatchObject({
    code: 1,
    comment: expect.stringContaining('shard 1/3 is missing'),
  });
  expect(await merge([])).toMatchObject({ code: 1, outputs: { changed: 'true' } });
});

test('environments merge too, and a missing one or an old report fails the gate', async () => {
  const jobs = await Promise.all(['eu', 'us'].map((environment) => pr.run({ environment, shard: '1/1' })));
  expect(await merge(jobs)).toMatchObject({ code: 0, outputs: { creates: '8' } });
  expect(await merge(jobs.slice(1))).toMatchObject({ code: 1, comment: expect.stringContaining('environment `eu`') });
  await pr.push({ 'other.txt': 'x' });
  expect(await merge(jobs)).toMatchObject({ code: 1, comment: expect.stringContaining('is from commit') });
});
