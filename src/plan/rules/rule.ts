import { get, getList, getMap, isMap, type Json, type JsonMap, type Maybe, toJson } from '../../model/data/json.ts';
import type { Path } from '../../model/data/path.ts';
import { code } from '../../model/prose.ts';
import type { Format } from './formats.ts';

/* The words in which the API server's rules for built-in types are written. A field may be a path with dots. */

/** The field `''` is the struct itself. A reason never quotes a value, which may be a secret. */
export type Refuse = (field: string, reason: string) => void;

/** Calls `refuse` for each field of a normalized struct that the API server will not take. */
export type Rule = (value: JsonMap, refuse: Refuse, path: Path) => void;

/** By the name of the Go type. */
export type Rules = Record<string, Rule[]>;

export const fieldOf = (value: Maybe, field: string): Maybe => get(value, ...field.split('.'));

const isSet = (value: JsonMap, field: string) => fieldOf(value, field) !== undefined;
const names = (fields: string[]) => fields.map((field) => code(field)).join(', ');

export const holds =
  (field: string, reason: string, test: (value: JsonMap) => boolean): Rule =>
  (value, refuse) => {
    if (!test(value)) refuse(field, reason);
  };

export const when =
  (applies: (value: JsonMap, path: Path) => unknown, ...rules: Rule[]): Rule =>
  (value, refuse, path) => {
    if (applies(value, path)) for (const rule of rules) rule(value, refuse, path);
  };

export const is =
  (field: string, ...wanted: Maybe[]) =>
  (value: JsonMap): boolean =>
    wanted.includes(fieldOf(value, field));

export const required =
  (...fields: string[]): Rule =>
  (value, refuse) => {
    for (const field of fields) if (!isSet(value, field)) refuse(field, 'is required');
  };

/** `circumstance` completes "may not be set". */
export const forbidden = (field: string, circumstance: string): Rule =>
  holds(field, `may not be set ${circumstance}`, (value) => !isSet(value, field));

/** For a string, or each string of a list. */
export const text = (field: string, format: Format): Rule =>
  holds(field, `must be ${format.wanted}`, (value) =>
    [fieldOf(value, field)].flat().every((item) => typeof item !== 'string' || format.test(item)),
  );

export const entries =
  (field: string, keys: Format, values?: Format): Rule =>
  (holder, refuse) => {
    for (const [key, value] of Object.entries(getMap(holder, field))) {
      if (!keys.test(key)) refuse(field, `has the key ${code(key)}, which must be ${keys.wanted}`);
      if (typeof value === 'string' && values && !values.test(value))
        refuse(field, `has a bad value for ${code(key)}: ${values.wanted}`);
    }
  };

export function between(field: string, least: number, most = Infinity): Rule {
  const wanted = most === Infinity ? `at least ${least}` : `between ${least} and ${most}`;
  return holds(field, `must be ${wanted}`, (value) => {
    const number = fieldOf(value, field);
    return typeof number !== 'number' || (number >= least && number <= most);
  });
}

export const notNegative = (...fields: string[]): Rule => when(() => true, ...fields.map((field) => between(field, 0)));

export const port = (field: string): Rule => between(field, 1, 65535);

export const exactlyOne = (...fields: string[]): Rule =>
  holds('', `needs exactly one of ${names(fields)}`, (value) => fields.filter((f) => isSet(value, f)).length === 1);

export const atMostOne = (...fields: string[]): Rule =>
  holds('', `may have only one of ${names(fields)}`, (value) => fields.filter((f) => isSet(value, f)).length <= 1);

export const hasRepeats = (keys: unknown[]): boolean => new Set(keys).size < keys.length;

/** Items that lack the first of the `keys` are not compared. */
export const distinct = (field: string, ...keys: [string, ...string[]]): Rule =>
  holds(field, `has two items of one ${keys.join(' and ')}`, (value) => {
    const items = getList(value, field).filter((item) => get(item, keys[0]) !== undefined);
    return !hasRepeats(items.map((item) => toJson(keys.map((key) => get(item, key) ?? null))));
  });

/** Applies rules to a part whose own type is checked less strictly elsewhere. */
export const inside =
  (field: string, ...rules: Rule[]): Rule =>
  (value, refuse, path) => {
    const refuseInside: Refuse = (part, reason) => refuse(part ? `${field}.${part}` : field, reason);
    const parts: Json[] = [fieldOf(value, field) ?? []].flat();
    for (const part of parts.filter(isMap)) for (const rule of rules) rule(part, refuseInside, [...path, field]);
  };

/** The number in a field that takes a count or a percentage. NaN if it is neither. */
export function amountOf(value: Maybe): number {
  if (typeof value !== 'string') return Number(value ?? 0);
  return /^\d+%$/.test(value) ? Number.parseInt(value, 10) : Number.NaN;
}

export const countOrPercent = (field: string, mostPercent = 100): Rule =>
  holds(
    field,
    `must be a number that is not negative, or a percentage${mostPercent === 100 ? ' up to 100' : ''}`,
    (holder) => {
      const value = get(holder, field);
      return amountOf(value) >= 0 && (typeof value !== 'string' || amountOf(value) <= mostPercent);
    },
  );
