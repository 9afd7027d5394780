import { align, range } from './align.ts';
import { equal, get, isEmpty, isMap, isScalar, type Json, type JsonMap, type Maybe, toJson } from './json.ts';
import { identityField, type Path, type Step, stepTo } from './path.ts';

/** The two sides of one map key or list item. */
export interface Pair {
  step: Step;
  before: Maybe;
  after: Maybe;
}

/** Names in the order of `after`, with each name that left placed behind its old predecessor. */
function mergedOrder(before: string[], after: string[]): string[] {
  const stays = new Set(after);
  const followers = new Map<string | undefined, string[]>([[undefined, []]]);
  let anchor: string | undefined;
  for (const name of before) {
    if (stays.has(name)) {
      anchor = name;
      followers.set(name, []);
    } else followers.get(anchor)?.push(name);
  }
  return [...(followers.get(undefined) ?? []), ...after.flatMap((name) => [name, ...(followers.get(name) ?? [])])];
}

const pairKeys = (before: JsonMap, after: JsonMap): Pair[] =>
  mergedOrder(Object.keys(before), Object.keys(after)).map((key) => ({
    step: key,
    before: get(before, key),
    after: get(after, key),
  }));

const namesIn = (list: Json[], field: string) => list.map((item) => String(get(item, field)));

function pairItems(before: Json[], after: Json[]): Pair[] {
  const field = identityField(before, after);
  if (field) {
    const byName = (list: Json[]) => new Map(namesIn(list, field).map((name, i) => [name, list[i]]));
    const old = byName(before);
    const now = byName(after);
    return mergedOrder([...old.keys()], [...now.keys()]).map((value) => ({
      step: { field, value },
      before: old.get(value),
      after: now.get(value),
    }));
  }
  return align(before.map(toJson), after.map(toJson)).flatMap((run) => {
    const old = range(run.before);
    const now = range(run.after);
    return range([0, Math.max(old.length, now.length)]).map((n) => ({
      step: now[n] ?? old[n] ?? 0,
      before: before[old[n] ?? -1],
      after: after[now[n] ?? -1],
    }));
  });
}

/** The parts of two collections, side by side. One of them may be absent. Undefined for anything else. */
export function pairsOf(before: Maybe, after: Maybe): Pair[] | undefined {
  if (isMap(before) && isMap(after)) return pairKeys(before, after);
  if (Array.isArray(before) && Array.isArray(after)) return pairItems(before, after);
  if (before !== undefined && after !== undefined) return undefined;
  const only = before ?? after;
  if (isScalar(only) || isEmpty(only)) return undefined;
  const field = Array.isArray(only) ? identityField(only) : undefined;
  const parts: [Step, Json][] = Array.isArray(only)
    ? only.map((item, i) => [stepTo(item, i, field), item])
    : Object.entries(only as JsonMap);
  return parts.map(([step, part]) =>
    before === undefined ? { step, before, after: part } : { step, before: part, after },
  );
}

/** The old and new order of the named items that both lists hold, if it differs. */
export function reorderOf(before: Maybe, after: Maybe): { before: string[]; after: string[] } | undefined {
  if (!Array.isArray(before) || !Array.isArray(after)) return undefined;
  const field = identityField(before, after);
  if (!field) return undefined;
  const old = new Set(namesIn(before, field));
  const now = new Set(namesIn(after, field));
  const order = { before: [...old].filter((name) => now.has(name)), after: [...now].filter((name) => old.has(name)) };
  return equal(order.before, order.after) ? undefined : order;
}

export interface Difference {
  path: Path;
  before: Maybe;
  after: Maybe;
  /** The list at `path` holds its items in another order; `before` and `after` are their names. */
  reorder?: boolean;
}

/** What differs, by meaning. A list of scalars, and a list item that comes or goes, are one difference each. */
export function diff(before: Maybe, after: Maybe, path: Path = [], found: Difference[] = []): Difference[] {
  if (equal(before, after)) return found;
  const wholeItem = path.length > 0 && typeof path.at(-1) !== 'string' && (before === undefined || after === undefined);
  const scalars = [before, after].some((side) => Array.isArray(side) && side.length > 0 && side.every(isScalar));
  const pairs = wholeItem || scalars ? undefined : pairsOf(before, after);
  if (!pairs) found.push({ path, before, after });
  const order = pairs && reorderOf(before, after);
  if (order) found.push({ path, ...order, reorder: true });
  for (const pair of pairs ?? []) diff(pair.before, pair.after, [...path, pair.step], found);
  return found;
}
