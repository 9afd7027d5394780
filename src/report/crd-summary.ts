import {
  equal,
  get,
  getList,
  getMap,
  getText,
  isMap,
  type JsonMap,
  keysOf,
  type Maybe,
  mapValues,
  without,
} from '../model/data/json.ts';
import type { Path } from '../model/data/path.ts';
import { count, listOf } from '../model/prose.ts';

/* A CRD's schema runs to thousands of lines. This says in one what changes in it. */

interface Tally {
  /** Paths in the CRD. */
  added: Path[];
  removed: Path[];
  tightened: Path[];
  reworded: number;
  other: number;
}

const MOST_NAMED = 200;

export const isInSchema = (path: Path): boolean => path[0] === 'spec' && path[1] === 'versions' && path[3] === 'schema';

export function withoutSchemas(crd: JsonMap | undefined): JsonMap | undefined {
  if (!crd || !isMap(crd.spec)) return crd;
  const stripped = (version: Maybe) => (isMap(version) ? without(version, ['schema']) : (version ?? null));
  return {
    ...crd,
    spec: mapValues(crd.spec, (value, key) => (key === 'versions' ? getList(crd, 'spec', key).map(stripped) : value)),
  };
}

const gains = (before: Maybe, after: Maybe) =>
  Array.isArray(after) && after.some((item) => !(Array.isArray(before) && before.some((old) => equal(old, item))));

/** Whether a keyword's change can refuse an object that was valid. */
function isTighter(keyword: string, before: Maybe, after: Maybe): boolean {
  if (/^(nullable|x-kubernetes-(preserve-unknown-fields|int-or-string))$/.test(keyword)) return before === true;
  if (after === undefined) return false;
  if (keyword === 'required' || keyword === 'x-kubernetes-validations') return gains(before, after);
  if (keyword === 'enum') return before === undefined || gains(after, before);
  if (keyword.startsWith('min')) return before === undefined || Number(after) > Number(before);
  if (keyword.startsWith('max')) return before === undefined || Number(after) < Number(before);
  return /^(type|pattern|format|oneOf|allOf|not|exclusive\w+|multipleOf)$/.test(keyword);
}

function compare(before: Maybe, after: Maybe, path: Path, tally: Tally): void {
  let isTightened = false;
  for (const keyword of keysOf(before, after)) {
    const [old, now] = [get(before, keyword), get(after, keyword)];
    if (equal(old, now)) continue;
    if (keyword === 'properties') {
      for (const field of keysOf(old, now)) {
        const below = [...path, keyword, field];
        if (get(old, field) === undefined) tally.added.push(below);
        else if (get(now, field) === undefined) tally.removed.push(below);
        else compare(get(old, field), get(now, field), below, tally);
      }
    } else if (/^(items|additionalProperties)$/.test(keyword) && isMap(old) && isMap(now))
      compare(old, now, [...path, keyword], tally);
    else if (keyword === 'description') tally.reworded++;
    else if (isTighter(keyword, old, now)) isTightened = true;
    else tally.other++;
  }
  if (isTightened) tally.tightened.push(path);
}

const versionsOf = (crd: JsonMap | undefined) =>
  new Map(
    getList(crd, 'spec', 'versions').map((version) => [
      getText(version, 'name') ?? '',
      getMap(version, 'schema', 'openAPIV3Schema'),
    ]),
  );

/** `show` gives a path as it may be printed. Undefined if no schema changes. */
export function summarizeCrd(
  before: JsonMap | undefined,
  after: JsonMap | undefined,
  show: (path: Path) => string,
): string | undefined {
  const [old, now] = [versionsOf(before), versionsOf(after)];
  const pathOf = (name: string): Path => ['spec', 'versions', { field: 'name', value: name }];
  const versionName = (name: string) => /name=(.*)\]$/.exec(show(pathOf(name)))?.[1] ?? '';
  // A field's whole path is long, and the same field often stands in many places.
  const fieldName = (path: Path) =>
    show(path)
      .replace(/^.*?openAPIV3Schema|\.(properties(?=[.[])|items(?=\.|$))/g, '')
      .split('.')
      .slice(-2)
      .filter(Boolean)
      .join('.') || 'the root';
  const fields = (paths: Path[], verb: string) => {
    const names = [...new Set(paths.slice(0, MOST_NAMED).map(fieldName))];
    return paths.length ? [`${count(paths.length, 'field')} ${verb} (${listOf(names, 3)})`] : [];
  };

  const parts = [...new Set([...old.keys(), ...now.keys()])].flatMap((name) => {
    if (!old.has(name) || !now.has(name)) return [`${versionName(name)} ${old.has(name) ? 'removed' : 'added'}`];
    const tally: Tally = { added: [], removed: [], tightened: [], reworded: 0, other: 0 };
    compare(old.get(name), now.get(name), [...pathOf(name), 'schema', 'openAPIV3Schema'], tally);
    const changes = [
      ...fields(tally.removed, 'removed'),
      ...fields(tally.tightened, 'tightened'),
      ...fields(tally.added, 'added'),
      ...(tally.other ? [count(tally.other, 'other change')] : []),
      ...(tally.reworded ? [`${count(tally.reworded, 'description')} reworded`] : []),
    ];
    return changes.length ? [`${versionName(name)}: ${changes.join(', ')}`] : [];
  });
  return parts.length ? parts.join('; ') : undefined;
}
