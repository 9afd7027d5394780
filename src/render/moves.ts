import { code, count, listOf } from '../model/prose.ts';
import type { ReportedMove, ReportedRelease } from '../model/report.ts';
import { shorten } from './escape.ts';

const MOST_CHANGES = 4;

const numbersOf = (version: string) =>
  /^v?(\d+)\.(\d+)(?:\.(\d+))?/
    .exec(version)
    ?.slice(1)
    .map((part) => Number(part ?? 0)) ?? [];

export function stepOf({ before, after }: ReportedMove): 'major' | 'downgrade' | undefined {
  const [old, now] = [numbersOf(before), numbersOf(after)];
  const place = old.findIndex((number, i) => number !== now[i]);
  if (place < 0 || !now.length) return undefined;
  if ((now[place] ?? 0) < (old[place] ?? 0)) return 'downgrade';
  return place === 0 ? 'major' : undefined;
}

export const describeMove = ({ name, before, after }: ReportedMove): string =>
  `${code(name)} ${code(before)} → ${code(after)}`;

/** The moves that the change itself makes, apart from that of a chart's own version where that is all. */
export function leadingMoves({ moves = [], chartVersion }: ReportedRelease): ReportedMove[] {
  const direct = moves.filter((move) => !move.indirect);
  const isOwn = (move: ReportedMove) => move.after === chartVersion.after && !move.source && !stepOf(move);
  return direct.every(isOwn) ? [] : direct;
}

/** Only a plain address is linked, and none that GitHub would turn into a reference to an issue. */
export const linkOf = ({ source }: ReportedMove): string | undefined =>
  source && /^https:\/\/[\w.-]+(\/[\w./~%+-]*)?$/.test(source) && !/\/(issues|pull|discussions)\//.test(source)
    ? source
    : undefined;

/** What the charts say about their new versions, and which of their own dependencies come along. */
export function newsOf({ moves = [] }: ReportedRelease): string[] {
  const told = moves.flatMap(({ name, after, changes = [] }) => {
    const shown = changes.slice(0, MOST_CHANGES).map((text) => shorten(text, 160).replace(/\.$/, ''));
    const rest = changes.length > shown.length ? [count(changes.length - shown.length, 'more change')] : [];
    return changes.length ? [`${code(`${name} ${after}`)} says: ${[...shown, ...rest].join('; ')}.`] : [];
  });
  const along = moves
    .filter((move) => move.indirect)
    .map((move) => `${describeMove(move)}${stepOf(move) ? ` (${stepOf(move)})` : ''}`);
  return [...told, ...(along.length ? [`Its dependencies move too: ${listOf(along, 5)}.`] : [])];
}

/** A published chart gets another version. */
export const isBump = ({ moves = [] }: ReportedRelease): boolean => moves.some((move) => move.source);
