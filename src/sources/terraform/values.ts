import { parseValues } from '../../adapters/helm/chart.ts';
import { applySetFlags, assignments, integerKeys } from '../../adapters/helm/set-flags.ts';
import type { Json, JsonMap, Maybe } from '../../model/data/json.ts';
import { get, getList, getText, isMap, isScalar, mapValues } from '../../model/data/json.ts';
import { at, forEachLeaf, type Path } from '../../model/data/path.ts';
import { UserError } from '../../model/errors.ts';
import type { SetFlag } from '../../model/helm-args.ts';
import { type GivenValues, markFor, mergeValues } from '../../model/values.ts';

/** A resource before or after the change. The two other trees have `true` wherever that holds for it. */
export interface Attributes {
  address: string;
  values: JsonMap;
  sensitive: Maybe;
  unknown: Maybe;
}

/** Whether it holds at a path, above it or anywhere below it. */
export function holdsAt(flags: Maybe, path: Path): boolean {
  if (path.some((_, length) => at(flags, path.slice(0, length)) === true)) return true;
  const isSet = (value: Maybe): boolean =>
    value === true || (!isScalar(value) && Object.values(value as JsonMap).some(isSet));
  return isSet(at(flags, path));
}

const SET_LISTS = ['set', 'set_list', 'set_sensitive'];

const blanked = (value: Json): Json => (isMap(value) ? mapValues(value, blanked) : null);

/** The provider's parser may quote what it cannot read. */
function parsed(text: string, label: string): JsonMap {
  try {
    return parseValues(Buffer.from(text), label);
  } catch {
    throw new UserError(`${label} is not a valid YAML map.`);
  }
}

/** The provider merges `values`, and then applies each `set` in its order. */
export function valuesOf({ address, values: resource, sensitive, unknown }: Attributes): GivenValues {
  const given = {
    values: {},
    known: {},
    integers: [],
    secrets: [],
    variables: [],
    unread: [],
  } as Required<GivenValues>;
  const noteUnread = (name: string) => given.unread.push({ name, id: markFor(`${address} ${name}`) });
  const noteSecrets = (value: Json) => forEachLeaf(value, (leaf) => given.secrets.push(String(leaf)));
  for (const key of ['values', ...SET_LISTS]) if (get(unknown, key) === true) noteUnread(key);
  // Write-only values are in no plan and no state.
  if (resource.set_wo_revision) noteUnread('set_wo');

  function merge(layer: JsonMap, isSecret: boolean): void {
    given.values = mergeValues(given.values, layer);
    given.known = mergeValues(given.known, isSecret ? (blanked(layer) as JsonMap) : layer);
    if (isSecret) noteSecrets(layer);
  }

  for (const [i, text] of getList(resource, 'values').entries()) {
    if (holdsAt(unknown, ['values', i])) noteUnread(`values[${i}]`);
    else merge(parsed(String(text ?? ''), `${address}: values[${i}]`), holdsAt(sensitive, ['values', i]));
  }
  for (const list of SET_LISTS) {
    for (const [i, entry] of getList(resource, list).entries()) {
      const name = getText(entry, 'name');
      if (name === undefined) {
        noteUnread(`${list}[${i}]`);
        continue;
      }
      const isSecret = list === 'set_sensitive' || holdsAt(sensitive, [list, i]);
      const own =
        list === 'set_list'
          ? `{${getList(entry, 'value')
              .filter((item) => item !== null)
              .join(',')}}`
          : (getText(entry, 'value') ?? '');
      const text = holdsAt(unknown, [list, i, 'value']) ? markFor(`${address} ${name}`) : own;
      const type = getText(entry, 'type');
      if (type === 'literal') {
        merge(parsed(`${name}: ${text}`, `${address}: the value of ${name}`), isSecret);
        continue;
      }
      const set: SetFlag = { flag: type === 'string' ? 'set-string' : 'set', text: `${name}=${text}` };
      given.values = applySetFlags(given.values, [set], new Map());
      given.known = applySetFlags(given.known, [isSecret ? { flag: 'set', text: `${name}=null` } : set], new Map());
      given.integers.push(...integerKeys([set]));
      if (isSecret) noteSecrets(assignments(set).map(({ value }) => value));
    }
  }
  return given;
}
