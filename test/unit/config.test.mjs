import fs from 'node:fs';
import { expect, test } from 'vitest';
import { shiftClock } from '../../src/adapters/helm/template-code.ts';
import { traitsOf } from '../../src/adapters/helm/traits.ts';
import { decodeText } from '../../src/model/bytes.ts';
import { reportSchema } from '../../src/model/report-schema.ts';
import { renderMarkdown } from '../../src/render/markdown.ts';
import { loadConfig } from '../../src/sources/config/load.ts';

const load = (text) => loadConfig({ name: 'c.yaml', text });
const read = (file) => fs.readFileSync(new URL(file, import.meta.url), 'utf8');

test.for([
  ['relases: []', 'c.yaml:1: relases is not a known key.'],
  ['releases:\n  - name: a', 'c.yaml:2: releases[0].chart is missing.'],
  [
    'releases:\n  - name: a\n    chart: b\n    version: 1.10',
    'c.yaml:4: releases[0].version must be a string. Put it in quotes.',
  ],
  ['releases:\n  - {name: a, chart: b}\n  - {name: a, chart: c}', 'c.yaml:3: releases[1] lists the release "a" twice'],
  [
    'environments: {prod: }\nreleases: [{name: a, chart: b, environment: prdo}]',
    'names "prdo", which is not one of the environments: prod.',
  ],
  [
    'releases: [{name: a, chart: b, values: "{environment}.yaml"}]',
    'uses {environment}, and the release has no environment.',
  ],
  ['releases: [{name: a, chart: b, helm-args: [--kube-apiserver=x]}]', '--kube-apiserver makes no sense in a plan'],
  ['releases: [{name: --debug, chart: b}]', 'Helm allows up to 53'],
  ['rules: [{name: a, when: {action: remove}}]', 'rules[0].when.action is "remove", and must be one of create, update'],
  ['rules: [{name: drift, when: {}}]', 'is built in'],
  ['fail-on: [delte]', 'fail-on has "delte"'],
  ['ignore: [{}]', 'would ignore everything'],
  ['a: 1\n\tb: 2', 'c.yaml:2: not valid YAML'],
  ['defaults:\n  namespace:\u00a0a\n  chart: b', 'c.yaml:2: not valid YAML: a no-break space'],
  ['- a', 'the config must be a map.'],
])('%j is refused', async ([text, message]) => {
  await expect(load(text)).rejects.toThrow(message);
});

test('a config reads the same however it was saved', async () => {
  const text = '# настройки\nreleases:\n  - name: a\n    chart: ./charts/a/\n    values: env/größe.yaml\n';
  const saved = [Buffer.from(`\uFEFF${text.replaceAll('\n', '\r\n')}`), Buffer.from(`\uFEFF${text}`, 'utf16le')];
  const clean = await load(text);
  expect(clean.expanded).toMatchObject([{ chart: 'charts/a', values: ['env/größe.yaml'] }]);
  for (const bytes of saved) expect(await load(decodeText(bytes))).toEqual(clean);
});

test("the manual's example config is valid", async () => {
  const { expanded } = await load(/```yaml\n(.*?)```/s.exec(read('../../docs/config.md'))[1]);
  expect(expanded.map(({ environment, name }) => `${environment} ${name}`)).toEqual([
    'staging web',
    'prod web',
    'prod cache',
  ]);
});

test('a report of schema version 1 opens whole', () => {
  const stored = JSON.parse(read('../fixtures/report-v1.json'));
  expect(reportSchema.parse(stored)).toEqual(stored);
  expect(renderMarkdown(stored)).toContain('will fail to deploy');
});

const traits = (template, values = {}) =>
  traitsOf({ files: new Map([['templates/a.yaml', Buffer.from(template)]]), subcharts: [], raw: {} }, values);

test.for([
  [
    '# lookup now\n{{/* randAlpha */}}{{ .Values.lookup }}{{ .Values.keys }}{{ .Release.Name }}',
    { usesLookup: false, needsDryRun: false, random: false },
  ],
  ['{{ printf "}}" | lookup "v1" }}', { usesLookup: true }],
  ['{{ .Release.Revision }}', { needsDryRun: true }],
  ['{{ toYaml $.Release }}', { needsDryRun: true }],
  ['{{ toJson . | sha256sum }}', { needsDryRun: true }],
  ['{{ .Capabilities.APIVersions.Has $name }}', { needsDryRun: false, needsServer: true }],
  ['{{ .Capabilities.APIVersions.Has "a/v1" }}', { needsDryRun: false, apiQueries: ['a/v1'] }],
  ['{{ keys .Values.a | join "," }}', { random: true }],
])('%j has the traits %j', ([template, expected]) => {
  expect(traits(template)).toMatchObject(expected);
});

test('templates in values count, and the clock is shifted in code only', () => {
  expect(traits('', { a: '{{\nuuidv4 }}' }).random).toBe(true);
  expect(String(shiftClock(Buffer.from('now é {{ print "now" now.Unix .now }}')))).toBe(
    'now é {{ print "now" (dateModify `9541h7m7s` now).Unix .now }}',
  );
});
