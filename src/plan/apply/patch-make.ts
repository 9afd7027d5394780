import { groupBy } from '../../model/data/collections.ts';
import { equal, get, isMap, type Json, type JsonMap } from '../../model/data/json.ts';
import type { Path } from '../../model/data/path.ts';
import type { Schema } from '../../model/objects/schema.ts';
import {
  DELETE_SCALARS,
  DIRECTIVE,
  ELEMENT_ORDER,
  inOrderOf,
  type MergedList,
  mergedList,
  PatchError,
  RETAIN_KEYS,
} from './patch.ts';
import { sortedAsHelmDoes } from './patch-sort.ts';

/** Helm's patch has two halves: what the chart sets and the live object lacks, and what has left the chart. */
export type Half = 'changes' | 'deletions';

interface ListPatch {
  items: Json[];
  deletedScalars?: Json[];
  order?: Json[];
}

function patchScalars(from: Json[], to: Json[], half: Half): ListPatch {
  if (half === 'changes') {
    const present = new Set(from);
    return { items: to.filter((item) => !present.has(item)), order: equal(from, to) ? undefined : to };
  }
  const wanted = new Set(to);
  const deletedScalars = [...new Set(from)].filter((item) => !wanted.has(item));
  return { items: [], deletedScalars, order: deletedScalars.length ? to : undefined };
}

/** Items that share a merge key are paired in turn, whichever of them the author meant. */
function patchItems(from: Json[], to: Json[], list: MergedList, key: string, half: Half): ListPatch {
  const namesakesIn = (items: Json[]) => groupBy(sortedAsHelmDoes(items, list.idOf), list.idOf);
  const old = namesakesIn(from);
  const now = namesakesIn(to);
  const edits: Json[] = [];
  const deletions: Json[] = [];
  for (const [id, namesakes] of now) {
    for (const [i, item] of namesakes.entries()) {
      const counterpart = old.get(id)?.[i];
      if (!isMap(counterpart) || !isMap(item)) {
        if (half === 'changes') edits.push(item);
        continue;
      }
      const place = [...list.path, { field: key, value: id }];
      const patch = makeHalf(counterpart, item, list.schema.item, half, place, list.schema.patchesBy('retainKeys'));
      if (Object.keys(patch).length) edits.push({ ...patch, [key]: item[key] as Json });
    }
  }
  for (const [id, namesakes] of half === 'deletions' ? old : []) {
    for (const item of namesakes.slice(now.get(id)?.length ?? 0)) {
      deletions.push({ [key]: get(item, key) as Json, [DIRECTIVE]: 'delete' });
    }
  }
  const items = [...inOrderOf(edits, to, list), ...deletions];
  const isReordered = half === 'changes' && !equal(from.map(list.idOf), to.map(list.idOf));
  const order = to.map((item) => ({ [key]: get(item, key) as Json }));
  return { items, order: items.length || isReordered ? order : undefined };
}

function patchList(from: Json[], to: Json[], list: MergedList, half: Half): ListPatch {
  if (!from.length) return { items: half === 'changes' ? to : [] };
  return list.key === undefined ? patchScalars(from, to, half) : patchItems(from, to, list, list.key, half);
}

/** One half of the patch that leads from one object to another. */
export function makeHalf(
  from: JsonMap,
  to: JsonMap,
  schema: Schema,
  half: Half,
  path: Path = [],
  retains = false,
): JsonMap {
  const patch = new Map<string, Json>();
  for (const [key, value] of Object.entries(to)) {
    const old = get(from, key);
    if (equal(old, value)) continue;
    const field = schema.field(key);
    const areMaps = isMap(old) && isMap(value);
    const areLists = Array.isArray(old) && Array.isArray(value);
    if ((areMaps || areLists) && !schema.allows(key)) {
      throw new PatchError(
        [...path, key],
        'is not a field of this kind, so Helm cannot compare it with the deployed one',
      );
    }
    if (areMaps && !field.patchesBy('replace')) {
      const inner = makeHalf(old, value, field, half, [...path, key], field.patchesBy('retainKeys'));
      if (Object.keys(inner).length) patch.set(key, inner);
    } else if (areLists && field.patchesBy('merge')) {
      const { items, deletedScalars, order } = patchList(old, value, mergedList(field, [...path, key]), half);
      if (items.length) patch.set(key, items);
      if (deletedScalars?.length) patch.set(DELETE_SCALARS + key, deletedScalars);
      if (order?.length) patch.set(ELEMENT_ORDER + key, order);
    } else if (half === 'changes') patch.set(key, value);
  }
  const dropped = Object.keys(from).filter((key) => !Object.hasOwn(to, key));
  if (half === 'deletions') for (const key of dropped) patch.set(key, null);

  const kept = Object.keys(to).filter((key) => to[key] !== null);
  const hasExtra = dropped.some((key) => from[key] !== null);
  if (retains && kept.length && (patch.size || hasExtra)) patch.set(RETAIN_KEYS, kept.sort());
  return Object.fromEntries(patch);
}
