import { align, range } from './align.ts';
import { equal, get, isMap, isScalar, type Json, keysOf, type Maybe, mapValues, toJson } from './json.ts';
import { identityField, stepInto, stepTo } from './path.ts';

/*
 * Text that differs between two renders of one chart is generated. It is put between two Unicode noncharacters, so
 * that it still compares as it did, and later stages can hide it or look past it.
 */
const OPEN = '\uFDD0';
const CLOSE = '\uFDD1';
const NEWLINE = '\uFDD2';
const SPAN = /\uFDD0[^\uFDD0\uFDD1\n]*\uFDD1/g;
/** A bcrypt hash or a long run of base64 is one token, or its punctuation could look like fixed text. */
const TOKEN = /\$2[aby]\$\d\d\$[./A-Za-z0-9]{53}|[A-Za-z0-9+/]{24,}={0,2}|[A-Za-z0-9]+|[\s\S]/g;

const mark = (text: string) => OPEN + text.replaceAll('\n', NEWLINE) + CLOSE;
const unmark = (text: string) => text.replace(/[\uFDD0\uFDD1]/g, '').replaceAll(NEWLINE, '\n');
export const isMarked = (value: Maybe): boolean => typeof value === 'string' && value.includes(OPEN);
export const replaceGenerated = (text: string, label: string): string => text.replace(SPAN, label);

/** Equality that looks past generated text. */
export function equalButGenerated(a: Maybe, b: Maybe): boolean {
  if (a === b) return true;
  if (typeof a === 'string' && typeof b === 'string') return replaceGenerated(a, OPEN) === replaceGenerated(b, OPEN);
  if (Array.isArray(a) && Array.isArray(b)) {
    return a.length === b.length && a.every((item, i) => equalButGenerated(item, b[i]));
  }
  return isMap(a) && isMap(b) && [...keysOf(a, b)].every((key) => equalButGenerated(get(a, key), get(b, key)));
}

/** Lines, with a PEM block as one: parts of two certificates can be equal by chance. */
const linesOf = (text: string) =>
  text
    .replace(/-----BEGIN [^\n-]+-----[\sA-Za-z0-9+/=]+-----END [^\n-]+-----/g, (pem) => pem.replaceAll('\n', NEWLINE))
    .split('\n');

const joinLines = (lines: string[]) =>
  lines.join('\n').replace(/\uFDD0[^\uFDD0\uFDD1\n]*\uFDD1|\uFDD2/g, (part) => (part === NEWLINE ? '\n' : part));

function markLine(line: string, other: string): string {
  if (line === other) return line;
  if (line.includes(NEWLINE)) return line.replace(/-----BEGIN .*-----/, mark);
  const ours = line.match(TOKEN) ?? [];
  const theirs = other.match(TOKEN) ?? [];
  const isWord = (token = '') => /^[A-Za-z0-9]|^.{24}/.test(token);
  if (
    ours.length === theirs.length &&
    ours.every((token, i) => token === theirs[i] || (isWord(token) && isWord(theirs[i])))
  ) {
    // One character between two generated parts may be the same by chance.
    return ours
      .map((token, i) => (token === theirs[i] ? token : mark(token)))
      .join('')
      .replace(/\uFDD1(\S)\uFDD0/g, '$1');
  }
  const runs = align(ours, theirs);
  const from = runs[0]?.same ? runs[0].before[1] : 0;
  const to = runs.at(-1)?.same ? (runs.at(-1)?.before[0] ?? 0) : ours.length;
  return ours.slice(0, from).join('') + mark(ours.slice(from, to).join('')) + ours.slice(to).join('');
}

function markText(text: string, other: string): string {
  const ours = linesOf(text);
  const theirs = linesOf(other);
  if (ours.length === theirs.length) return joinLines(ours.map((line, i) => markLine(line, theirs[i] ?? '')));
  return joinLines(
    align(ours, theirs).flatMap(({ same, before }) => {
      const lines = ours.slice(...before);
      return same || !lines.length ? lines : [mark(lines.join('\n'))];
    }),
  );
}

