import { diff } from '../../model/data/diff.ts';
import { buildMap, equal, isMap, type JsonMap } from '../../model/data/json.ts';
import { at, forEachLeaf, type Path } from '../../model/data/path.ts';
import { type Layers, mergeValues, type ValuesPlan } from '../../model/values.ts';
import { causeOf } from './cause.ts';

/** The user's values over the chart's defaults. A null removes a default. */
function effectiveValues(defaults: JsonMap, user: JsonMap): JsonMap {
  const prune = (map: JsonMap): JsonMap =>
    buildMap(Object.keys(map), (key) => {
      const value = map[key];
      return isMap(value) ? prune(value) : (value ?? undefined);
    });
  return prune(mergeValues(defaults, user));
}

export function planValues(stored: Layers, base: Layers, head: Layers): ValuesPlan {
  const effective = ({ defaults, user }: Layers) => effectiveValues(defaults, user);
  const versions = { stored: effective(stored), base: effective(base), head: effective(head) };
  const before = versions.stored;
  const after = versions.head;
  const dropped: Path[] = [];
  forEachLeaf(stored.user, (_, path) => {
    const isSet = [base, head].some(({ user }) => at(user, path) !== undefined);
    if (path.length && !isSet && !equal(at(before, path), at(after, path))) dropped.push(path);
  });
  const changes = diff(before, after).map((difference) => ({ ...difference, cause: causeOf(difference, versions) }));
  // A plan is kept until the whole run is redacted, and values can be large.
  return changes.length ? { before, after, changes, dropped } : { before: {}, after: {}, changes, dropped };
}
