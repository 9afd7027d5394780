import { parse, stringify } from 'lossless-json';
import { limits } from '../limits.ts';

/** Integers beyond 2^53 are bigints, because the cluster keeps their digits. */
export type Json = null | boolean | number | bigint | string | Json[] | JsonMap;
export interface JsonMap {
  [key: string]: Json;
}
export type Maybe = Json | undefined;

export const isMap = (value: unknown): value is JsonMap =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

export const isScalar = (value: Maybe): boolean => typeof value !== 'object' || value === null;

export const isEmpty = (value: Maybe): boolean => !isScalar(value) && Object.keys(value as object).length === 0;

/** Reads own keys only: `constructor` is a legal key in a ConfigMap. */
export function get(value: Maybe, ...keys: string[]): Maybe {
  let found = value;
  for (const key of keys) found = isMap(found) && Object.hasOwn(found, key) ? found[key] : undefined;
  return found;
}

export function getText(value: Maybe, ...keys: string[]): string | undefined {
  const found = get(value, ...keys);
  return typeof found === 'string' ? found : undefined;
}

export function getList(value: Maybe, ...keys: string[]): Json[] {
  const found = get(value, ...keys);
  return Array.isArray(found) ? found : [];
}

export function getMap(value: Maybe, ...keys: string[]): JsonMap {
  const found = get(value, ...keys);
  return isMap(found) ? found : {};
}

/** A map with each key's value from `make`. Keys for which it returns undefined are left out. */
export function buildMap(keys: Iterable<string>, make: (key: string) => Maybe): JsonMap {
  let map: JsonMap = {};
  for (const key of keys) {
    const value = make(key);
    if (value === undefined) continue;
    // Assigning to this key would set the prototype.
    if (key === '__proto__') map = { ...map, [key]: value };
    else map[key] = value;
  }
  return map;
}

export const mapValues = (map: JsonMap, change: (value: Json, key: string) => Maybe): JsonMap =>
  buildMap(Object.keys(map), (key) => change(map[key] as Json, key));

export const without = (map: JsonMap, keys: readonly string[]): JsonMap =>
  mapValues(map, (value, key) => (keys.includes(key) ? undefined : value));

export const keysOf = (...values: Maybe[]): Set<string> =>
  new Set(values.flatMap((value) => (isMap(value) ? Object.keys(value) : [])));

export function equal(a: Maybe, b: Maybe): boolean {
  if (a === b) return true;
  if (Array.isArray(a)) return Array.isArray(b) && a.length === b.length && a.every((item, i) => equal(item, b[i]));
  if (!isMap(a) || !isMap(b)) return false;
  const keys = Object.keys(a);
  return keys.length === Object.keys(b).length && keys.every((key) => equal(a[key], get(b, key)));
}

export function readInteger(digits: string): number | bigint {
  const number = Number(digits);
  return Number.isSafeInteger(number) ? number : BigInt(digits);
}

/** The native parser is several times faster, and exact unless the text holds a long integer. */
export function parseJson(text: string): Json {
  if (!/[:,[]\s?-?\d{16,}\s*[,\]}]/.test(text)) return JSON.parse(text);
  return parse(text, null, (digits) => (/^-?\d+$/.test(digits) ? readInteger(digits) : Number(digits))) as Json;
}

const STRING_OR_KEY = /"[^"\\]*(?:\\.[^"\\]*)*"(\s*:)?/g;

function countKeys(value: Json, depth: number): number {
  if (depth > limits.nesting) throw new RangeError('The JSON is nested too deeply.');
  if (isScalar(value)) return 0;
  const children = Object.values(value as JsonMap);
  return children.reduce<number>((sum, child) => sum + countKeys(child, depth + 1), isMap(value) ? children.length : 0);
}

/** Refuses a repeated key, whose first value would be lost. */
export function parseStrictJson(text: string): Json {
  const value = parseJson(text);
  let keys = 0;
  for (const [, colon] of text.matchAll(STRING_OR_KEY)) if (colon) keys++;
  if (keys !== countKeys(value, 0)) throw new SyntaxError('The JSON repeats a key.');
  return value;
}

/** Go's encoder also escapes the characters that are special in HTML. */
export const escapeLikeGo = (json: string): string =>
  json.replace(/[<>&]/g, (character) => `\\u00${character.charCodeAt(0).toString(16)}`);

/** The native printer is several times faster, and refuses only a bigint. */
export function toJson(value: unknown): string {
  try {
    return JSON.stringify(value) ?? 'null';
  } catch {
    return stringify(value) ?? 'null';
  }
}
