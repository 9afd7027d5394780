import { buildMap, get, isMap, type JsonMap, keysOf, type Maybe } from './data/json.ts';
import type { Path } from './data/path.ts';
import type { Change } from './plan.ts';

/** How Helm layers values files: maps merge, anything else is replaced. */
export function mergeValues(under: JsonMap, over: JsonMap): JsonMap {
  return buildMap(keysOf(under, over), (key) => {
    const below = get(under, key);
    const above = get(over, key);
    if (isMap(below) && isMap(above)) return mergeValues(below, above);
    return above === undefined ? below : above;
  });
}

export interface ValuesPlan {
  before: JsonMap;
  after: JsonMap;
  changes: Change[];
  /** Values that only the deployed release has, and that the upgrade will drop. */
  dropped: Path[];
}

export interface Layers {
  defaults: JsonMap;
  user: JsonMap;
}

/** One encrypted value, and what the render gets for it. */
export interface Encrypted {
  key: Path;
  ciphertext: string;
  /** Undefined: it is left out, so the chart's default applies. */
  value: Maybe;
  from: 'decryption' | 'deployed' | 'default' | 'stand-in';
}
