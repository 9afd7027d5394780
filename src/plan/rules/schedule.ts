import type { Format } from './formats.ts';

/* Kubernetes reads a dialect of its own: five fields, no `L` or `#`, and Sunday only as 0. */

const MONTHS = 'jan feb mar apr may jun jul aug sep oct nov dec'.split(' ');
const DAYS = 'sun mon tue wed thu fri sat'.split(' ');

const FIELDS = [
  { least: 0, most: 59, names: [] },
  { least: 0, most: 23, names: [] },
  { least: 1, most: 31, names: [] },
  { least: 1, most: 12, names: MONTHS },
  { least: 0, most: 6, names: DAYS },
];

function isRange(range: string, { least, most, names }: { least: number; most: number; names: string[] }): boolean {
  const [, from, to = from, step = '1'] =
    /^([*?]|\+?\w+)(?:-(\+?\w+))?(?:\/(\+?\d+))?$/.exec(range.toLowerCase()) ?? [];
  if (from === undefined || to === undefined || Number(step) === 0) return false;
  if (from === '*' || from === '?') return true;
  const numberOf = (word: string) => {
    if (names.includes(word)) return least + names.indexOf(word);
    return /^\+?\d+$/.test(word) ? Number(word) : Number.NaN;
  };
  return numberOf(from) >= least && numberOf(from) <= numberOf(to) && numberOf(to) <= most;
}

export const schedule: Format = {
  wanted: 'five cron fields, or a word such as `@daily`, with the zone in `timeZone`',
  test(text) {
    if (text.startsWith('@'))
      return /^@(yearly|annually|monthly|weekly|daily|midnight|hourly|every [-+\d.].*)$/.test(text);
    const fields = text.trim().split(/\s+/);
    const isValid = (limits: (typeof FIELDS)[number], i: number) =>
      fields[i]?.split(',').every((range) => range === '' || isRange(range, limits));
    return fields.length === FIELDS.length && FIELDS.every(isValid);
  },
};

export const timeZone: Format = {
  wanted: 'a time zone such as Europe/Berlin',
  test(name) {
    try {
      return Boolean(new Intl.DateTimeFormat('en', { timeZone: name }));
    } catch {
      return false;
    }
  },
};
