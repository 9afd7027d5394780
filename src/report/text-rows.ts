import { align, range } from '../model/data/align.ts';
import { once } from '../model/data/collections.ts';
import { replaceGenerated } from '../model/data/generated.ts';
import { GENERATED, visible } from '../model/prose.ts';
import type { Shown } from '../model/report.ts';
import { lineDifference, textDifferences } from './invisible.ts';
import type { Mark, Row } from './rows.ts';

type Hide = (text: string) => Shown;

const linesOf = (text: string) => text.replace(/\r?\n$/, '').split('\n');

/** The text is redacted whole, because a secret may span lines. */
function shownLines(text: string, hide: Hide): (index: number) => string {
  const lines = once(() => linesOf(hide(text)));
  return (index) => visible(lines()[index]?.replace(/\r$/, '') ?? '');
}

/** The lines of a string that is wholly added, removed or unchanged. */
export function textRows(text: string, mark: Mark, indent: number, hide: Hide): Row[] {
  const shown = shownLines(text, hide);
  return linesOf(text).map((_, i) => ({ mark, indent, text: () => shown(i) }));
}

/** Why two different lines are shown as one. */
export const sameLookNote = (before: string, after: string): string | undefined =>
  replaceGenerated(before, GENERATED) === replaceGenerated(after, GENERATED)
    ? 'new on every upgrade'
    : lineDifference(before, after);

/** A line diff of two strings. Lines that differ and look alike become one line that says how. */
export function textDiffRows(before: string, after: string, indent: number, hide: Hide): Row[] {
  const endingsChange = textDifferences(before, after).some((difference) => difference.includes('→'));
  const split = (text: string) => linesOf(endingsChange ? text.replaceAll('\r\n', '\n') : text);
  const old = split(before);
  const now = split(after);
  const showOld = shownLines(before, hide);
  const showNew = shownLines(after, hide);
  const row = (mark: Mark, i: number, note?: string): Row => ({
    mark,
    indent,
    note,
    text: () => (mark === '-' ? showOld(i) : showNew(i)),
  });
  const comparable = (lines: string[]) => lines.map((line) => replaceGenerated(line, GENERATED));

  return align(comparable(old), comparable(now)).flatMap((run) => {
    const from = range(run.before);
    const to = range(run.after);
    const block = (start: number, end?: number) => [
      ...from.slice(start, end).map((i) => row('-', i)),
      ...to.slice(start, end).map((i) => row('+', i)),
    ];
    if (from.length !== to.length) return block(0);
    const rows: Row[][] = [];
    let pending = 0;
    for (const [n, i] of from.entries()) {
      const j = to[n] as number;
      const a = old[i] ?? '';
      const b = now[j] ?? '';
      const note =
        a === b ? undefined : (sameLookNote(a, b) ?? (showOld(i) === showNew(j) ? 'a hidden part changes' : undefined));
      if (a !== b && !note) continue;
      rows.push(block(pending, n), [row(note ? '!' : ' ', j, note)]);
      pending = n + 1;
    }
    return [...rows.flat(), ...block(pending)];
  });
}
