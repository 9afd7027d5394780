import { cached, once } from '../model/data/collections.ts';
import { replaceGenerated } from '../model/data/generated.ts';
import { isMap, isScalar, type Maybe, toJson } from '../model/data/json.ts';
import type { Echo } from '../model/privacy/provenance.ts';
import { type Span, wordsIn } from '../model/privacy/words.ts';
import { GENERATED } from '../model/prose.ts';
import { differingSpans } from './spans.ts';
import { textOf, type Veil } from './veil.ts';
import { Vocabulary } from './vocabulary.ts';
import { isWording } from './wording.ts';

/* A finding is public wording, ours or a program's, around text that it repeats from an object or from the values. */

function addHiddenWords(value: Maybe, veil: Veil, found: Set<string>): void {
  const add = (text: string, spans: Span[]) => {
    for (const word of spans.flatMap((span) => wordsIn(text.slice(...span)))) found.add(word);
  };
  if (value === undefined) return;
  if (isScalar(value)) add(textOf(value), veil.spans(value));
  if (isMap(value)) for (const key of Object.keys(value)) add(key, veil.keySpans(key));
  const parts = Array.isArray(value) ? value.entries() : Object.entries(isMap(value) ? value : {});
  for (const [step, after] of parts) addHiddenWords(after, veil.below({ step, before: undefined, after }), found);
}

/** Tells whether a word is one that is hidden in some version of a tree. */
export function hiddenWordTest(versions: Maybe[], veil: Veil): (word: string) => boolean {
  const text = once(() => toJson(versions));
  const hidden = once(() => {
    const found = new Set<string>();
    for (const version of versions) addHiddenWords(version, veil, found);
    return found;
  });
  const verdicts = new Map<string, boolean>();
  return (word) => cached(verdicts, word, () => text().includes(word) && hidden().has(word));
}

/** What a text repeats of a release's private inputs, and of the hidden words of the tree that it is about. */
export function repeatedSpans(text: string, vocabulary: Vocabulary, isHidden: (word: string) => boolean): Span[] {
  const isPrivate = (word: string) => {
    const isInput = vocabulary.isInPrivateInput(word);
    return vocabulary.has(word) ? isInput && isHidden(word) : isInput || isHidden(word);
  };
  // An escape such as `\n` sticks to the word behind it.
  return vocabulary.privateSpans(text, (word) => isPrivate(word) || (word.length > 5 && isPrivate(word.slice(1))));
}

/** Our own messages have foreign text only between backticks. */
export function betweenBackticks(message: string, spansOf: (text: string) => Span[]): Span[] {
  return [...message.matchAll(/`([^`]+)`/g)].flatMap(({ 1: text = '', index }) =>
    spansOf(text).map(([from, to]): Span => [index + 1 + from, index + 1 + to]),
  );
}

/** The template, and the line in it, that an error is about. */
const placeOf = (error: string) => /\S*templates\/[^\s)]+/.exec(error)?.[0];

/** A program can echo a private input in any form, so only what is known to be public or its own wording stays. */
export function echoedSpans(error: string, { provenance, twin }: Echo): Span[] {
  const vocabulary = new Vocabulary(provenance);
  const byWords = (text: string) => vocabulary.privateSpans(text, (word) => !vocabulary.has(word) && !isWording(word));
  const isSameError = twin !== undefined && placeOf(twin) !== undefined && placeOf(twin) === placeOf(error);
  return isSameError ? differingSpans(error, replaceGenerated(twin, GENERATED), byWords) : byWords(error);
}
