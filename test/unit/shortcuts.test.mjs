import * as fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { stringify } from 'yaml';
import { chartFromFiles } from '../../src/adapters/helm/chart.ts';
import { variationOf } from '../../src/adapters/helm/steady.ts';
import { traitsOf } from '../../src/adapters/helm/traits.ts';
import { parseAroundBlocks } from '../../src/model/data/literal-blocks.ts';
import { parseYaml } from '../../src/model/data/yaml.ts';
import { parseManifest } from '../../src/model/objects/manifest.ts';
import { cutSchemas, restoreSchemas } from '../../src/model/objects/schema-text.ts';
import { chartFile, crd } from '../support/charts.mjs';

describe('a template is steady only if nothing that varies can reach it', () => {
  const helpers = `{{ define "name" }}web{{ end }}
{{ define "password" }}{{ (lookup "v1" "Secret" "a" "b").data.p }}{{ end }}
{{ define "url" }}db://{{ include "password" . }}{{ end }}`;
  async function variation(text, files = {}, values = {}) {
    const all = {
      'Chart.yaml': chartFile('web'),
      'templates/_helpers.tpl': helpers,
      'templates/secret.yaml': '{{ randAlphaNum 9 }}',
      'templates/it.yaml': text,
      ...files,
    };
    const chart = await chartFromFiles(new Map(Object.entries(all).map(([name, t]) => [name, Buffer.from(t)])), 'web');
    return variationOf(chart, traitsOf(chart, values).codeInData, 'web/templates/it.yaml');
  }

  test.each([
    'plain',
    '{{ include "name" . }}',
    '{{ tpl .Values.text . }}',
    '{{ .Values.lookup }}',
    '{{ keys . | join "," | fail }}',
  ])('steady: %s', async (text) => expect(await variation(text)).toBe('none'));

  test.each([
    '{{ $d := include "name" . | fromYaml }}{{ $_ := set $d "p" (uuidv4) }}',
    '{{ $d := dict }}{{ $d = include "url" . | fromYaml | merge $d }}',
    '{{ merge (deepCopy .Values.a) (dict "p" (uuidv4)) }}',
    '{{ include "url" (merge (dict "item" .Values.a) $) }}',
    '{{ $a := .Values.a | default dict }}{{ mergeOverwrite (dict) $a .Values.b }}{{ uuidv4 }}',
    '{{ define "unused" }}{{ $_ := set .Values "p" (uuidv4) }}{{ end }}',
  ])('steady, beside a write that nothing else can see: %s', async (other) =>
    expect(await variation('{{ .Values.p }}', { 'templates/z.yaml': other })).toBe('none'),
  );

  test('steady: examples in files that no template reads', async () => {
    const files = { 'README.md': '{{ now }}', 'hack/a.py': '{{ now }}', 'conf/a': '{{ .Values.a }}' };
    expect(await variation('{{ tpl (.Files.Get "conf/a") . }}', files)).toBe('none');
  });

  test('steady: an example in a comment of the values, and sorted keys', async () => {
    const values = { 'values.yaml': '# {{ now }}\ntext: plain\n' };
    expect(await variation('{{ tpl .Values.text . }}{{ keys .Values | sortAlpha }}', values)).toBe('none');
  });

  test.each([
    ['{{ keys .Values }}'],
    ['{{ tpl .Values.text . }}', { 'values.yaml': 'text: |\n  # {{ now }}\n' }],
    ['{{ uuidv4 }}'],
    ['{{ now }}'],
    ['{{ template "password" . }}'],
    ['{{ include "url" . }}'],
    ['{{ include `url` . }}'],
    ['{{ include .Values.helper . }}'],
    ['{{ include (printf "%s" "url") . }}'],
    ['{{ include (print $.Template.BasePath "/secret.yaml") . }}'],
    ['{{ include (print $.Template.BasePath "/_part.tpl") . }}', { 'templates/_part.tpl': '{{ uuidv4 }}' }],
    [
      '{{ include "web/templates/_part.tpl" . }}',
      { 'templates/_part.tpl': '{{ define "a" }}{{ if . }}{{ "}}if" }}{{ end }}{{ end }}{{ include "url" . }}' },
    ],
    ['{{ include "raw" . }}', { 'templates/_raw.tpl': '{{ define `raw` }}{{ uuidv4 }}{{ end }}' }],
    ['{{ tpl "{{ include .Values.helper . }}" . }}'],
    ...[
      '{{ block "b" . }}{{ end }}{{ uuidv4 }}',
      '{{ block "b" . }}{{ uuidv4 }}{{ end }}',
      '{{ if eq .Values.block "x" }}{{ else if .a }}{{ else with .b }}{{ end }}{{ uuidv4 }}',
      '{{ print "please define " .a }}{{ uuidv4 }}',
      '{{- range .a -}}{{- /* {{ end }} */ -}}{{ "}}end" }}{{- end -}}{{ .end }}{{ uuidv4 }}',
    ].map((body) => ['{{ include "a" . }}', { 'templates/_a.tpl': `{{ define "a" }}${body}{{ end }}` }]),
    ['{{ include "url" . | sha256sum | trunc 8 }}'],
    ['{{ $sum := print "}}" (include "url" .) | sha256sum }}{{ $sum | upper }}'],
    ['{{ $sum := include "url" . | sha256sum }}{{ $sum | upper }}'],
    ['{{ with include "url" . | sha256sum }}{{ . | upper }}{{ end }}'],
    ['{{ include "url" . | sha256sum }}{{ include "url" . }}'],
    ['{{ define "sum" }}{{ include "url" . | sha256sum }}{{ end }}{{ include "sum" . | upper }}'],
    ['{{ include "sum" . | upper }}', { 'templates/_sum.tpl': '{{ define "sum" }}{{ uuidv4 | sha256sum }}{{ end }}' }],
    ['{{ tpl "{{ include \\"url\\" . }}" . }}'],
    ['{{ tpl .Values.text . }}', { 'values.yaml': 'text: \'{{ include "url" . }}\'' }],
    ['{{ tpl .Values.text . }}', {}, { text: '{{ include "url" . }}' }],
    ['{{ tpl (.Files.Get "a.conf") . }}', { 'a.conf': '{{ randAlpha 3 }}' }],
    ['{{ .Values.p }}', { 'templates/z.yaml': '{{ $_ := set .Values "p" (include "password" .) }}' }],
    ['{{ .Values.p }}', { 'templates/z.yaml': '{{ $v := .Values }}{{ $_ := set $v "p" (randAlpha 3) }}' }],
    ['{{ .Values.p }}', { 'templates/z.yaml': '{{ $_ := dict "p" (randAlpha 3) | merge .Values }}' }],
    [
      '{{ .Values.p }}',
      {
        'templates/_keep.tpl': '{{ define "keep" }}{{ $_ := set .root.Values "p" .value }}{{ end }}',
        'templates/z.yaml': '{{ include "keep" (dict "root" $ "value" (randAlpha 3)) }}',
      },
    ],
  ])('varies: %s %j', async (text, files, values) => expect(await variation(text, files, values)).toBe('any'));

  test.each([
    '{{ include (print $.Template.BasePath "/secret.yaml") . | sha256sum }}',
    '{{- pick (include "url" . | fromYaml) "data" | toYaml | sha256sum | quote -}}{{ include "name" . }}',
  ])('only its checksums vary: %s', async (text) => expect(await variation(text)).toBe('digests'));

  test('a document in a raw string counts only with its own actions', async () => {
    const document = (text) => `{{ tpl \`${'now, look up the keys. '.repeat(100)}${text}\` . }}`;
    expect(await variation(document('{{ .Values.a }}'))).toBe('none');
    expect(await variation(document('{{ include "url" . }}'))).toBe('any');
  });
});

