import {
  buildMap,
  equal,
  get,
  isEmpty,
  isMap,
  type Json,
  type JsonMap,
  keysOf,
  type Maybe,
} from '../../model/data/json.ts';
import { type Path, stepTo } from '../../model/data/path.ts';
import { indexItems } from '../../model/objects/lists.ts';
import { narrow, type Owner, ownersOf, ownsWhole, writerOf } from '../../model/objects/managed-fields.ts';
import type { Schema } from '../../model/objects/schema.ts';
import type { Conflict } from '../../model/plan.ts';
import type { Upgrade } from '../../model/snapshot.ts';

/** Where the server removes the last part of a collection that stays, it leaves a null. */
const orNull = (merged: Json, before: Json): Json => (isEmpty(merged) && !isEmpty(before) ? null : merged);

/**
 * The server's order for a merged list. It walks the live list and keeps what the chart lacks where it is. At the next
 * item that both have, it puts in the chart's items up to that one. The rest of the chart's come last.
 */
function mergedOrder(live: string[], chart: string[]): string[] {
  const [inLive, inChart] = [new Set(live), new Set(chart)];
  const shared = chart.flatMap((key, index) => (inLive.has(key) ? [{ key, end: index + 1 }] : [])).values();
  const runs: string[][] = [];
  let awaited = shared.next().value;
  let placed = 0;
  for (const key of live) {
    if (!inChart.has(key)) runs.push([key]);
    if (key !== awaited?.key) continue;
    runs.push(chart.slice(placed, awaited.end));
    placed = awaited.end;
    awaited = shared.next().value;
  }
  return [...runs.flat(), ...chart.slice(placed)];
}

interface Place {
  path: Path;
  schema: Schema;
  helm: Owner[];
  others: Owner[];
  /** A struct's field stays while anybody owns a part of it. A list item or map entry needs an owner of its own. */
  isField: boolean;
}

/**
 * Server-side apply as Helm's field manager: what the chart sets wins, and what Helm applied before and nobody else owns
 * is removed. `migrating` makes Helm's client-side writes its own first, as Helm does when it changes method.
 */
export function serverSideApply(live: JsonMap, head: JsonMap, root: Schema, upgrade: Upgrade) {
  const conflicts: Conflict[] = [];

  const below = (place: Place, key: string, step: Path[number], schema: Schema, isField: boolean): Place => ({
    path: [...place.path, step],
    schema,
    helm: narrow(place.helm, key),
    others: narrow(place.others, key),
    isField,
  });

  function mergeParts(now: Json, next: Maybe, place: Place): Maybe {
    const { schema } = place;
    if (isMap(now) && !schema.isAtomicMap && (isMap(next) || next == null)) {
      return buildMap(keysOf(now, next), (key) =>
        merge(get(now, key), get(next, key), below(place, `f:${key}`, key, schema.field(key), schema.declares(key))),
      );
    }
    const keys = schema.listKeys;
    if (!Array.isArray(now) || !keys || !(Array.isArray(next) || next == null)) return undefined;
    const have = indexItems(now, keys, schema);
    const want = indexItems(next, keys, schema);
    return mergedOrder([...have.keys()], [...want.keys()]).flatMap((id, index) => {
      const step = stepTo(have.get(id) ?? want.get(id) ?? null, index, keys[0]);
      const item = merge(have.get(id), want.get(id), below(place, id, step, schema.item, false));
      return item === undefined ? [] : [item];
    });
  }

  function merge(now: Maybe, next: Maybe, place: Place): Maybe {
    if (now === undefined) return next;
    if (next === undefined) {
      if (!place.helm.length) return now;
      const released = place.isField || place.helm.some(ownsWhole);
      if (released && !(place.isField ? place.others.length : place.others.some(ownsWhole))) return undefined;
      const rest = mergeParts(now, next, place);
      if (rest === undefined) return now;
      return isEmpty(rest) && !place.others.length ? undefined : orNull(rest, now);
    }
    const merged = mergeParts(now, next, place);
    if (merged !== undefined) return orNull(merged, now);
    if (place.others.length && !equal(now, next)) {
      conflicts.push({ path: place.path, managers: [...new Set(place.others.map((owner) => owner.manager))] });
    }
    return next;
  }

  const owners = ownersOf(live);
  const isHelm = (owner: Owner) => owner.manager === writerOf(upgrade) && (owner.applied || upgrade.migrating);
  const place = { path: [], schema: root, helm: owners.filter(isHelm), others: owners.filter((o) => !isHelm(o)) };
  return { result: merge(live, head, { ...place, isField: true }) as JsonMap, conflicts };
}
