/** A part of a text that is to be hidden. */
export type Span = [from: number, to: number];

export const WORD = /[\p{L}\p{M}\p{N}]+/gu;
const WORD_CHARACTER = /[\p{L}\p{M}\p{N}]/u;

export const wordsIn = (text: string): string[] => text.match(WORD) ?? [];

/** Whether a span neither starts nor ends in the middle of a word. */
export function standsAlone(text: string, [from, to]: Span): boolean {
  const splitsWord = (at: number) => WORD_CHARACTER.test(text[at - 1] ?? '') && WORD_CHARACTER.test(text[at] ?? '');
  return !splitsWord(from) && !splitsWord(to);
}
