import { cached } from '../model/data/collections.ts';
import type { Pair } from '../model/data/diff.ts';
import { replaceGenerated } from '../model/data/generated.ts';
import { get, isMap, isScalar, type Json, type JsonMap, type Maybe, toJson } from '../model/data/json.ts';
import { identityField, type Path, stepInto, stepTo } from '../model/data/path.ts';
import type { Schema } from '../model/objects/schema.ts';
import type { Witness } from '../model/privacy/provenance.ts';
import { isInPublishedSchema, isPublicField } from '../model/privacy/public-types.ts';
import { type Span, wordsIn } from '../model/privacy/words.ts';
import { GENERATED } from '../model/prose.ts';
import { blank, differingSpans, intersect } from './spans.ts';
import type { Vocabulary } from './vocabulary.ts';

/** The text of a scalar that spans refer to. */
export const textOf = (value: Maybe): string => replaceGenerated(String(value), GENERATED);

const everything = (text: string): Span[] => [[0, text.length]];

const strayKeys = new WeakMap<JsonMap, Map<string, string | undefined>>();

/** A key that is made of private text is spelled otherwise in the twin, where it is the same key by position. */
function twinKey(real: JsonMap, twin: JsonMap, key: string): string | undefined {
  if (Object.hasOwn(twin, key)) return key;
  const pairs = cached(strayKeys, real, () => {
    const ours = Object.keys(real).filter((name) => !Object.hasOwn(twin, name));
    const theirs = Object.keys(twin).filter((name) => !Object.hasOwn(real, name));
    return new Map(ours.length === theirs.length ? ours.map((name, i) => [name, theirs[i]]) : []);
  });
  return pairs.get(key);
}

function twinItem(real: Json[], twin: Json[], index: number): Maybe {
  if (twin.length === real.length) return twin[index];
  const field = identityField(real, twin);
  return field && stepInto(twin, stepTo(real[index] as Json, index, field));
}

const positions = new WeakMap<Json[], Map<string, Map<string, number>>>();

/** Where an item is in a list, by one of its fields or, without `field`, by all of it. */
function positionIn(list: Json[], field: string, wanted: string): number | undefined {
  const keyOf = (item: Json) => (field ? String(get(item, field)) : toJson(item));
  const byField = cached(positions, list, () => new Map());
  return cached(byField, field, () => new Map(list.map((item, i) => [keyOf(item), i]))).get(wanted);
}

function itemsFor(list: Json[], { step, before, after }: Pair): number[] {
  if (typeof step === 'string') return [];
  if (typeof step !== 'number') return [positionIn(list, step.field, step.value) ?? -1];
  const found = [before, after].flatMap((item) => {
    if (item === undefined) return [];
    return list[step] === item ? step : (positionIn(list, '', toJson(item)) ?? step);
  });
  return [...new Set(found)];
}

function witnessesBelow({ real, twin }: Witness, pair: Pair): Witness[] {
  // Where the twin has one value in place of a collection, all that is inside stems from private text.
  const inherited = isScalar(twin) && twin !== null ? twin : undefined;
  const { step } = pair;
  if (isMap(real) && typeof step === 'string') {
    if (!Object.hasOwn(real, step)) return [];
    const key = isMap(twin) ? twinKey(real, twin, step) : undefined;
    return [{ real: real[step], twin: key === undefined ? inherited : get(twin, key) }];
  }
  if (!Array.isArray(real)) return [];
  return itemsFor(real, pair)
    .filter((index) => index in real)
    .map((index) => ({ real: real[index], twin: Array.isArray(twin) ? twinItem(real, twin, index) : inherited }));
}

interface Spot {
  witnesses: Witness[];
  path: Path;
  /** Undefined in a release's values. */
  schema: Schema | undefined;
}

/** Tells which words at one place of a tree are not known to be public. */
export class Veil {
  /** Undefined: nothing is private. */
  readonly #vocabulary: Vocabulary | undefined;
  readonly #parent: Veil | undefined;
  readonly #pair: Pair | undefined;
  #found: Spot | undefined;

  static readonly none = new Veil(undefined);

