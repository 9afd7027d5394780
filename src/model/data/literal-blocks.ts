import { cached } from './collections.ts';
import { isMap, type Json, mapValues } from './json.ts';

/*
 * Most of a large manifest is files in literal blocks (`key: |`), which the parser reads one character at a time.
 * Here it reads a short mark in place of each. A mark that comes back as a whole value proves that the block was one.
 */

const HEADER = /: \|(-?)\n( +)(?=\S)/g;
/** Outside a block or a string, this is a comment. */
const MARK = '#helmPlanBlock';
const LEAST_CHARACTERS = 500;

const patterns = new Map<number, { end: RegExp; margin: RegExp }>();

const patternsFor = (indent: number) =>
  cached(patterns, indent, () => ({
    end: new RegExp(`\\n(?! {${indent}}| *\\n)`, 'g'),
    margin: new RegExp(`\\n {0,${indent}}`, 'g'),
  }));

function withoutFinalBreaks(text: string): string {
  let end = text.length;
  while (text[end - 1] === '\n') end--;
  return text.slice(0, end);
}

/** The text with marks, and the content of each block by what the parser will make of its mark. */
function cut(text: string): { rest: string; blocks: Map<string, string> } {
  const blocks = new Map<string, string>();
  let rest = '';
  let done = 0;
  HEADER.lastIndex = 0;
  for (let header = HEADER.exec(text); header; header = HEADER.exec(text)) {
    const [, strips, indent = ''] = header;
    const { end, margin } = patternsFor(indent.length);
    const start = HEADER.lastIndex;
    end.lastIndex = start;
    const stop = end.exec(text)?.index;
    if (stop === undefined) break;
    HEADER.lastIndex = stop;
    if (stop - start < LEAST_CHARACTERS) continue;

    const mark = MARK + blocks.size;
    const finalBreak = strips ? '' : '\n';
    blocks.set(mark + finalBreak, withoutFinalBreaks(text.slice(start, stop).replace(margin, '\n')) + finalBreak);
    rest += text.slice(done, start) + mark;
    done = stop;
  }
  return { rest: rest + text.slice(done), blocks };
}

/** What `parse` gives for a text that is known to be valid, or undefined if this is no quicker way to it. */
export function parseAroundBlocks(text: string, parse: (text: string) => Json[]): Json[] | undefined {
  if (text.length < LEAST_CHARACTERS || text.includes(MARK) || text.includes('\r')) return undefined;
  const { rest, blocks } = cut(text);
  // An alias would repeat a block past the limit on size.
  if (!blocks.size || (rest.includes('&') && rest.includes('*'))) return undefined;

  function restore(value: Json): Json {
    if (Array.isArray(value)) return value.map(restore);
    if (isMap(value)) return mapValues(value, restore);
    if (typeof value !== 'string') return value;
    const content = blocks.get(value);
    blocks.delete(value);
    return content ?? value;
  }
  try {
    const documents = parse(rest).map(restore);
    return blocks.size ? undefined : documents;
  } catch {
    return undefined;
  }
}
