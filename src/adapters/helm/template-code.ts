import { cached } from '../../model/data/collections.ts';
import { isScalar, type Json, type JsonMap } from '../../model/data/json.ts';
import { type Chart, ownValues } from './chart.ts';

/* Finds the code in templates. Here "code" is the inside of each action, closed by `}}`, with strings and without comments. */

const TOKEN = /\/\*[\s\S]*?(?:\*\/|$)|"(?:[^"\\\n]|\\.)*"|`[^`]*`|\}\}|[^"`/}]+|[\s\S]/y;
/** A raw string of this length is a document, such as a dashboard. */
const DOCUMENT_LENGTH = 1000;

const isComment = (token: string) => token.startsWith('/*');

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
    else if (!isComment(token)) code += token;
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

/** Only what is left after parsing can reach `tpl`, and comments are full of examples. */
export function codeInStrings(value: Json): string {
  if (typeof value === 'string') return codeIn(value);
  if (isScalar(value)) return '';
  return Object.entries(value as JsonMap)
    .map(([key, child]) => codeIn(key) + codeInStrings(child))
    .join('');
}

const scanned = new WeakMap<Buffer, string>();

/** The code in each of a chart's own files. */
export function codeByFile(chart: Chart): [file: string, code: string][] {
  function scan(file: string, content: Buffer): string {
    if (!content.includes('{{')) return '';
    return file === 'values.yaml' ? codeInStrings(ownValues(chart)) : codeIn(content.toString());
  }
  return [...chart.files]
    .filter(([file]) => !/\.md$|^values\.schema\.json$/i.test(file))
    .map(([file, content]) => [file, cached(scanned, content, () => scan(file, content))]);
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
