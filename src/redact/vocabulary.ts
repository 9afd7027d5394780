import { once } from '../collections.ts';
import { GENERATED } from '../words.ts';
import { Finder } from './finder.ts';
import type { Provenance } from './provenance.ts';
import { bridged, type Span, standsAlone, WORD, wordsIn } from './spans.ts';

/** A shorter private value turns up in public text by chance, so it counts only as a whole text. */
const SHORTEST_LITERAL = 4;

/** A password may have few letters. Its punctuation counts as a word, apart from what JSON and addresses are built of. */
const PUNCTUATION_RUN = /[^\s\p{L}\p{M}\p{N}]{3,}/gu;
const SYMBOL = /[^\s\p{L}\p{M}\p{N}"{}[\],:\\/.-]/gu;

/** The test for text that has no twin to be compared with: a word that no public input has is private. */
export class Vocabulary {
  readonly provenance: Provenance;

  constructor(provenance: Provenance) {
    this.provenance = provenance;
  }

  readonly #nameWords = once(() => new Set([...this.provenance.names, GENERATED].flatMap(wordsIn)));

  readonly #private = once(() => {
    const lines = this.provenance.privateTexts.flatMap((text) => text.split('\n'));
    const literals = new Set(lines.map((line) => line.trim()).filter((line) => !this.provenance.names.has(line)));
    const finder = new Finder();
    for (const literal of literals) if (literal.length >= SHORTEST_LITERAL) finder.add(literal);
    const words = new Set([...literals].flatMap((literal) => wordsIn(literal.toLowerCase())));
    const symbols = new Set([...literals].flatMap((literal) => literal.match(SYMBOL) ?? []));
    return { literals, finder, words, symbols };
  });

  has(word: string): boolean {
    return this.provenance.publicWords.some((words) => words.has(word)) || this.#nameWords().has(word);
  }

  isInPrivateInput(word: string): boolean {
    return this.#private().words.has(word.toLowerCase());
  }

  /** The private values that a text repeats, and its words that are neither public nor `allowed`. */
  privateSpans(text: string, allowed: (word: string) => boolean = () => false): Span[] {
    const spans: Span[] = [];
    if (this.provenance.privateTexts.length) {
      const { literals, finder, symbols } = this.#private();
      if (text && literals.has(text.trim())) return [[0, text.length]];
      finder.scan(text, (literal, at) => {
        const span: Span = [at, at + literal.length];
        if (standsAlone(text, span)) spans.push(span);
      });
      for (const { 0: run, index } of text.matchAll(PUNCTUATION_RUN)) {
        if ([...run].some((character) => symbols.has(character))) spans.push([index, index + run.length]);
      }
    }
    const words = [...text.matchAll(WORD)];
    const isHidden = words.map(([word]) => !this.has(word) && !allowed(word));
    // `2027` is a public word, and beside `WINTER` it is the rest of a password.
    const spread = (to: number, from: number) => {
      isHidden[to] ||= Boolean(isHidden[from]) && this.isInPrivateInput(words[to]?.[0] ?? '');
    };
    for (let i = 1; i < words.length; i++) spread(i, i - 1);
    for (let i = words.length - 2; i >= 0; i--) spread(i, i + 1);
    for (const [i, { 0: word, index }] of words.entries()) if (isHidden[i]) spans.push([index, index + word.length]);
    return bridged(text, spans);
  }
}
