import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { align } from '../../src/model/data/align.ts';
import { config, diffOf, report, resource, workload } from '../support/core.mjs';

const env = (...names) => ({ env: names.map((name) => ({ name, value: '1' })) });
const lines = (count, word = 'line') => Array.from({ length: count }, (_, i) => `${word} ${i}\n`).join('');

test('a change keeps its parents and a little context', () => {
  const container = (image) => ({ args: ['a', 'b', 'c', 'd'], image, ...env('A', 'B', 'C') });
  expect(diffOf(workload(container('web:1')), workload(container('web:2')))).toEqual(
    [
      '  spec:',
      '    template:',
      '      spec:',
      '        containers:',
      '          - name: web',
      '-           image: web:1',
      '+           image: web:2',
      '            env:',
      '              - name: A',
      '                value: "1"',
      '#             … 4 unchanged lines',
    ].toSpliced(5, 0, '#           … 5 unchanged lines'),
  );
});

test('items are matched by name, and a new order is a change', () => {
  expect(diffOf(workload(env('A', 'B')), workload(env('M', 'A', 'B'))).filter((line) => line[0] === '+')).toEqual([
    '+             - name: M',
    '+               value: "1"',
  ]);
  expect(diffOf(workload(env('A', 'B')), workload(env('B', 'A')))).toContain(
    '!           env:     # order changes: A, B → B, A',
  );
});

test('a list of scalars is diffed line by line and reported whole', () => {
  const [resources] = [
    report({ before: [workload({ args: ['a', 'b'] })], after: [workload({ args: ['a', 'x', 'b'] })] }).releases[0]
      .resources,
  ];
  expect(resources[0].changes).toMatchObject([
    { path: 'spec.template.spec.containers[name=web].args', after: ['a', 'x', 'b'] },
  ]);
  expect(resources[0].diff.slice(-3)).toEqual(['              - a', '+             - x', '              - b']);
});

test('stringData and data are one, and keys such as constructor are ordinary', () => {
  expect(
    diffOf(resource('Secret', 'a', { data: { a: btoa('x') } }), resource('Secret', 'a', { stringData: { a: 'x' } })),
  ).toEqual([]);
  expect(diffOf(config({ a: '1' }), config(JSON.parse('{"a": "1", "constructor": "x", "__proto__": "z"}')))).toEqual([
    '  data:',
    '    a: "1"',
    '+   constructor: x',
    '+   __proto__: z',
  ]);
});

test.for([
  ['a\nb\n', 'a\r\nb\r\n', 'LF → CRLF'],
  ['a\nb\n', 'a\nb', 'final newline removed'],
  ['a', 'a\n', 'final newline added'],
  ['a\nb\n', 'a  \nb\n', 'trailing spaces added'],
  ['a ', 'a', 'trailing spaces removed'],
  ['x\n  a\n', 'x\n\ta\n', 'spaces → tabs'],
  ['caf\u00e9', 'cafe\u0301', 'another Unicode form'],
  ['a b', 'a\u00a0b', 'a\\u00a0b'],
  ['ab', 'a\u200bb', 'a\\u200bb'],
])('the invisible difference between %j and %j is named', ([before, after, words]) => {
  expect(diffOf(config({ a: before }), config({ a: after })).join('\n')).toContain(words);
});

test('embedded JSON and YAML are compared by structure', () => {
  const dashboard = (query) => ({
    panels: Array.from({ length: 50 }, (_, i) => ({ title: `p${i}`, query: i === 20 ? query : 'up' })),
  });
  const diff = diffOf(
    config({ 'a.json': JSON.stringify(dashboard('old')) }),
    config({ 'a.json': JSON.stringify(dashboard('new'), null, 2) }),
  );
  expect(diff.filter((line) => /^[-+]/.test(line))).toEqual(['-         query: old', '+         query: new']);
  expect(diff).toContain('        - title: p20');
  expect(diffOf(config({ 'a.json': '{"a":1,"b":2}' }), config({ 'a.json': '{"b": 2, "a": 1}' }))[1]).toContain(
    'only its layout',
  );
  expect(
    diffOf(config({ 'r.yaml': 'a: 1\nb: [x]\n' }), config({ 'r.yaml': 'b:\n- x\na: 2\n' })).filter((line) =>
      /^[-+]/.test(line),
    ),
  ).toEqual(['-     a: 1', '+     a: 2']);
});

test('a renamed object is a small diff, and still a delete and a create', () => {
  const { resources } = report({
    before: [config({ text: lines(50), a: '1' }, 'old')],
    after: [config({ text: lines(50), a: '2' }, 'new')],
  }).releases[0];
  expect(resources).toMatchObject([
    { action: 'create', renamedFrom: 'old' },
    { action: 'delete', renamedTo: 'new', diff: [] },
  ]);
  expect(resources[0].diff.length).toBeLessThan(10);
});

test('a shuffled list from a second render is generated', () => {
  const [first, second, old] = [
    ['a', 'b', 'c'],
    ['b', 'c', 'a'],
    ['c', 'a', 'b'],
  ].map((args) => workload({ args }));
  const after = [first];
  expect(report({ before: [old], base: after, after, again: [second] }).releases[0].resources[0].changes).toMatchObject(
    [{ cause: 'generated' }],
  );
});

test('a bcrypt hash is generated whole, even if two renders share its punctuation', () => {
  const hash = (text) => [config({ a: `user:$2a$10$${text.padEnd(53, text[0])}` })];
  const [before, after, again] = [hash('ccc'), hash('.aa.a'), hash('.bb.b')];
  expect(report({ before, base: after, after, again }).releases[0].resources[0].changes).toMatchObject([
    { cause: 'generated' },
  ]);
});

test('a long text in reverse order is diffed within the bound', () => {
  const text = lines(20_000);
  expect(diffOf(config({ a: text }), config({ a: text.split('\n').reverse().join('\n') })).length).toBeGreaterThan(
    39_990,
  );
});

test('runs cover both sequences, and equal runs are equal', async () => {
  const sequence = fc.array(fc.constantFrom('a', 'b', 'c', 'd'), { maxLength: 30 });
  const property = fc.property(sequence, sequence, (before, after) => {
    const runs = align(before, after);
    expect(runs.flatMap((run) => before.slice(...run.before))).toEqual(before);
    expect(runs.flatMap((run) => (run.same ? before.slice(...run.before) : after.slice(...run.after)))).toEqual(after);
  });
  await fc.assert(property, { seed: 1, numRuns: 300 });
});

test('the lines left out of a long embedded list are counted exactly, and a repeated JSON key is not lost', () => {
  const board = (query) => ({
    'a.json': JSON.stringify(
      Array.from({ length: 300 }, (_, i) => ({ title: `p${i}`, query: i === 150 ? query : 'up' })),
    ),
  });
  const diff = diffOf(config(board('old')), config(board('new')));
  const leftOut = diff.map((line) => Number(/… (\d+) unchanged/.exec(line)?.[1] ?? 0)).reduce((a, b) => a + b);
  expect(leftOut + diff.filter((line) => /^[ +].*(title|query):/.test(line)).length).toBe(600);

  const repeated = (first) => config({ 'a.json': `{"a":"${first}","a":"same"}` });
  expect(diffOf(repeated('one'), repeated('two')).join()).toMatch(/one.*two/);
});
