import { FileError } from '../../model/errors.ts';

type Ignores = (file: string, isFolder: boolean) => boolean;

const CLASS_CHARACTER = String.raw`(?:\\.|[^\\\]-])`;
/** One part of a pattern of Go's `filepath.Match`. Glob libraries know more, such as braces, groups and `[!a]`. */
const PART = new RegExp(String.raw`\[(\^?)((?:${CLASS_CHARACTER}(?:-${CLASS_CHARACTER})?)+)\]|\\.|[^[\\]`, 'guy');
const RANGE = new RegExp(`(${CLASS_CHARACTER})(?:-(${CLASS_CHARACTER}))?`, 'gu');

const codeOf = (character: string) => character.replace(/^\\/, '').codePointAt(0) ?? 0;
const literal = (character: string) => `\\u{${codeOf(character).toString(16)}}`;

function translate([part, negation, ranges]: RegExpMatchArray): string {
  if (part === '*') return '[^/]*';
  if (part === '?') return '[^/]';
  if (ranges === undefined) return literal(part);
  const valid = [...ranges.matchAll(RANGE)].filter(([, low = '', high = low]) => codeOf(low) <= codeOf(high));
  return `[${negation}${valid.map(([, low = '', high = low]) => `${literal(low)}-${literal(high)}`).join('')}]`;
}

/** Undefined if the pattern is malformed. */
function compile(pattern: string): RegExp | undefined {
  const parts = [...pattern.matchAll(PART)];
  if (parts.map(([part]) => part).join('') !== pattern) return undefined;
  return new RegExp(`^${parts.map(translate).join('')}$`, 'u');
}

function parseRule(line: string, fault: (reason: string) => Error): Ignores {
  if (line.includes('**'))
    throw fault('has `**`, which Helm does not support. A name without a slash matches at any depth.');
  const isNegated = line.startsWith('!');
  const foldersOnly = line.endsWith('/');
  const pattern = line.replace(/^!|\/$/g, '');
  const matcher = compile(pattern.replace(/^\//, ''));
  // Helm checks a pattern only up to its first part that cannot match, and later takes a malformed one for no match.
  if (!matcher && !compile(/^\**[^*]*/.exec(line)?.[0] ?? '')) throw fault('is not a pattern that Helm can read.');
  return (file, isFolder) => {
    const matches =
      (isFolder || !foldersOnly) && matcher?.test(pattern.includes('/') ? file : file.slice(file.lastIndexOf('/') + 1));
    return isNegated !== Boolean(matches);
  };
}

/** `.helmignore`, with Helm's own reading of `!`: it ignores everything that the pattern does not match. */
export function parseHelmIgnore(text: string, name: string): Ignores {
  const rules = [...text.split('\n'), 'templates/.?*'].flatMap((untrimmed, i) => {
    const line = untrimmed.trim();
    return line && !line.startsWith('#') ? parseRule(line, (reason) => new FileError(name, i + 1, reason)) : [];
  });
  return (file, isFolder) => rules.some((rule) => rule(file, isFolder));
}