/** `first`, with everything marked that differs in a second render. */
export function markGenerated(first: Json, second: Maybe): Json {
  if (equal(first, second)) return first;
  if (typeof first === 'string') return typeof second === 'string' ? markText(first, second) : mark(first);
  if (isMap(first) && isMap(second) && keysOf(first, second).size === keysOf(first).size) {
    return mapValues(first, (value, key) => markGenerated(value, get(second, key)));
  }
  if (Array.isArray(first) && Array.isArray(second) && first.length === second.length) {
    return first.map((item, i) => markGenerated(item, second[i]));
  }
  return mark(toJson(first));
}

/** Marks in `line` what `template` has marked, if all the fixed text is the same. */
function matchLine(line: string, template: string): string | undefined {
  const [prefix = '', ...rest] = template.split(SPAN);
  const suffix = rest.pop() ?? '';
  const end = line.length - suffix.length;
  if (!line.startsWith(prefix) || !line.endsWith(suffix) || end < prefix.length) return undefined;
  let result = prefix;
  let from = prefix.length;
  for (const fixed of rest) {
    const found = line.indexOf(fixed, from + 1);
    if (found < 0 || found + fixed.length > end) return undefined;
    result += mark(line.slice(from, found)) + fixed;
    from = found + fixed.length;
  }
  return result + mark(line.slice(from, end)) + suffix;
}

function markTextLike(text: string, templates: string[]): string {
  const exact = templates.find((template) => unmark(template) === text);
  if (exact !== undefined) return exact;
  const lines = linesOf(text);
  const settled = new Map<number, string>();
  const suspects = new Set<number>();
  for (const template of templates.map(linesOf)) {
    for (const run of align(lines, template)) {
      const patterns = run.same ? [] : template.slice(...run.after).filter(isMarked);
      let next = 0;
      for (const index of range(run.before).filter((i) => !settled.has(i))) {
        const line = lines[index] ?? '';
        // The look-ahead is short, so that a long rewritten text stays linear.
        const tries = patterns.slice(next, next + 8).map((pattern) => matchLine(line, pattern));
        const hit = tries.findIndex((match) => match !== undefined);
        if (run.same || hit >= 0) settled.set(index, tries[hit] ?? line);
        else if (patterns.length) suspects.add(index);
        next += hit + 1;
      }
    }
  }
  // A line that stands where generated text stands now, and fits no template, may still hold an older generated value.
  const fixed = new Set(templates.flatMap((template) => replaceGenerated(template, ' ').match(TOKEN) ?? []));
  const markStrangers = (line: string) =>
    line.replace(TOKEN, (token) => (token.length >= 6 && !fixed.has(token) ? mark(token) : token));
  return joinLines(lines.map((line, i) => settled.get(i) ?? (suspects.has(i) ? markStrangers(line) : line)));
}

/** Marks a stored or live value where the marked renders in `templates` have generated text. The first has priority. */
export function markLike(value: Json, templates: Maybe[]): Json {
  const known = templates.filter((template) => template !== undefined);
  if (!known.length || equal(value, known[0])) return value;
  if (typeof value === 'string') {
    return known.some(isMarked)
      ? markTextLike(
          value,
          known.filter((template) => typeof template === 'string'),
        )
      : value;
  }
  if (isScalar(value) || isMarked(known[0])) return known.some(isMarked) ? mark(toJson(value)) : value;
  if (isMap(value))
    return mapValues(value, (child, key) =>
      markLike(
        child,
        known.map((other) => get(other, key)),
      ),
    );
  const list = value as Json[];
  const field = identityField(list, ...known.filter((other) => Array.isArray(other)));
  return list.map((item, i) =>
    markLike(
      item,
      known.map((other) => stepInto(other, stepTo(item, i, field))),
    ),
  );
}
