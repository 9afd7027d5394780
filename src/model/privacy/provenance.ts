import type { Maybe } from '../data/json.ts';
import type { Placed } from '../objects/manifest.ts';

/**
 * One version of an object or of the values, beside its twin: the same thing made with a stand-in for every private
 * input. Whatever the two have in common is public. Without private inputs they are identical.
 */
export interface Witness {
  real: Maybe;
  /** Undefined: the chart cannot be rendered with stand-ins, or then has nothing in this place. */
  twin: Maybe;
}

/** What is known about where one release's text comes from. */
export interface Provenance {
  /** The words of its public inputs. */
  publicWords: ReadonlySet<string>[];
  /** The values of its private inputs. */
  privateTexts: string[];
  /** Words of deployed values that the repository lacks, and that are public by their type or by `public-values`. */
  declaredWords: ReadonlySet<string>;
  /** The identities of the release, its chart and its objects. */
  names: ReadonlySet<string>;
}

export const nothingKnown: Provenance = {
  publicWords: [],
  privateTexts: [],
  declaredWords: new Set(),
  names: new Set(),
};

/** All that hiding needs to know about one planned release. */
export interface Trace {
  provenance: Provenance;
  objects: Map<Placed, Witness[]>;
  values: Witness[];
  /** It has no private input, and every change stems from the repository. */
  isPlain: boolean;
  /** For a release that Helm could not render. */
  echo?: Echo;
}

/** What tells a program's own words in its error from the private inputs that it repeats. */
export interface Echo {
  provenance: Provenance;
  /** Its error with stand-ins for those inputs, if it failed then too. */
  twin?: string;
}
