import { diff } from '../../model/data/diff.ts';
import { buildMap, equal, isMap, type JsonMap } from '../../model/data/json.ts';
import { at, forEachLeaf, keysBeforeList, type Path } from '../../model/data/path.ts';
import type { Change } from '../../model/plan.ts';
import type { Move } from '../../model/snapshot.ts';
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

/** A chart's author edits a few values along with its version. More than this come with a copy of somebody else's chart. */
const MOST_AUTHORED = 10;

/** Flags the changes that come with a chart's new version, and that nobody here has made. */
function withDefaults(changes: Change[], stored: Layers, base: Layers, head: Layers, moves: Move[]): Change[] {
  if (!moves.length) return changes;
  const isSet = ({ path }: Change) =>
    [stored, base, head].some(({ user }) => at(user, keysBeforeList(path)) !== undefined);
  const isAuthored = ({ path }: Change) =>
    head.authored !== undefined &&
    [base.authored, head.authored].some((own) => at(own, keysBeforeList(path)) !== undefined);
  const authored = changes.filter((change) => !isSet(change) && isAuthored(change));
  const isCopy = moves.some(({ source }) => source) && authored.length > MOST_AUTHORED;
  return changes.map((change) => {
    const isDefault = change.cause === 'pr' && !isSet(change) && (isCopy || !isAuthored(change));
    return isDefault ? { ...change, default: true } : change;
  });
}

export function planValues(stored: Layers, base: Layers, head: Layers, moves: Move[] = []): ValuesPlan {
  const effective = ({ defaults, user }: Layers) => effectiveValues(defaults, user);
  const versions = { stored: effective(stored), base: effective(base), head: effective(head) };
  const before = versions.stored;
  const after = versions.head;
  const dropped: Path[] = [];
  forEachLeaf(stored.user, (_, path) => {
    const isSet = [base, head].some(({ user }) => at(user, path) !== undefined);
    if (path.length && !isSet && !equal(at(before, path), at(after, path))) dropped.push(path);
  });
  const found = diff(before, after).map((difference) => ({ ...difference, cause: causeOf(difference, versions) }));
  const changes = withDefaults(found, stored, base, head, moves);
  // A plan is kept until the whole run is redacted, and values can be large.
  return changes.length ? { before, after, changes, dropped } : { before: {}, after: {}, changes, dropped };
}
