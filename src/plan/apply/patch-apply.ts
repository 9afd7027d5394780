import {
  get,
  isMap,
  isScalar,
  type Json,
  type JsonMap,
  type Maybe,
  mapValues,
  without,
} from '../../model/data/json.ts';
import type { Path } from '../../model/data/path.ts';
import type { Schema } from '../../model/objects/schema.ts';
import {
  DELETE_SCALARS,
  DIRECTIVE,
  ELEMENT_ORDER,
  inOrderOf,
  isDeletion,
  type MergedList,
  mergedList,
  PatchError,
  positionsIn,
  RETAIN_KEYS,
} from './patch.ts';

/** The server applies a patch to an object. Helm applies one half to the other, and there the directives stay. */
export type PatchTarget = 'object' | 'patch';

/** What a part of a patch becomes where there is nothing to merge it into. */
function standingAlone(value: Json, target: PatchTarget): Maybe {
  if (isScalar(value)) return value;
  if (Array.isArray(value))
    return value.map((item) => standingAlone(item, target)).filter((item) => item !== undefined);
  if (get(value, DIRECTIVE) !== undefined) return undefined;
  return mapValues(value as JsonMap, (child) =>
    child === null && target === 'object' ? undefined : standingAlone(child, target),
  );
}

/** The items that `order` names come in its order. Each other one stays in front of those that it preceded. */
function arranged(items: Json[], order: Json[], oldOrder: Json[], list: MergedList): Json[] {
  const named = positionsIn(order, list);
  const oldPositions = positionsIn(oldOrder, list);
  const others = inOrderOf(
    items.filter((item) => !named.has(list.idOf(item))),
    oldOrder,
    list,
  );
  const result: Json[] = [];
  let next = 0;
  for (const item of inOrderOf(
    items.filter((own) => named.has(list.idOf(own))),
    order,
    list,
  )) {
    const position = oldPositions.get(list.idOf(item)) ?? -1;
    for (let other = others[next]; other !== undefined; other = others[++next]) {
      if ((oldPositions.get(list.idOf(other)) ?? Infinity) >= position) break;
      result.push(other);
    }
    result.push(item);
  }
  return [...result, ...others.slice(next)];
}

/** A deletion takes every item with its key, and an edit lands on the first. */
function mergeItems(
  items: Json[],
  patch: Json[],
  list: MergedList,
  target: PatchTarget,
): { merged: Json[]; unordered: Json[] } {
  const deleted = new Set(patch.filter(isDeletion).map(list.idOf));
  const edits = patch.filter((item) => !isDeletion(item));
  const survivors = items.filter((item) => !deleted.has(list.idOf(item)));
  const unordered = list.key === undefined ? [...new Set(survivors)] : [...survivors];
  const positions = positionsIn(unordered, list);
  for (const edit of edits) {
    const id = list.idOf(edit);
    const position = positions.get(id);
    const item = position === undefined ? undefined : unordered[position];
    if (position === undefined) positions.set(id, unordered.push(edit) - 1);
    else if (isMap(item) && isMap(edit)) {
      const place = [...list.path, { field: list.key ?? '', value: id }];
      unordered[position] = applyPatch(item, edit, list.schema.item, target, place);
    }
  }
  return { merged: arranged(unordered, edits, survivors, list), unordered };
}

/** The edits must be a subsequence of the order. Edits of namesakes are moved side by side, so they may not be. */
function checkOrder(patch: Json[], order: Json[], list: MergedList): void {
  const edits = patch.filter((item) => !isDeletion(item));
  let matched = 0;
  for (const entry of order)
    if (matched < edits.length && list.idOf(edits[matched] as Json) === list.idOf(entry)) matched++;
  if (matched < edits.length) {
    throw new PatchError(list.path, `repeats a \`${list.key}\`, so Helm makes a patch whose order is invalid`);
  }
}

function mergeInOrder(items: Maybe, patch: Maybe, order: Json[], list: MergedList, target: PatchTarget): Maybe {
  if (Array.isArray(patch)) checkOrder(patch, order, list);
  if (!Array.isArray(items)) {
    return Array.isArray(patch) ? arranged(standingAlone(patch, 'patch') as Json[], order, [], list) : items;
  }
  if (!Array.isArray(patch)) return arranged(items, order, items, list);
  const { merged, unordered } = mergeItems(items, patch, list, target);
  // The list is edited in place, so new items that took the place of deleted ones count as old.
  return arranged(merged, order, unordered.slice(0, items.length), list);
}

function mergeField(value: Maybe, patch: Json, schema: Schema, target: PatchTarget, path: Path): Maybe {
  if (patch === null) return target === 'patch' ? null : undefined;
  if (isMap(value) && isMap(patch))
    return schema.patchesBy('replace') ? patch : applyPatch(value, patch, schema, target, path);
  if (!Array.isArray(value) || !Array.isArray(patch)) return standingAlone(patch, target);
  return schema.patchesBy('merge') ? mergeItems(value, patch, mergedList(schema, path), target).merged : patch;
}

export function applyPatch(
  object: JsonMap,
  patch: JsonMap,
  schema: Schema,
  target: PatchTarget,
  path: Path = [],
): JsonMap {
  if (patch[DIRECTIVE] !== undefined) return isDeletion(patch) ? {} : without(patch, [DIRECTIVE]);
  const result = new Map(Object.entries(object));
  const put = (key: string, value: Maybe) => (value === undefined ? result.delete(key) : result.set(key, value));
  const retained = patch[RETAIN_KEYS];
  if (Array.isArray(retained) && target === 'object') {
    for (const key of result.keys()) if (!retained.includes(key)) result.delete(key);
  }
  for (const [key, value] of Object.entries(patch)) {
    const isDirective = key === RETAIN_KEYS || key.startsWith(ELEMENT_ORDER) || key.startsWith(DELETE_SCALARS);
    const name = isDirective ? key.slice(key.indexOf('/') + 1) : key;
    const current = result.get(name);
    if (isDirective && target === 'patch') result.set(key, value);
    if (key.startsWith(ELEMENT_ORDER)) {
      const list = mergedList(schema.field(name), [...path, name]);
      put(name, mergeInOrder(current, get(patch, name), value as Json[], list, target));
    } else if (key.startsWith(DELETE_SCALARS) && target === 'object' && Array.isArray(current)) {
      put(
        name,
        current.filter((item) => !(value as Json[]).includes(item)),
      );
    } else if (!isDirective && !Object.hasOwn(patch, ELEMENT_ORDER + key)) {
      put(key, mergeField(current, value, schema.field(key), target, [...path, key]));
    }
  }
  return Object.fromEntries(result);
}
