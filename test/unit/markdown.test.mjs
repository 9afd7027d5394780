import * as fc from 'fast-check';
import MarkdownIt from 'markdown-it';
import { expect, test } from 'vitest';
import { renderMarkdown } from '../../src/render/markdown.ts';
import { renderTerminal } from '../../src/render/terminal.ts';
import { config, report, resource, workload } from '../support/core.mjs';

const markdown = new MarkdownIt({ html: true, linkify: true });
const many = (count, make) => Array.from({ length: count }, (_, i) => make(i));

const pieces = [
  '`',
  '```',
  '~~~',
  '\n',
  '\r\n',
  '\n\n',
  ' ',
  '|',
  '\\',
  '@team',
  '#12',
  '<img src=x>',
  '</details>',
  '<!--',
  '-->',
  '[a](https://x.test)',
  '![a](b)',
  '**',
  '::error::',
  '\x1b[31m',
  '\u202e',
  '😀',
  'www.x.test',
  '&amp;',
  'text',
];
const hostile = fc
  .tuple(fc.array(fc.constantFrom(...pieces), { minLength: 1, maxLength: 12 }), fc.constantFrom(1, 1, 1, 400))
  .map(([parts, times]) => parts.join('').repeat(times));

test('any chart text gives a well-formed comment within the limit, with nothing live', async () => {
  const property = fc.property(
    fc.array(hostile, { minLength: 6, maxLength: 6 }),
    fc.constantFrom(1, 1, 40),
    fc.constantFrom(12_000, 65_000),
    ([a, b, c, d, e, f], count, budget) => {
      const labelled = (label) => resource('Service', 'labelled', { metadata: { labels: { chart: label } } });
      const releases = many(count, (i) => ({
        name: `r${i}`,
        before: [config({ [a]: b + i }, c), config({}, `gone${d}`), workload({ image: e }), labelled(a)],
        after: [
          config({ [a]: d }, c),
          resource(`K${a}`, f, { spec: [e] }, 'x.test/v1'),
          workload({ image: f }, { volumes: [{ name: 'v', hostPath: { path: b } }] }),
          labelled(b),
        ],
        values: [{ [e]: a }, { [e]: b }],
        findings: [{ rule: 'render-error', message: `${c} \`${d}\` ${i}`, detail: f }],
      }));
      const result = report(releases, { failOn: ['change'] });
      const comment = renderMarkdown(result, { budget, labels: { approval: 'ok' } });
      expect(Buffer.byteLength(comment)).toBeLessThanOrEqual(budget);

      const outsideCode = markdown.render(`${comment}\nTHE END`).replace(/<(pre|code)\b[\s\S]*?<\/\1>/g, '');
      expect(outsideCode).toMatch(/<p>THE END<\/p>\n$/);
      expect(outsideCode).not.toMatch(/@team|#12|<img|<a |<!--|<em>|<s>/);
      expect(outsideCode.split('<details').length).toBe(outsideCode.split('</details>').length);
      for (const text of [comment, renderTerminal(result)])
        expect([...'\x1b\r\u202e'].filter((character) => text.includes(character))).toEqual([]);
    },
  );
  await fc.assert(property, { seed: 3, numRuns: 40 });
});

test('room goes to findings, deletions and small diffs before large ones', () => {
  const text = (word) => many(4000, (i) => `${word} ${i}`).join('\n');
  const claim = resource('PersistentVolumeClaim', 'orders');
  const releases = many(300, (i) => ({
    name: `r${i}`,
    before: [config({ a: i < 3 ? text(`old${i}`) : `old${i}` }), ...(i === 299 ? [claim] : [])],
    after: [config({ a: i < 3 ? text(`new${i}`) : `new${i}` })],
  }));
  const comment = renderMarkdown(report(releases), { budget: 65_000, more: 'the summary' });
  expect(comment.length).toBeLessThanOrEqual(65_000);
  expect(comment).toMatch(/deletes `PersistentVolumeClaim\/orders`.*data-loss.*Left out for size: .* See the summary/s);
  expect(comment.match(/^\+ {3}a: new\d+$/gm).length).toBeGreaterThan(200);
});

test('a long line is cut around its difference', () => {
  const line = (word) => `${'a '.repeat(2000)}${word}${' z'.repeat(2000)}`;
  expect(
    renderMarkdown(report({ before: [config({ a: line('OLD') })], after: [config({ a: line('NEW') })] }), {
      budget: 65_000,
    }),
  ).toMatch(/^-.{0,200}OLD.{0,400}\n\+.{0,200}NEW/m);
});

test('the same change in many objects and environments is shown once', () => {
  const objects = (value) => many(30, (i) => config({ own: `x${i}`, level: value }, `c${i}`));
  const comment = renderMarkdown(
    report(['eu', 'us'].map((environment) => ({ environment, before: objects('info'), after: objects('debug') }))),
  );
  expect(comment.match(/level: debug/g)).toHaveLength(1);
  expect(comment).toContain('and 27 more (the same in all 30)');
  expect(comment).toContain('The same change as in `eu: shop/web`');
});

test('version labels are folded, except where they restart pods', () => {
  const objects = (version) => {
    const metadata = { labels: { 'helm.sh/chart': version } };
    return [
      resource('Service', 'a', { metadata }),
      resource('Deployment', 'b', { metadata, spec: { template: { metadata } } }, 'apps/v1'),
    ];
  };
  const comment = renderMarkdown(report({ before: objects('a-1'), after: objects('a-2') }));
  expect(comment.match(/^\+.*/gm)).toEqual(['+         helm.sh/chart: a-2']);
  expect(comment).toMatch(/restarts `b`.*2 objects change version labels: `a-1` → `a-2`/s);
});

test("this change's diffs come before earlier ones, which are marked", () => {
  const [before, base, after] = [
    ['1', '1'],
    ['2', '1'],
    ['2', '3'],
  ].map(([a, b]) => [config({ a }, 'earlier'), config({ b }, 'ours')]);
  expect(renderMarkdown(report({ before, base, after })).match(/^@@.*/gm)).toEqual([
    '@@ ConfigMap ours @@',
    '@@ ConfigMap earlier (not from this change) @@',
  ]);
});
