import { diffArrays } from 'diff';

/** Items `from` up to `to` of both sides: all equal, or all different. */
export interface Run {
  same: boolean;
  before: [from: number, to: number];
  after: [from: number, to: number];
}

/** The search is quadratic in the number of edits. Past this many, the middle counts as rewritten. */
const MOST_EDITS = 1000;

function matches(before: readonly string[], after: readonly string[]): [number, number][] {
  // An item that only one side has cannot match. Leaving those out makes most large rewrites cheap.
  const shared = (items: readonly string[], others: Set<string>) =>
    items.flatMap((item, index) => (others.has(item) ? [index] : []));
  const left = shared(before, new Set(after));
  const right = shared(after, new Set(before));
  const texts = (indexes: number[], items: readonly string[]) => indexes.map((index) => items[index]);
  const parts = diffArrays(texts(left, before), texts(right, after), { maxEditLength: MOST_EDITS }) ?? [];
  const pairs: [number, number][] = [];
  let i = 0;
  let j = 0;
  for (const { added, removed, count } of parts) {
    for (let n = 0; n < count && !added && !removed; n++) pairs.push([left[i + n] as number, right[j + n] as number]);
    if (!added) i += count;
    if (!removed) j += count;
  }
  return pairs;
}

/** Lines up two sequences. Runs of equal and of different items alternate. */
export function align(before: readonly string[], after: readonly string[]): Run[] {
  const shortest = Math.min(before.length, after.length);
  let head = 0;
  let tail = 0;
  while (head < shortest && before[head] === after[head]) head++;
  while (head + tail < shortest && before.at(-1 - tail) === after.at(-1 - tail)) tail++;

  const runs: Run[] = [];
  let i = 0;
  let j = 0;
  const advance = (same: boolean, toI: number, toJ: number) => {
    if (toI === i && toJ === j) return;
    const last = runs.at(-1);
    if (last?.same === same) {
      last.before[1] = toI;
      last.after[1] = toJ;
    } else runs.push({ same, before: [i, toI], after: [j, toJ] });
    i = toI;
    j = toJ;
  };
  advance(true, head, head);
  for (const [a, b] of matches(before.slice(head, before.length - tail), after.slice(head, after.length - tail))) {
    advance(false, head + a, head + b);
    advance(true, head + a + 1, head + b + 1);
  }
  advance(false, before.length - tail, after.length - tail);
  advance(true, before.length, after.length);
  return runs;
}

export const range = ([from, to]: [number, number]): number[] => Array.from({ length: to - from }, (_, i) => from + i);
