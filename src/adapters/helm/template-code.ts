import { cached } from '../../model/data/collections.ts';
import { isScalar, type Json, type JsonMap } from '../../model/data/json.ts';
import { type Chart, ownValues } from './chart.ts';

/* Finds the code in templates. Here "code" is the inside of each action, closed by `}}`, with strings and without comments. */

/** A string, a raw string or a character. */
export const LITERAL = /"(?:[^"\\\n]|\\.)*"|`[^`]*`|'\\?.'/.source;
const COMMENT = /\/\*[\s\S]*?(?:\*\/|$)/.source;
const TOKEN = new RegExp(`${COMMENT}|${LITERAL}|}}|[^"\`'/}]+|[\\s\\S]`, 'y');
/** A raw string of this length is a document, such as a dashboard. */
const DOCUMENT_LENGTH = 1000;

const isComment = (token: string) => token.startsWith('/*');
/** Such text cannot run, and its quote must not pair with one in other code. */
const isLoneQuote = (token: string) => token === '"' || token === '`';

function forEachToken(text: string, visit: (token: string, at: number) => void): void {
  let at = 0;
  for (let open = text.indexOf('{{'); open >= 0; open = text.indexOf('{{', at)) {
    at = open + 2;
    for (let token = ''; token !== '}}' && at < text.length; at += token.length) {
      TOKEN.lastIndex = at;
      token = TOKEN.exec(text)?.[0] ?? '}}';
      visit(token, at);
    }
  }
}

function codeIn(text: string): string {
  let code = '';
  forEachToken(text, (token) => {
    const isDocument = token.length > DOCUMENT_LENGTH && token.startsWith('`');
    // Of a document, only its own actions can run.
    if (isDocument) code += `\`${codeIn(token.slice(1, -1))}\``;
    else if (!isComment(token) && !isLoneQuote(token)) code += token;
  });
  return code;
}

/** Each with its closing braces. */
export function actionsIn(code: string): string[] {
  const actions = [''];
  for (const [token] of code.matchAll(new RegExp(TOKEN, 'gy'))) {
    actions[actions.length - 1] += token;
    if (token === '}}') actions.push('');
  }
  return actions;
}

/** Matches the calls of some functions, given as a regular expression. */
export const callsOf = (names: string, flags = '') => new RegExp(`(?<![\\w.$"-])(?:${names})(?![\\w"-])`, flags);

/** A chart may put the braces around it, or swap its own delimiters for them, before it calls `tpl`. */
const BARE_LOOKUP = /\blookup\s+"[\w./]*v\d/;

/** In text that is no template, and that a template may give to `tpl`. */
const codeInText = (text: string) => codeIn(text) + (BARE_LOOKUP.test(text) ? ' lookup }}' : '');

/** Only what is left after parsing can reach `tpl`, and comments are full of examples. */
export function codeInStrings(value: Json): string {
  if (typeof value === 'string') return codeInText(value);
  if (isScalar(value)) return '';
  return Object.entries(value as JsonMap)
    .map(([key, child]) => codeIn(key) + codeInStrings(child))
    .join('');
}

const scanned = new WeakMap<Buffer, string>();

/** Helm runs the templates, and gives them the other two as data. Any other file has to be read through `.Files`. */
const isGivenByHelm = (file: string) =>
  file.startsWith('templates/') || file === 'values.yaml' || file === 'Chart.yaml';

/** The code in each of a chart's own templates, in its values and in its metadata. */
export function codeByFile(chart: Chart): [file: string, code: string][] {
  function scan(file: string, content: Buffer): string {
    if (!content.includes('{{') && !content.includes('lookup')) return '';
    if (file.startsWith('templates/')) return codeIn(content.toString());
    return codeInStrings(file === 'values.yaml' ? ownValues(chart) : chart.raw);
  }
  return [...chart.files]
    .filter(([file]) => isGivenByHelm(file))
    .map(([file, content]) => [file, cached(scanned, content, () => scan(file, content))]);
}

/** Each use of `.Files`, with the start of the path where the code spells it out. */
const FILES = /\bFiles\b(?:\.\w+\s+(?:\(\s*printf\s+)?"([^"%*?[{\\]*))?/g;

const otherFilesOf = (chart: Chart): [string, Buffer][] => [
  ...[...chart.files].filter(([file]) => !isGivenByHelm(file)),
  ...chart.subcharts.flatMap(otherFilesOf),
];

/** The code in the files of a chart and its subcharts that `code` may read. */
export function codeInFilesReadBy(code: string, chart: Chart): string {
  const starts = [...new Set([...code.matchAll(FILES)].map(([, start = '']) => start))];
  if (!starts.length) return '';
  const scan = (files: [string, Buffer][]) =>
    files.map(([, content]) => cached(scanned, content, () => codeInText(content.toString()))).join('');
  const all = otherFilesOf(chart);
  const found = scan(all.filter(([file]) => starts.some((start) => file.startsWith(start))));
  return found.includes('Files') ? scan(all) : found;
}

const joined = new WeakMap<Chart, string>();

/** With that of its subcharts. */
export function codeOf(chart: Chart): string {
  const join = () => [...codeByFile(chart).map(([, code]) => code), ...chart.subcharts.map(codeOf)].join('\n');
  return cached(joined, chart, join);
}

const NOW = callsOf('now', 'g');

/**
 * Makes `now` differ in every field from year to second. Two renders in the same second would otherwise agree on a
 * timestamp, and it would pass for a real change.
 */
export function shiftClock(content: Buffer): Buffer {
  if (!content.includes('now') || !content.includes('{{')) return content;
  const text = content.toString('latin1');
  let result = '';
  let done = 0;
  forEachToken(text, (token, at) => {
    if (isComment(token) || /^["`]/.test(token)) return;
    result += text.slice(done, at) + token.replace(NOW, '(dateModify `9541h7m7s` now)');
    done = at + token.length;
  });
  return Buffer.from(result + text.slice(done), 'latin1');
}
