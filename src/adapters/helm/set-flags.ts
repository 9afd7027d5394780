import { get, isMap, type Json, type JsonMap, type Maybe, parseJson, readInteger } from '../../model/data/json.ts';
import { UserError } from '../../model/errors.ts';
import { type SetFlag, setFlags } from '../../model/helm-args.ts';
import { mergeValues } from '../../model/values.ts';

/* Helm applies the flags itself. They are read here for the values diff, and to find the files that they name. */

export type Key = (string | number)[];

const unescaped = (text: string) => text.replace(/\\(.)/gs, '$1');

/** `a.b[0].c`, where `\.` is a dot in a name. */
export const parseKey = (text: string): Key =>
  [...text.matchAll(/\[(\d{1,5})\]|((?:\\.|[^.[\\])+)/gs)].map(([, index, name]) =>
    index ? Number(index) : unescaped(name ?? ''),
  );

export function withValue(parent: Maybe, [step, ...rest]: Key, value: Json): Json {
  if (step === undefined) return value;
  if (typeof step === 'string')
    return { ...(isMap(parent) && parent), [step]: withValue(get(parent, step), rest, value) };
  const list = Array.isArray(parent) ? parent : [];
  return Array.from({ length: Math.max(list.length, step + 1) }, (_, i) =>
    i === step ? withValue(list[i], rest, value) : (list[i] ?? null),
  );
}

function typed(text: string): Json {
  if (/^(true|false|null)$/i.test(text)) return JSON.parse(text.toLowerCase());
  return /^(0|[-+]?[1-9]\d{0,17})$/.test(text) ? readInteger(text) : text;
}

const malformed = (flag: string) => new UserError(`A value of --${flag} is not of the form key=value.`);

/** The shortest start of `text` that is JSON and ends before a comma. */
function leadingJson(text: string): [Json, number] {
  for (let end = text.indexOf(','); ; end = text.indexOf(',', end + 1)) {
    const candidate = end < 0 ? text : text.slice(0, end);
    try {
      return [parseJson(candidate.trim() || 'null'), candidate.length];
    } catch {
      if (end < 0) throw malformed('set-json');
    }
  }
}

/** The value that a text starts with, and its length. */
function leadingValue(flag: SetFlag['flag'], text: string): [Json, number] {
  if (flag === 'set-literal') return [text, text.length];
  if (flag === 'set-json') return leadingJson(text);
  const scalar = (raw: string) => (flag === 'set' ? typed(unescaped(raw)) : unescaped(raw));
  const list = flag === 'set-file' ? null : /^\{((?:\\.|[^}\\])*)\}/s.exec(text);
  if (list) return [(list[1] ?? '').split(/(?<!\\),/).map(scalar), list[0].length];
  const raw = /^(?:\\.|[^,\\])*/s.exec(text)?.[0] ?? '';
  return [scalar(raw), raw.length];
}

/** The assignments of one flag. For `--set-file` the value is the file's name. */
export function assignments({ flag, text }: SetFlag): { key: string; value: Json }[] {
  const found: { key: string; value: Json }[] = [];
  for (let rest = text; rest; ) {
    const key = /^((?:\\.|[^=,\\])+)=/s.exec(rest)?.[1];
    if (!key) throw malformed(flag);
    rest = rest.slice(key.length + 1);
    const [value, length] = leadingValue(flag, rest);
    found.push({ key, value });
    rest = rest.slice(length + 1);
  }
  return found;
}

export function setFiles(sets: SetFlag[]): string[] {
  const files = sets.filter(({ flag, text }) => flag === 'set-file' && text.includes('='));
  return files.flatMap(({ text }) =>
    text.split(/(?<!\\),/).map((part) => unescaped(part.slice(part.indexOf('=') + 1))),
  );
}

/** `files` holds the text of each file that `--set-file` names. */
export function applySetFlags(values: JsonMap, sets: SetFlag[], files: Map<string, string>): JsonMap {
  let result = values;
  for (const set of setFlags.flatMap((flag) => sets.filter((candidate) => candidate.flag === flag))) {
    if (set.flag === 'set-json' && set.text.trim().startsWith('{'))
      result = mergeValues(result, leadingJson(set.text)[0] as JsonMap);
    else {
      for (const { key, value } of assignments(set)) {
        result = withValue(
          result,
          parseKey(key),
          set.flag === 'set-file' ? (files.get(String(value)) ?? '') : value,
        ) as JsonMap;
      }
    }
  }
  return result;
}

/** The keys that `--set` gives an integer. */
export const integerKeys = (sets: SetFlag[]): string[] =>
  sets
    .filter(({ flag }) => flag === 'set')
    .flatMap(assignments)
    .filter(({ value }) => Number.isInteger(value))
    .map(({ key }) => key);
