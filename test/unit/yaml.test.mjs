import { expect, test } from 'vitest';
import { applySetFlags } from '../../src/adapters/helm/set-flags.ts';
import { parseJson, toJson } from '../../src/model/data/json.ts';
import { parseYaml } from '../../src/model/data/yaml.ts';
import { parseManifest } from '../../src/model/objects/manifest.ts';
import { canonicalQuantity } from '../../src/model/objects/quantity.ts';

test.for([
  ['[yes, on, Y, n, off, True]', [true, true, true, false, false, true]],
  ['[0755, 0o755, 0x1F, 0b11, 1_000, 1e3, 089, -0x10, .5]', [493, 493, 31, 3, 1000, 1000, 89, -16, 0.5]],
  ['[12:30:45, 2024-01-01, 1.2.3, "on", 0x, 1e999]', ['12:30:45', '2024-01-01', '1.2.3', 'on', '0x', '1e999']],
  ['[9007199254740993, ~, !!str 1, !custom a]', [9007199254740993n, null, '1', 'a']],
  ['{a: 1, a: 2}', { a: 2 }],
  ['{a: &x {b: 1}, c: {<<: *x, d: 2}}', { a: { b: 1 }, c: { b: 1, d: 2 } }],
  ['a:\n  b: "one\ntwo"', { a: { b: 'one two' } }],
])('%s reads as the cluster reads it', ([text, value]) => {
  expect(parseYaml(text, 'a.yaml', { onDuplicate() {} })).toEqual([value]);
});

test('an error names the line and does not quote it', () => {
  expect(() => parseYaml('a: 1\npassword: *hunter2\n', 'a.yaml')).toThrow(
    /^a.yaml:2: not valid YAML: unidentified alias\.$/,
  );
  expect(() => parseYaml('a: &a [*a]', 'a.yaml')).toThrow('aliases expand');
});

test('a manifest gives objects with their templates, without test hooks, and parses a text once', () => {
  const item = (name, more = '') => `{apiVersion: v1, kind: Pod, metadata: {name: ${name}${more}}}`;
  const text = `---\n# Source: c/a.yaml\n{apiVersion: v1, kind: List, items: [${item('a')}, ${item('b')}]}\n---\n# Source: c/b.yaml\n# empty\n--- \n${item('t', ', annotations: {helm.sh/hook: test}')}\n---\n${item('h', ', annotations: {helm.sh/hook: "pre-install, test"}')}`;
  const cache = new Map();
  const docs = parseManifest(text, 'c', cache);
  expect(docs.map(({ name, source, hook }) => [name, source, hook])).toEqual([
    ['a', 'c/a.yaml', undefined],
    ['b', 'c/a.yaml', undefined],
    ['h', 'c/b.yaml', ['pre-install', 'test']],
  ]);
  expect(parseManifest(`${text}\n\n`.replaceAll('\n', '\r\n'), 'c', cache)[2]).toBe(docs[2]);
  expect(() => parseManifest('just: text', 'c/x.yaml')).toThrow('c/x.yaml: a rendered document has no apiVersion');
});

test('JSON keeps long integers', () => {
  const text = '{"a":[9007199254740993,1.5],"b":"12345678901234567890"}';
  expect(toJson(parseJson(text))).toBe(text);
});

test.for([
  ['1000m', '1'],
  [0.5, '500m'],
  ['3072Mi', '3Gi'],
  ['1.5Gi', '1536Mi'],
  ['1000Ki', '1000Ki'],
  ['0.5Ki', '512'],
  [1000, '1k'],
  ['12e6', '12e6'],
  ['0Gi', '0'],
  ['1.0001m', '1000100n'],
  ['1GB', undefined],
])('the quantity %s is stored as %s', ([given, stored]) => {
  expect(canonicalQuantity(given)).toBe(stored);
});

test.for([
  ['set', 'a.b=1,c=true,d=007,e=null,f=x\\,y', { a: { b: 1 }, c: true, d: '007', e: null, f: 'x,y' }],
  ['set', 'a\\.b[1].c={1,x}', { 'a.b': [null, { c: [1, 'x'] }] }],
  ['set-string', 'a=1', { a: '1' }],
  ['set-json', 'a={"b":[1,2]},c="x"', { a: { b: [1, 2] }, c: 'x' }],
  ['set-literal', 'a=1,b=2', { a: '1,b=2' }],
])('--%s %s', ([flag, text, values]) => {
  expect(applySetFlags({}, [{ flag, text }], new Map())).toEqual(values);
});
