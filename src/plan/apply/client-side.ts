import { buildMap, equal, get, isMap, type JsonMap, keysOf, type Maybe } from '../../model/data/json.ts';
import type { Schema } from '../../model/objects/schema.ts';
import { applyPatch } from './patch-apply.ts';
import { makeHalf } from './patch-make.ts';

/**
 * Helm's three-way merge for built-in kinds: what the chart sets wins, what left the chart is removed, and the rest of
 * the live object stays. It goes through the same patch as Helm, because list items that share a merge key do not come
 * out as that rule says. Throws a PatchError where the upgrade fails.
 */
export function strategicMerge(live: JsonMap, stored: JsonMap | undefined, head: JsonMap, schema: Schema): JsonMap {
  const deletions = makeHalf(stored ?? {}, head, schema, 'deletions');
  const patch = applyPatch(deletions, makeHalf(live, head, schema, 'changes'), schema, 'patch');
  return applyPatch(live, patch, schema, 'object');
}

/** Helm's two-way merge for custom resources: only what changed in the chart is sent, so drift elsewhere stays. */
export function mergePatch(live: Maybe, stored: Maybe, head: Maybe): Maybe {
  if (equal(stored, head)) return live;
  if (head === undefined || head === null) return undefined;
  if (!isMap(head)) return head;
  return buildMap(keysOf(live, head), (key) => mergePatch(get(live, key), get(stored, key), get(head, key)));
}
