import { cached } from '../model/data/collections.ts';
import { replaceGenerated } from '../model/data/generated.ts';
import { escapeLikeGo } from '../model/data/json.ts';
import { type Span, standsAlone } from '../model/privacy/words.ts';
import { GENERATED } from '../model/prose.ts';
import type { Shown } from '../model/report.ts';
import { looksRandom } from './credential-keys.ts';
import { credentialsIn } from './credentials.ts';
import { Finder } from './finder.ts';
import { blank } from './spans.ts';

/** Hiding `true`, `5432` or `postgres` wherever it occurs would make the plan unreadable and give the value away. */
export const isDistinctive = (value: string) =>
  value.length >= 6 && !/^([A-Z]?[a-z]{1,11}|[A-Z]{1,11}|\d{1,7}|v?\d+(\.\d+)+|\W+)$/.test(value);

/** How sure it is that a value is secret. The surer, the plainer it may be and still be hidden everywhere. */
export type Certainty = 'possible' | 'credential' | 'always';

const COMMON =
  /^(password|changeme|changeit|postgres(ql)?|localhost|production|development|disabled|required|optional|database|internal|external|kubernetes)$/i;

const isRecognisable = (value: string, certainty: Certainty) =>
  certainty === 'always' ||
  isDistinctive(value) ||
  (certainty === 'credential' && /^[a-z]{8,}$/i.test(value) && !COMMON.test(value));

/** The part of a value's base64 that is the same whatever stands around it, for each of the three alignments. */
function base64Cores(bytes: Buffer): string[] {
  const start = bytes.subarray(0, 96);
  return [0, 1, 2].map((skip) =>
    start.subarray(skip, skip + Math.floor((start.length - skip) / 3) * 3).toString('base64'),
  );
}

function spellings(value: string): string[] {
  if (/^[\w.-]*$/.test(value)) return [value];
  const json = JSON.stringify(value).slice(1, -1);
  const query = new URLSearchParams({ v: value }).toString().slice(2).replaceAll('*', '%2A').replaceAll('%7E', '~');
  const goJson = escapeLikeGo(json);
  return [
    value,
    json,
    JSON.stringify(json).slice(1, -1),
    goJson,
    query,
    query.replaceAll('+', '%20'),
    value.replaceAll("'", "''"),
  ];
}

/** The values that a run hides wherever they turn up, public or not: credentials, masks, and what Secrets hold. */
export class Secrets {
  /** `--reveal`: only masks, credentials of the run and the data of Secrets are hidden. */
  readonly reveals: boolean;
  readonly #values = new Map<string, { always: boolean }>();
  readonly #names = new Set<string>();
  #finders: { words: Finder; anywhere: Finder; encoded: Finder } | undefined;

  constructor(reveals = false) {
    this.reveals = reveals;
  }

  /** Hides a value wherever it turns up, if it can be recognised there. */
  add(value: string, certainty: Certainty = 'possible'): void {
    const always = certainty === 'always';
    for (const part of new Set([value, ...value.split('\n')].map((text) => text.trim()))) {
      const skip =
        this.#values.get(part)?.always || !isRecognisable(part, certainty) || /^-----[A-Z ]+-----$/.test(part);
      if (part && !skip) this.#values.set(part, { always });
    }
    // Quoting, escaping and parse errors break a value at its punctuation.
    const runs = value.length <= 200 ? (value.match(/[A-Za-z0-9]{8,}/g) ?? []) : [];
    for (const run of runs.filter(looksRandom)) cached(this.#values, run, () => ({ always: false }));
    this.#finders = undefined;
  }

  /** The name of an object, release or chart. A Secret that repeats it, as a host or a user, does not make it secret. */
  addName(name: string): void {
    this.#names.add(name);
    this.#finders = undefined;
  }

  #build() {
    const finders = { words: new Finder(), anywhere: new Finder(), encoded: new Finder() };
    for (const [value, { always }] of this.#values) {
      const isUnmistakable = always || looksRandom(value);
      if (!isUnmistakable && this.#names.has(value)) continue;
      const plain = isUnmistakable ? finders.anywhere : finders.words;
      // A long text with line breaks is found by its lines.
      if (value.length < 4096 || !value.includes('\n')) for (const spelling of spellings(value)) plain.add(spelling);
      const bytes = Buffer.from(value);
      if (bytes.length < 9 && (always || bytes.length > 5)) plain.add(bytes.toString('base64').replace(/=+$/, ''));
      for (const core of [...base64Cores(bytes), bytes.subarray(0, 48).toString('hex')]) {
        if (core.length >= 8) finders.encoded.add(core);
      }
    }
    return finders;
  }

  /** Where a text holds a known secret or, with `guess`, something that looks like one. */
  spans(text: string, guess = true, depth = 0): Span[] {
    this.#finders ??= this.#build();
    const spans = guess && !this.reveals ? credentialsIn(text) : [];
    this.#finders.anywhere.scan(text, (needle, at) => spans.push([at, at + needle.length]));
    this.#finders.words.scan(text, (needle, at) => {
      if (standsAlone(text, [at, at + needle.length])) spans.push([at, at + needle.length]);
    });
    if (text.length < 8) return spans;
    const inside: number[] = [];
    this.#finders.encoded.scan(text, (_, at) => inside.push(at));
    if (!inside.length && !/[A-Za-z0-9+/]{20}/.test(text)) return spans;
    // Base64 is hidden whole, with its further lines, if a secret shows in it or in what it decodes to.
    let next = 0;
    for (const { 0: token, index } of text.matchAll(/(?:[A-Za-z0-9+/]{60,76}\r?\n[ \t]*)*[A-Za-z0-9+/]+={0,2}/g)) {
      const end = index + token.length;
      const from = next;
      while ((inside[next] ?? end) < end) next++;
      // What stands in front, such as a path, can shift the start of the encoding.
      const holdsSecret = (skip: number) =>
        this.spans(Buffer.from(token.slice(skip), 'base64').toString(), guess, depth + 1).length > 0;
      if (next > from || (token.length >= 20 && depth < 3 && [0, 1, 2, 3].some(holdsSecret))) spans.push([index, end]);
    }
    return spans;
  }

  /** For text that is public as far as is known: an identity, or a message of our own. */
  hide(original: string): Shown {
    const text = replaceGenerated(original, GENERATED);
    return blank(text, this.spans(text));
  }
}
