import { count, visible } from '../model/prose.ts';
import type { ReportedChange, ReportedRelease, ShownJson } from '../model/report.ts';
import { shorten } from './escape.ts';

const MOST_DEFAULTS = 30;

const isBlank = (value: ShownJson | undefined) =>
  value === undefined || value === null || value === '' || (typeof value === 'object' && !Object.keys(value).length);

function inline(value: ShownJson | undefined): string {
  const isPlain = typeof value === 'string' && /^\S+( \S+)*$/.test(value);
  return shorten(visible(isPlain ? value : JSON.stringify(value)), 60);
}

function lineOf({ path, before, after }: ReportedChange): string {
  if (before === undefined) return `+ ${path}: ${inline(after)}`;
  if (after === undefined) return `- ${path}: ${inline(before)}`;
  const [old, now] = [inline(before), inline(after)];
  return `! ${path}: ${old === now ? '(changed)' : `${old} → ${now}`}`;
}

/** The changed defaults of the charts that move, a line each: changed ones, then removed, then added. */
export function defaultsOf({ values }: ReportedRelease): { title: string; lines: string[] } | undefined {
  const all = values.filter((change) => change.default);
  if (!all.length) return undefined;
  const filled = all.filter(({ before, after }) => !isBlank(before) || !isBlank(after)).map(lineOf);
  const lines = [...'!-+'].flatMap((mark) => filled.filter((line) => line.startsWith(mark))).slice(0, MOST_DEFAULTS);
  const rest = [
    ...(filled.length > lines.length ? [`${filled.length - lines.length} more`] : []),
    ...(all.length > filled.length ? [count(all.length - filled.length, 'empty one')] : []),
  ];
  return {
    title: count(all.length, 'changed default'),
    lines: [...lines, ...(rest.length ? [`# … ${rest.join(' and ')}`] : [])],
  };
}
