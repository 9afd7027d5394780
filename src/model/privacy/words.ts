import { once } from '../data/collections.ts';

/** A part of a text that is to be hidden. */
export type Span = [from: number, to: number];

/** What words are made of, for a character class. */
export const IN_WORDS = String.raw`\p{L}\p{M}\p{N}`;

/** A pattern with Unicode classes is slow to build, and as a literal it is built several times while the code loads. */
export const unicodePattern = (source: string, flags = 'gu'): (() => RegExp) => once(() => new RegExp(source, flags));

export const wordPattern = unicodePattern(`[${IN_WORDS}]+`);
const wordCharacter = unicodePattern(`[${IN_WORDS}]`, 'u');

export const wordsIn = (text: string): string[] => text.match(wordPattern()) ?? [];

/** Whether a span neither starts nor ends in the middle of a word. */
export function standsAlone(text: string, [from, to]: Span): boolean {
  const isInWord = (at: number) => wordCharacter().test(text[at] ?? '');
  const splitsWord = (at: number) => isInWord(at - 1) && isInWord(at);
  return !splitsWord(from) && !splitsWord(to);
}
