import { digest } from './bytes.ts';
import { get, isEmpty, isMap, type JsonMap, type Maybe, mapValues, without } from './data/json.ts';
import { at, forEachLeaf, keysBeforeList } from './data/path.ts';
import type { Snapshot } from './snapshot.ts';
import { type Layers, mergeValues } from './values.ts';

/* Which keys the user sets, and which of them a chart has among its defaults. */

/** A chart in the repository sets its subcharts' values as a user does. */
function settingsOf({ user, authored = {}, offered = {} }: Layers): JsonMap {
  return mergeValues(
    mapValues(authored, (value, key) => (key in offered ? value : undefined)),
    user,
  );
}

export function offeredBy({ defaults, authored, offered = {} }: Layers): JsonMap {
  return authored ? mergeValues(offered, without(authored, Object.keys(offered))) : defaults;
}

export function keysSetBy(layers: Layers): string[][] {
  const keys = new Map<string, string[]>();
  forEachLeaf(settingsOf(layers), (leaf, path) => {
    const key = keysBeforeList(path);
    if (key.length && leaf !== null) keys.set(JSON.stringify(key), key);
  });
  return [...keys.values()];
}

/** A key as far as its first step that the defaults lack. Below an empty default, any key is known. */
export function unknownPart(key: string[], offered: JsonMap): string[] | undefined {
  let here: Maybe = offered;
  for (const [i, step] of key.entries()) {
    if (i > 0 && (!isMap(here) || isEmpty(here) || step === 'global')) return undefined;
    here = get(here, step);
    if (here === undefined) return key.slice(0, i + 1);
  }
  return undefined;
}

/** The keys that the head side sets and the base side does not. */
export function newKeys({ base, head }: Snapshot['values']): string[][] {
  if (!base || !head) return [];
  const old = settingsOf(base);
  return keysSetBy(head).filter((key) => at(old, key) === undefined);
}

export function knownNewKeys(values: Snapshot['values']): string[][] {
  const keys = newKeys(values);
  const offered = keys.length && values.head ? offeredBy(values.head) : {};
  return keys.filter((key) => !unknownPart(key, offered));
}

/** One release tells another by this that it has a use for a key in a file that they share. */
export const valueId = (key: string[]): string => `value/${digest(JSON.stringify(key)).slice(0, 12)}`;
