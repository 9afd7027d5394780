import { cached } from './collections.ts';
import { get, isMap, type Json, type Maybe } from './json.ts';

/** A list item, named by one of its fields. */
export interface ItemStep {
  field: string;
  value: string;
}
export type Step = string | number | ItemStep;
export type Path = readonly Step[];

export function formatPath(path: Path): string {
  return path
    .map((step, i) => {
      if (typeof step === 'number') return `[${step}]`;
      if (typeof step !== 'string') return `[${step.field}=${step.value}]`;
      return /^[^\s.[\]"]+$/.test(step) ? `${i ? '.' : ''}${step}` : `[${JSON.stringify(step)}]`;
    })
    .join('');
}

export const startsWith = (path: Path, ...keys: string[]): boolean => keys.every((key, i) => path[i] === key);

/** The map keys that a path starts with, up to its first list item. */
export const keysBeforeList = (path: Path): string[] =>
  path.slice(
    0,
    [...path, 0].findIndex((step) => typeof step !== 'string'),
  ) as string[];

const indexes = new WeakMap<Json[], Map<string, Map<string, Json>>>();

export function stepInto(value: Maybe, step: Step): Maybe {
  if (typeof step === 'string') return get(value, step);
  if (!Array.isArray(value)) return undefined;
  if (typeof step === 'number') return value[step];
  const byField = cached(indexes, value, () => new Map());
  const index = cached(byField, step.field, () => new Map(value.map((item) => [String(get(item, step.field)), item])));
  return index.get(step.value);
}

export const at = (value: Maybe, path: Path): Maybe => path.reduce(stepInto, value);

const identityFields = ['mountPath', 'containerPort', 'port', 'name', 'host', 'alert', 'record', 'title'];

/** The field that tells the items of these lists apart, if there is one. */
export function identityField(...lists: Json[][]): string | undefined {
  const names = (field: string, list: Json[]) =>
    list
      .map((item) => get(item, field))
      // A generated name, which carries a mark, differs on every render and identifies nothing.
      .filter((name) => typeof name === 'number' || (typeof name === 'string' && !name.includes('\uFDD0')));
  return identityFields.find((field) =>
    lists.every((list) => new Set(names(field, list).map(String)).size === list.length),
  );
}

/** The step that leads to each item of a list. */
export const stepTo = (item: Json, index: number, field: string | undefined): Step =>
  field ? { field, value: String(get(item, field)) } : index;

/** Calls `visit` for every scalar and every empty collection. */
export function forEachLeaf(value: Maybe, visit: (leaf: Json, path: Path) => void, path: Path = []): void {
  if (Array.isArray(value) && value.length) {
    const field = identityField(value);
    for (const [i, item] of value.entries()) forEachLeaf(item, visit, [...path, stepTo(item, i, field)]);
  } else if (isMap(value) && Object.keys(value).length) {
    for (const [key, child] of Object.entries(value)) forEachLeaf(child, visit, [...path, key]);
  } else if (value !== undefined) visit(value, path);
}
