import { once } from '../model/data/collections.ts';
import type { Provenance } from '../model/privacy/provenance.ts';
import { IN_WORDS, type Span, standsAlone, unicodePattern, wordPattern, wordsIn } from '../model/privacy/words.ts';
import { GENERATED } from '../model/prose.ts';
import { Finder } from './finder.ts';
import { bridged } from './spans.ts';

/** A shorter private value turns up in public text by chance, so it counts only as a whole text. */
const SHORTEST_LITERAL = 4;

/** A password may have few letters. Its punctuation counts as a word, apart from what JSON and addresses are built of. */
const punctuationRun = unicodePattern(String.raw`[^\s${IN_WORDS}]{3,}`);
const symbol = unicodePattern(String.raw`[^\s${IN_WORDS}"{}[\],:\\/.-]`);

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
    const phrases = [...literals].map((literal) => wordsIn(literal.toLowerCase()));
    return {
      literals,
      finder,
      words: new Set(phrases.flat()),
      pairs: new Set(phrases.flatMap((words) => words.slice(1).map((word, i) => `${words[i]} ${word}`))),
      symbols: new Set([...literals].flatMap((literal) => literal.match(symbol()) ?? [])),
    };
  });

  has(word: string): boolean {
    return this.provenance.publicWords.some((words) => words.has(word)) || this.#nameWords().has(word);
  }

  isInPrivateInput(word: string): boolean {
    return this.#private().words.has(word.toLowerCase());
  }

  #repeatedLiterals(text: string): Span[] {
    const { literals, finder, symbols } = this.#private();
    if (text && literals.has(text.trim())) return [[0, text.length]];
    const spans: Span[] = [];
    finder.scan(text, (literal, at) => {
      const span: Span = [at, at + literal.length];
      if (standsAlone(text, span)) spans.push(span);
    });
    for (const { 0: run, index } of symbols.size ? text.matchAll(punctuationRun()) : []) {
      if ([...run].some((character) => symbols.has(character))) spans.push([index, index + run.length]);
    }
    return spans;
  }

  /** What a text repeats of the private inputs, and its other words that are private. By default, those not public. */
  privateSpans(text: string, isPrivate = (word: string) => !this.has(word)): Span[] {
    const found = [...text.matchAll(wordPattern())];
    const words = found.map(([word]) => word);
    const isHidden = words.map(isPrivate);
    const { pairs } = this.#private();
    // A passphrase may consist of public words, but not in their public order.
    for (let i = 1; pairs.size && i < words.length; i++) {
      if (pairs.has(`${words[i - 1]} ${words[i]}`.toLowerCase())) isHidden.fill(true, i - 1, i + 1);
    }
    // `2027` is a public word, and beside `WINTER` it is the rest of a password.
    const spread = (to: number, from: number) => {
      isHidden[to] ||= Boolean(isHidden[from]) && this.isInPrivateInput(words[to] ?? '');
    };
    for (let i = 1; i < words.length; i++) spread(i, i - 1);
    for (let i = words.length - 2; i >= 0; i--) spread(i, i + 1);
    const spans = found.filter((_, i) => isHidden[i]).map(({ 0: word, index }): Span => [index, index + word.length]);
    return bridged(text, [...spans, ...this.#repeatedLiterals(text)]);
  }
}