  private constructor(vocabulary: Vocabulary | undefined, parent?: Veil, pair?: Pair) {
    this.#vocabulary = vocabulary;
    this.#parent = parent;
    this.#pair = pair;
  }

  static over(witnesses: Witness[], vocabulary: Vocabulary, schema?: Schema): Veil {
    const veil = new Veil(vocabulary);
    veil.#found = { witnesses, path: [], schema };
    return veil;
  }

  below(pair: Pair): Veil {
    return this.#vocabulary ? new Veil(this.#vocabulary, this, pair) : this;
  }

  /** Looked up only when asked for, because most lines of a large object are never shown. */
  get #spot(): Spot {
    if (!this.#found) {
      const pair = this.#pair as Pair;
      const { witnesses, path, schema } = (this.#parent as Veil).#spot;
      this.#found = {
        witnesses: witnesses.flatMap((witness) => witnessesBelow(witness, pair)),
        path: [...path, pair.step],
        schema: typeof pair.step === 'string' ? schema?.field(pair.step) : schema?.item,
      };
    }
    return this.#found;
  }

  /** For a key of the map at this place. */
  keySpans(key: string): Span[] {
    const vocabulary = this.#vocabulary;
    if (!vocabulary) return [];
    const { witnesses, schema, path } = this.#spot;
    if (witnesses.some(({ twin }) => get(twin, key) !== undefined) || schema?.declares(key)) return [];
    for (const { real, twin } of witnesses) {
      if (!isMap(real) || !Object.hasOwn(real, key) || twin === undefined || twin === null) continue;
      const counterpart = isMap(twin) ? twinKey(real, twin, key) : '';
      if (counterpart !== undefined) return differingSpans(key, counterpart, everything);
    }
    return isInPublishedSchema(path)
      ? []
      : vocabulary.privateSpans(key, (word) => !vocabulary.has(word) && !HELM_KEY_WORDS.has(word));
  }

  /** For the scalar at this place, within its `textOf`. */
  spans(value: Json): Span[] {
    const vocabulary = this.#vocabulary;
    if (!vocabulary || value === null || typeof value === 'boolean') return [];
    const { witnesses, schema, path } = this.#spot;
    if (witnesses.some(({ real, twin }) => real === value && twin === value)) return [];
    if (schema && isPublicField(value, path, schema, vocabulary.provenance.names)) return [];

    const text = textOf(value);
    const rendered = witnesses.filter(({ real }) => real !== undefined && isScalar(real));
    const same = rendered.filter(({ real }) => textOf(real) === text);
    const withTwin = same.filter(({ twin }) => twin !== undefined);
    if (withTwin.length) return withTwin.map((witness) => renderedSpans(witness, vocabulary)).reduce(intersect);
    if (same.length) return vocabulary.privateSpans(text);
    return isInPublishedSchema(path) ? [] : clusterSpans(text, rendered, vocabulary);
  }
}

/** The label and annotations that Helm itself adds to every object. */
const HELM_KEY_WORDS = new Set(wordsIn('app.kubernetes.io/managed-by meta.helm.sh/release-name namespace'));

/** In rendered text, what changes with the private inputs. */
function renderedSpans({ real, twin }: Witness, vocabulary: Vocabulary): Span[] {
  if (real === twin) return [];
  const text = textOf(real);
  if (twin === undefined) return vocabulary.privateSpans(text);
  if (twin === null || !isScalar(twin)) return everything(text);
  return differingSpans(text, textOf(twin), (lines) => vocabulary.privateSpans(lines));
}

/** In text that only the cluster has, all but the public words that a render has in the same place. */
function clusterSpans(text: string, rendered: Witness[], vocabulary: Vocabulary): Span[] {
  if (text === GENERATED) return [];
  const { declaredWords } = vocabulary.provenance;
  const isDeclared = (span: Span) => {
    const words = wordsIn(text.slice(...span));
    return words.length > 0 && words.every((word) => declaredWords.has(word));
  };
  return rendered
    .map((witness) => blank(textOf(witness.real), renderedSpans(witness, vocabulary)))
    .map((reference) => differingSpans(text, reference, everything))
    .reduce(intersect, everything(text))
    .filter((span) => !isDeclared(span));
}
