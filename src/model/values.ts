import { digest } from './bytes.ts';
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
  /** The `values.yaml` of a chart in the repository. */
  authored?: JsonMap;
  /** The subcharts' own defaults, each under its key. */
  offered?: JsonMap;
}

/** One encrypted value, and what the render gets for it. */
export interface Encrypted {
  key: Path;
  ciphertext: string;
  /** Undefined: it is left out, so the chart's default applies. */
  value: Maybe;
  from: 'decryption' | 'deployed' | 'default' | 'stand-in';
}

/** The values that a tool has put together for a release. */
export interface GivenValues {
  /** With a mark wherever a value could not be read. */
  values: JsonMap;
  /** The keys, as `--set` spells them, that Helm gets as integers. From a file every number is a float. */
  integers: string[];
  /** Private, whatever their key. */
  secrets: string[];
  /** A tree that is public as it is. Without one, the values are templated: a word is public if the repository has it. */
  known?: JsonMap;
  /** What the templates were given besides the repository. */
  variables: string[];
  /** Whole sets of values that could not be read. The deployed values stand in for them. */
  unread: { name: string; id: string }[];
}

export const MARK = 'helmplan-sealed-';

/** Text that stands for a value that cannot be read. It passes through templates and YAML as it is. */
export const markFor = (id: string): string => MARK + digest(id).slice(0, 12);
