import { count } from '../model/prose.ts';
import type { Shown } from '../model/report.ts';
import { composed } from './spans.ts';

export type Mark = ' ' | '+' | '-' | '!';

/** One line of a diff. Its text is made only if the line is shown. */
export interface Row {
  mark: Mark;
  indent: number;
  text: () => string;
  /** The first line of a list item: it gets the dash, and is the parent of the item's other lines. */
  dashes?: number;
  /** How many unchanged rows below it were left out. */
  omitted?: number;
  note?: string;
}

const depthOf = (row: Row) => row.indent - 2 * (row.dashes ?? 0);

/** Keeps the changed rows, their parents and `context` rows around them. The rest become counts. */
export function collapse(rows: Row[], context: number): Shown[] {
  const parents: number[] = [];
  const stack: number[] = [];
  for (const [i, row] of rows.entries()) {
    while (stack.length && depthOf(rows[stack.at(-1) as number] as Row) >= depthOf(row)) stack.pop();
    parents[i] = stack.at(-1) ?? -1;
    stack.push(i);
  }

  const shown = new Set<number>([-1]);
  const changed = rows.flatMap((row, i) => (row.mark === ' ' && !row.note ? [] : [i]));
  for (const index of changed) for (let i = index; !shown.has(i); i = parents[i] ?? -1) shown.add(i);
  // `- metadata:` says nothing about an item without the line below it.
  for (const i of [...shown])
    if (rows[i]?.dashes && (rows[i + 1]?.indent ?? 0) > (rows[i]?.indent ?? 0)) shown.add(i + 1);
  const spine = new Set(shown);
  let done = 0;
  const near = new Set<number>();
  for (const index of changed) {
    for (let i = Math.max(done, index - context); i <= Math.min(rows.length - 1, index + context); i++) {
      // A line without its parent would read as part of something else.
      if (shown.has(parents[i] ?? -1)) shown.add(i);
      if (shown.has(i) && (i === index || !spine.has(i))) near.add(i);
      done = i;
    }
  }

  const lines: string[] = [];
  let last = -1;
  const format = ({ mark, text, dashes = 0, note, indent }: Row) =>
    `${mark} ${' '.repeat(indent - 2 * dashes)}${'- '.repeat(dashes)}${text()}${note ? `    # ${note}` : ''}`.trimEnd() ||
    mark;
  const gap = (next: number) => {
    const size = rows.slice(last + 1, next).reduce((sum, row) => sum + 1 + (row.omitted ?? 0), 0);
    const first = rows[last + 1];
    // On the way down to a change, the parents speak for themselves.
    if (!first || size < 1 || !(near.has(last) || near.has(next))) return;
    if (size === 1 && shown.has(parents[last + 1] ?? -1)) lines.push(format(first));
    else lines.push(`# ${' '.repeat(depthOf(first))}… ${count(size, 'unchanged line')}`);
  };
  for (const [i, row] of rows.entries()) {
    if (!shown.has(i)) continue;
    gap(i);
    lines.push(format(row));
    last = i;
  }
  if (lines.length) gap(rows.length);
  return lines.map(composed);
}
