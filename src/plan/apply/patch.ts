import { get, isMap, type Json, type Maybe } from '../../model/data/json.ts';
import type { Path } from '../../model/data/path.ts';
import type { Schema } from '../../model/objects/schema.ts';

/* The words of a strategic merge patch, which Helm makes client-side and the API server applies. */

export const DIRECTIVE = '$patch';
export const RETAIN_KEYS = '$retainKeys';
/** Each is followed by the name of a list. */
export const ELEMENT_ORDER = '$setElementOrder/';
export const DELETE_SCALARS = '$deleteFromPrimitiveList/';

/** Helm cannot make the patch, or the server cannot apply it. */
export class PatchError extends Error {
  readonly path: Path;

  constructor(path: Path, reason: string) {
    super(reason);
    this.path = path;
  }
}

/** A list that is merged item by item. */
export interface MergedList {
  path: Path;
  schema: Schema;
  /** Undefined for a list of scalars. */
  key: string | undefined;
  /** An item's merge key, or the scalar itself. Several items may share one. */
  idOf(item: Json): string;
}

export function mergedList(schema: Schema, path: Path): MergedList {
  const key = schema.node['x-kubernetes-patch-merge-key'];
  const idOf = (item: Json) => {
    const id = key === undefined ? item : get(item, key);
    if (id === undefined) throw new PatchError(path, `has an item without \`${key}\`, so Helm cannot merge it`);
    return String(id);
  };
  return { path, schema, key, idOf };
}

export const isDeletion = (item: Maybe): boolean => isMap(item) && item[DIRECTIVE] === 'delete';

/** Where each merge key first occurs. */
export function positionsIn(items: Json[], { idOf }: MergedList): Map<string, number> {
  return new Map(items.map((item, i): [string, number] => [idOf(item), i]).reverse());
}

/** In the order of `model`, with items that share a key side by side, and deletions last. */
export function inOrderOf(items: Json[], model: Json[], list: MergedList): Json[] {
  const positions = positionsIn(model, list);
  const rank = (item: Json) => (isDeletion(item) ? model.length : (positions.get(list.idOf(item)) ?? 0));
  return items.toSorted((a, b) => rank(a) - rank(b));
}
