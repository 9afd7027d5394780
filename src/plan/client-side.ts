import { buildMap, equal, get, isMap, type Json, keysOf, type Maybe, mapValues } from '../json.ts';
import { indexItems, interleave } from './lists.ts';
import type { Schema } from './schema.ts';

const withoutNulls = (value: Json): Json =>
  isMap(value) ? mapValues(value, (child) => (child === null ? undefined : withoutNulls(child))) : value;

function mergeList(live: Json[], stored: Maybe, head: Json[], schema: Schema): Json[] {
  const key = schema.node['x-kubernetes-patch-merge-key'];
  const repeats = (list: Maybe) =>
    key && Array.isArray(list) && new Set(list.map((item) => get(item, key))).size < list.length;
  // One port for both TCP and UDP shares a merge key. The full key tells the two apart.
  const keys = [live, stored, head].some(repeats) ? (schema.listKeys ?? []) : key ? [key] : [];
  const [now, old, next] = [
    indexItems(live, keys, schema),
    indexItems(stored, keys, schema),
    indexItems(head, keys, schema),
  ];
  return interleave(now.keys(), next.keys()).flatMap((id) => {
    const item = strategicMerge(now.get(id), old.get(id), next.get(id), schema.item, schema.patchesBy('retainKeys'));
    return item === undefined ? [] : [item];
  });
}

/**
 * Helm's three-way merge for built-in kinds: what the chart sets wins, what left the chart is removed, and the rest of
 * the live object stays.
 */
export function strategicMerge(live: Maybe, stored: Maybe, head: Maybe, schema: Schema, retainKeys = false): Maybe {
  if (head === undefined) return stored === undefined ? live : undefined;
  if (head === null) return undefined;
  if (Array.isArray(head) && Array.isArray(live) && schema.patchesBy('merge'))
    return mergeList(live, stored, head, schema);
  if (!isMap(head) || !isMap(live) || schema.patchesBy('replace')) return withoutNulls(head);
  const keys = retainKeys || schema.patchesBy('retainKeys') ? keysOf(head) : keysOf(live, head);
  return buildMap(keys, (key) => strategicMerge(get(live, key), get(stored, key), get(head, key), schema.field(key)));
}

/** Helm's two-way merge for custom resources: only what changed in the chart is sent, so drift elsewhere stays. */
export function mergePatch(live: Maybe, stored: Maybe, head: Maybe): Maybe {
  if (equal(stored, head)) return live;
  if (head === undefined || head === null) return undefined;
  if (!isMap(head)) return head;
  return buildMap(keysOf(live, head), (key) => mergePatch(get(live, key), get(stored, key), get(head, key)));
}
