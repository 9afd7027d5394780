import { groupBy } from '../../model/data/collections.ts';
import { equal, get, getList, isMap, type Json, type Maybe } from '../../model/data/json.ts';
import { type Path, stepInto } from '../../model/data/path.ts';
import type { Schema } from '../../model/objects/schema.ts';

/** A list in which some version of an object repeats a merge key. */
export interface AmbiguousList {
  path: Path;
  key: string;
  /** The upgrade leaves those items otherwise than the chart has them. */
  isMisapplied: boolean;
}

/** `versions` are normalized: what the chart says, what the upgrade makes of it, and the earlier ones. */
export function ambiguousLists(versions: Maybe[], schema: Schema, path: Path = []): AmbiguousList[] {
  const [head, next] = versions;
  if (isMap(head)) {
    return Object.keys(head).flatMap((name) =>
      schema.declares(name)
        ? ambiguousLists(
            versions.map((version) => get(version, name)),
            schema.field(name),
            [...path, name],
          )
        : [],
    );
  }
  const key = schema.node['x-kubernetes-patch-merge-key'];
  if (!Array.isArray(head) || !key) return [];
  const groups = versions.map((list) => groupBy(getList(list), (item) => String(get(item, key))));
  const repeated = groups.flatMap((byKey) =>
    [...byKey].flatMap(([id, namesakes]) => (namesakes.length > 1 ? [id] : [])),
  );
  if (repeated.length) {
    const [wanted, made] = groups;
    const withoutNodePort = (item: Json) => (isMap(item) ? { ...item, nodePort: 0 } : item);
    const agrees = (id: string) => equal(wanted?.get(id)?.map(withoutNodePort), made?.get(id)?.map(withoutNodePort));
    return [{ path, key, isMisapplied: next !== undefined && !repeated.every(agrees) }];
  }
  return head.flatMap((item) => {
    const step = { field: key, value: String(get(item, key)) };
    return ambiguousLists(
      versions.map((list) => stepInto(list, step)),
      schema.item,
      [...path, step],
    );
  });
}
