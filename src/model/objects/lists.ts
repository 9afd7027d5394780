import { get, type Json, type Maybe, toJson } from '../data/json.ts';
import type { Schema } from './schema.ts';

/** What identifies an item of a merged list, spelled as in `managedFields`. No keys: the item is its own key. */
export function itemKey(item: Json, keys: readonly string[], schema: Schema): string {
  if (!keys.length) return `v:${toJson(item)}`;
  const fields = keys.toSorted().map((key) => [key, get(item, key) ?? schema.item.field(key).node.default]);
  return `k:${toJson(Object.fromEntries(fields))}`;
}

/** Items by key. A repeated key gets a counter, so that no item is lost. */
export function indexItems(list: Maybe, keys: readonly string[], schema: Schema): Map<string, Json> {
  const items = new Map<string, Json>();
  const repeats = new Map<string, number>();
  for (const item of Array.isArray(list) ? list : []) {
    const key = itemKey(item, keys, schema);
    const seen = repeats.get(key) ?? 0;
    repeats.set(key, seen + 1);
    items.set(seen ? `${key}#${seen}` : key, item);
  }
  return items;
}
