import { createHash } from 'node:crypto';
import fs from 'node:fs';
import path from 'node:path';
import * as fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { Tree } from '../../src/adapters/git/tree.ts';
import { listChartFiles } from '../../src/adapters/helm/chart-files.ts';
import { chartFile, configMap, crd, newTag, template, web } from '../support/charts.mjs';
import { cli, cluster, helms, newPlace, rulesOf, scenario } from '../support/lab.mjs';
import { succeed, writeTree } from '../support/system.mjs';

const CHART = 'charts/web/Chart.yaml';
const names = [
  'a.txt',
  'b.bak',
  '.dot',
  'd/a.txt',
  'd/e/b.bak',
  'e/d',
  'templates/.h',
  'templates/d/.h',
  '(a)',
  '{a,b}',
  '!',
  'a+',
  'ü',
];
const files = {
  ...Object.fromEntries(names.map((name) => [name, ''])),
  link: { link: 'd' },
  'Chart.yaml': chartFile('a'),
};
const piece = fc.constantFrom(
  ...['a', 'd', 'e', '.txt', '.bak', '*', '*', '?', '/', '/', '.', 'link', 'templates', 'ü', '+'],
  ...['[ab]', '[^a]', '[!a]', '[a-d]', '(a)', '{a,b}', '\\!', '[', '#'],
);
const rule = fc.tuple(
  fc.constantFrom('', '', '', '', '', '', '', '!'),
  fc.array(piece, { minLength: 1, maxLength: 3 }),
);
const ignoreFile = fc
  .array(
    rule.map(([sign, pieces]) => sign + pieces.join('')),
    { maxLength: 3 },
  )
  .map((lines) => lines.join('\r\n'));

/** Text that does not compress. */
const noise = (lines) =>
  Array.from({ length: lines }, (_, i) => createHash('sha512').update(`${i}`).digest('base64')).join('\n');

describe.concurrent.each(helms)('Helm %i', (helm) => {
  test('a chart has the files that `helm package` finds, under random .helmignore rules', async () => {
    const { folder } = await newPlace();
    const numRuns = Number(process.env.LOADER_CASES ?? 40);
    for (const rules of ['**/*.bak', ...(await fc.sample(ignoreFile, { seed: helm, numRuns, unbiased: true }))]) {
      writeTree(path.join(folder, 'a'), { ...files, '.helmignore': rules });
      const { code } = await cluster.helm(helm, ['package', 'a'], { cwd: folder });
      const listing =
        code === 0 && (await succeed('tar', ['--quoting-style=literal', '-tf', 'a-1.0.0.tgz'], { cwd: folder }));
      const real = listing ? listing.split('\n').map((name) => name.slice(2)) : [];
      const ours = [...(await listChartFiles(new Tree(folder), 'a').catch(() => new Map())).keys()];
      expect(ours.includes('Chart.yaml') ? ours.sort() : [], rules).toEqual(real.sort());
    }
  });

  test('templates see .helmignore among the files', async () => {
    const head = {
      'charts/web/.helmignore': '# seen\n',
      [template('a')]: configMap('a', { a: 'x {{ .Files.Get ".helmignore" | len }}' }),
    };
    expect((await (await scenario({ helm, head })).run()).comment).toContain('a: x 7');
  });

  test('a removed API version in crds/ fails an install, and not an upgrade', async () => {
    const head = {
      ...newTag,
      'charts/web/crds/a.yaml': JSON.stringify({ ...crd('old.test'), apiVersion: 'apiextensions.k8s.io/v1beta1' }),
    };
    for (const deployed of [false, {}]) {
      const pr = await scenario({ helm, head, deployed });
      expect([rulesOf(await pr.run()).includes('removed-api'), (await pr.upgrade()).code]).toEqual(
        deployed ? [false, 0] : [true, 1],
      );
    }
  });

  test('upgrade takes dependencies as they are in charts/', async () => {
    const pr = await scenario({ helm });
    const library = (value) => ({
      'charts/lib/Chart.yaml': chartFile('lib'),
      'charts/lib/templates/a.yaml': configMap('lib', { a: value }),
    });
    const dependencies = [{ name: 'lib', version: '1.0.0', repository: 'file://../lib' }];
    writeTree(pr.running, { [CHART]: chartFile(pr.ns, { dependencies }), ...library('packed') });
    const upgrade = (...flags) =>
      cli(['upgrade', 'web', 'charts/web', '-n', pr.ns, ...flags], { helm, cwd: pr.running });
    expect(await upgrade()).toMatchObject({ code: 1, out: expect.stringContaining('missing in charts/') });
    expect((await upgrade('--dependency-update')).out).toContain('a: packed');
    await pr.helm('dependency', 'update', 'charts/web');
    writeTree(pr.running, library('edited'));
    expect((await upgrade()).out).toContain('a: packed');
  });

  // The limit lies between these two, which differ by 3%.
  test.for([9250, 9500])('a chart with %i lines of noise fits its record only if it really does', async (lines) => {
    const pr = await scenario({ helm, head: { ...newTag, 'charts/web/dump.txt': noise(lines) } });
    const job = await pr.run();
    const real = await pr.upgrade();
    expect([real.code, rulesOf(job)]).toEqual(lines > 9400 ? [1, ['release-too-large']] : [0, []]);
    expect(job.comment.includes('dump.txt')).toBe(lines > 9400);
  });

  test('an edit that only a checksum shows is a change, also where the chart generates a password', async () => {
    const secret = `{{- $old := lookup "v1" "Secret" .Release.Namespace "db" }}
apiVersion: v1
kind: Secret
metadata: {name: db}
data: {a: {{ dig "data" "a" (randAlphaNum 20 | b64enc) $old }} }`;
    const sum = '{{ print (include (print $.Template.BasePath "/secret.yaml") .) (.Files.Get "a.txt") | sha256sum }}';
    const base = {
      ...web,
      [template('secret')]: secret,
      'charts/web/a.txt': 'one',
      [template('sum')]: configMap('sum', {}, { annotations: { sum: 'SUM' } }).replace('SUM', sum),
    };
    const pr = await scenario({ helm, base });
    const upgrade = () =>
      cli(['upgrade', 'web', 'charts/web', '-n', pr.ns, '--detailed-exitcode'], { helm, cwd: pr.running });
    expect((await upgrade()).code).toBe(0);
    fs.writeFileSync(path.join(pr.running, 'charts/web/a.txt'), 'two');
    expect((await upgrade()).code).toBe(2);
  });
});
