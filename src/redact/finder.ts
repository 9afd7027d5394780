import { cached } from '../json.ts';

const PREFIX = 4;

const prefixHash = (text: string, i: number) =>
  (((text.charCodeAt(i) * 31 + text.charCodeAt(i + 1)) * 31 + text.charCodeAt(i + 2)) * 31 + text.charCodeAt(i + 3)) &
  0xfffff;

/** Finds any of many strings in one pass over a text, however many there are. */
export class Finder {
  readonly #needles = new Set<string>();
  readonly #short = new Set<string>();
  readonly #lengthsByPrefix = new Map<number, Set<number>>();

  add(needle: string): void {
    if (needle.length < PREFIX) {
      if (needle) this.#short.add(needle);
      return;
    }
    this.#needles.add(needle);
    cached(this.#lengthsByPrefix, prefixHash(needle, 0), () => new Set<number>()).add(needle.length);
  }

  /** Calls `found` for every occurrence, overlapping ones too. */
  scan(text: string, found: (needle: string, at: number) => void): void {
    for (const needle of this.#short) {
      for (let at = text.indexOf(needle); at >= 0; at = text.indexOf(needle, at + 1)) found(needle, at);
    }
    for (let at = 0; this.#needles.size && at + PREFIX <= text.length; at++) {
      const lengths = this.#lengthsByPrefix.get(prefixHash(text, at));
      if (!lengths) continue;
      for (const length of lengths) {
        const candidate = text.slice(at, at + length);
        if (this.#needles.has(candidate)) found(candidate, at);
      }
    }
  }
}
