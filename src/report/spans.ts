import { align } from '../model/data/align.ts';
import { IN_WORDS, type Span, unicodePattern, wordsIn } from '../model/privacy/words.ts';
import { GENERATED, HIDDEN } from '../model/prose.ts';
import type { Shown } from '../model/report.ts';

const tokenPattern = unicodePattern(String.raw`\((?:generated|hidden)\)|[${IN_WORDS}]+|[\s\S]`);

/** In order, and joined where they touch. */
function merged(spans: Span[]): Span[] {
  const result: Span[] = [];
  for (const [from, to] of spans.toSorted((a, b) => a[0] - b[0])) {
    const last = result.at(-1);
    if (last && from <= last[1]) last[1] = Math.max(last[1], to);
    else result.push([from, to]);
  }
  return result;
}

/** The text without its spans. Every line break stays, so lines still match the original's. */
export function blank(text: string, spans: Span[]): Shown {
  let result = '';
  let done = 0;
  for (const [from, to] of merged(spans)) {
    result += text.slice(done, from) + text.slice(from, to).replace(/\S[^\r\n]*/g, HIDDEN);
    done = to;
  }
  return (result + text.slice(done)) as Shown;
}

/** For text that is put together from blanked parts and our own words. */
export const composed = (text: string): Shown => blank(text, []);

/** What both lists hide. */
export function intersect(first: Span[], second: Span[]): Span[] {
  const others = merged(second);
  const result: Span[] = [];
  let next = 0;
  for (const [from, to] of merged(first)) {
    while ((others[next]?.[1] ?? Infinity) <= from) next++;
    for (let i = next, other = others[i]; other && other[0] < to; other = others[++i]) {
      result.push([Math.max(from, other[0]), Math.min(to, other[1])]);
    }
  }
  return result;
}

/** Joins spans that have fewer than `least` letters and digits between them, which may match by chance. */
export function bridged(text: string, spans: Span[], least = 1): Span[] {
  const result: Span[] = [];
  for (const [from, to] of merged(spans)) {
    const last = result.at(-1);
    const between = last ? text.slice(last[1], from) : '';
    // A chart can split a secret into characters, of which some are the stand-in's too.
    const words = wordsIn(between).filter((word) => word.length > 1 || /\s/.test(between));
    if (last && words.join('').length < least) last[1] = to;
    else result.push([from, to]);
  }
  return result;
}

const PADDING = /(?:[^\w\s]?=)+(?![^\s"'`,;\\])/y;

/** The padding of base64 is the same for a secret and its stand-in, and is still part of it. */
export function withPadding(text: string, [from, to]: Span): Span {
  PADDING.lastIndex = to;
  return [from, to + (PADDING.exec(text)?.[0].length ?? 0)];
}

/** Where each part starts in the joined text, and where that ends. */
function offsetsOf(parts: string[], gap: number): number[] {
  const offsets = [0];
  for (const part of parts) offsets.push((offsets.at(-1) as number) + part.length + gap);
  return offsets;
}

function differingWords(text: string, reference: string): Span[] {
  const ours = text.match(tokenPattern()) ?? [];
  const theirs = reference.match(tokenPattern()) ?? [];
  const offsets = offsetsOf(ours, 0);
  const isParallel = ours.length === theirs.length;
  const spans: Span[] = [];
  const hide = (index: number) => {
    const token = ours[index] as string;
    if (token !== GENERATED && token.trim()) spans.push([offsets[index] as number, offsets[index + 1] as number]);
  };
  if (isParallel) {
    for (const [index, token] of ours.entries()) if (token !== theirs[index]) hide(index);
  } else {
    for (const { same, before } of align(ours, theirs)) {
      for (let index = before[0]; !same && index < before[1]; index++) hide(index);
    }
  }
  return bridged(text, spans, isParallel ? 1 : 3).map((span) => withPadding(text, span));
}

/** The words of `text` that `reference` does not have in their place. Lines with no counterpart go to `unmatched`. */
export function differingSpans(text: string, reference: string, unmatched: (lines: string) => Span[]): Span[] {
  if (text === reference) return [];
  const ours = text.split('\n');
  const theirs = reference.split('\n');
  const offsets = offsetsOf(ours, 1);
  const spans: Span[] = [];
  const add = (line: number, found: Span[]) => {
    const start = offsets[line] as number;
    for (const [from, to] of found) spans.push([start + from, start + to]);
  };
  for (const { same, before, after } of align(ours, theirs)) {
    if (same) continue;
    const lines = ours.slice(...before);
    const others = theirs.slice(...after);
    if (!others.length) add(before[0], unmatched(lines.join('\n')));
    else if (lines.length !== others.length) add(before[0], differingWords(lines.join('\n'), others.join('\n')));
    else for (const [i, line] of lines.entries()) add(before[0] + i, differingWords(line, others[i] as string));
  }
  return spans;
}
