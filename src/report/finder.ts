import { cached } from '../model/data/collections.ts';

const PREFIX = 4;

/** A hash of the last four characters: each step shifts the oldest one out. */
const roll = (hash: number, character: number) =>
  ((hash << 5) ^ (character & 0x1f) ^ ((character >> 5) & 0x1f)) & 0xfffff;

/** Finds any of many strings in one pass over a text, however many there are. */
export class Finder {
  readonly #needles = new Set<string>();
  readonly #short = new Set<string>();
  readonly #lengthsByPrefix = new Map<number, Set<number>>();
  /** Which prefixes exist. Most positions fail this test, and it is far cheaper than the map. */
  #prefixes: Uint8Array | undefined;

  add(needle: string): void {
    if (needle.length < PREFIX) {
      if (needle) this.#short.add(needle);
      return;
    }
    this.#needles.add(needle);
    let prefix = 0;
    for (let i = 0; i < PREFIX; i++) prefix = roll(prefix, needle.charCodeAt(i));
    this.#prefixes ??= new Uint8Array(1 << 20);
    this.#prefixes[prefix] = 1;
    cached(this.#lengthsByPrefix, prefix, () => new Set<number>()).add(needle.length);
  }

  /** Calls `found` for every occurrence, overlapping ones too. */
  scan(text: string, found: (needle: string, at: number) => void): void {
    for (const needle of this.#short) {
      for (let at = text.indexOf(needle); at >= 0; at = text.indexOf(needle, at + 1)) found(needle, at);
    }
    const prefixes = this.#prefixes;
    if (!prefixes) return;
    for (let at = 1 - PREFIX, prefix = 0; at + PREFIX <= text.length; at++) {
      prefix = roll(prefix, text.charCodeAt(at + PREFIX - 1));
      if (at < 0 || !prefixes[prefix]) continue;
      for (const length of this.#lengthsByPrefix.get(prefix) ?? []) {
        const candidate = text.slice(at, at + length);
        if (this.#needles.has(candidate)) found(candidate, at);
      }
    }
  }
}