test('a CRD reads the same with its schema cut out and parsed later', async () => {
  const text = fc.oneof(fc.string(), fc.constantFrom('a\n\nb\n', '# c', '} {', "it's", 'x: &y', '{{ z }}', 'end\n\n'));
  const styles = fc.constantFrom({}, { collectionStyle: 'flow' }, { indentSeq: false }, { lineWidth: 20 });
  const check = (descriptions, style) => {
    const fields = ['long '.repeat(500), ...descriptions].map((description, i) => [`f${i}`, { description }]);
    const manifest = stringify(crd('example.test', { type: 'object', properties: Object.fromEntries(fields) }), style);
    const schemas = [];
    expect(restoreSchemas(cutSchemas(manifest, schemas), schemas)).toBe(manifest);
    const bodyOf = (isDeployed) => JSON.stringify(parseManifest(manifest, 'crd', undefined, isDeployed)[0].body);
    expect(bodyOf(true)).toBe(bodyOf(false));
  };
  await fc.assert(fc.property(fc.array(text), styles, check), { seed: 1, numRuns: 400 });
});

describe('a deployed manifest reads the same with its literal blocks cut out', () => {
  const long = 'word '.repeat(110);
  const documentOf = (body) => `apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\n${body}`;
  const read = (text, isDeployed) => parseManifest(text, 'a', undefined, isDeployed);
  const isQuick = (text) => parseAroundBlocks(text, (rest) => parseYaml(rest, 'a')) !== undefined;

  test.for([
    ['clipped', `data:\n  a: |\n    ${long}\n\n      b\n     \n  \n\n  c: d\n`, true],
    ['stripped, in a list', `data:\n- a: |-\n    ${long}\n    b: |\n      ${long}\n  c: d\n`, true],
    ['a header in a comment', `data: # was: |-\n  a: ${long}\n`, false],
    ['a header in a string', `data:\n  a: "b: |\n    ${long}"\n  c: "d"\n`, false],
    ['a header in a folded block', `data:\n  a: >\n    b: |\n      ${long}\n`, false],
    ['an empty block before a sibling', `data:\n  a: |\n  b: ${long}\n`, false],
    ['a repeated key', `data:\n  a: |\n    ${long}\n  a: b\n`, false],
  ])('%s', ([, body, quick]) => {
    expect(read(documentOf(body), true)).toEqual(read(documentOf(body), false));
    expect(isQuick(body)).toBe(quick);
  });

  test('lines in any order', async () => {
    const content = fc.constantFrom(
      long,
      `k: ${long}`,
      '',
      '\t',
      'é 🙂',
      '# c: |',
      '"',
      "q: '",
      '- e: |',
      'f: >',
      'g:',
    );
    const header = fc.constantFrom('a: |', 'b: |-', 'c: |+', 'd: |2', 'h: &x |', 'i: *x', 'j: | # k');
    const line = fc.tuple(fc.constantFrom(0, 1, 2, 2, 4, 4, 4, 5, 6), fc.oneof(content, content, header));
    let quick = 0;
    const check = (first, lines) => {
      const rest = lines.map(([indent, text]) => `${' '.repeat(indent)}${text}\n`).join('');
      const text = documentOf(`data:\n  ${first}\n    ${long}\n${rest}`);
      let expected;
      try {
        expected = read(text, false);
      } catch {
        fc.pre(false);
      }
      expect(read(text, true)).toEqual(expected);
      if (isQuick(text)) quick++;
    };
    await fc.assert(fc.property(header, fc.array(line, { maxLength: 6 }), check), { seed: 1, numRuns: 2000 });
    expect(quick).toBeGreaterThan(300);
  });
});
