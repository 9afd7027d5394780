import { cached } from '../collections.ts';
import { isMap, type Json, type JsonMap, mapValues, without } from '../json.ts';
import { at } from '../plan/path.ts';
import { digest } from '../text.ts';
import type { Key } from './set-flags.ts';

/** SOPS ciphertext, or a reference that helmfile would resolve in a vault. */
const SEALED = /^(ENC\[AES256_GCM,|(secret)?ref\+\w+:\/\/)/;

const isComment = (value: Json) => typeof value === 'string' && SEALED.test(value) && value.endsWith('type:comment]');

/** Stands in for a value that nobody here can read. It is a valid name and valid base64, and differs with the ciphertext. */
function standIn(ciphertext: string, deployed: Json | undefined): Json {
  if (ciphertext.endsWith('type:bool]')) return !deployed;
  const hash = digest(ciphertext);
  return /type:(int|float)\]$/.test(ciphertext)
    ? 10_000 + (Number.parseInt(hash.slice(0, 6), 16) % 20_000)
    : `sops${hash.slice(0, 28)}`;
}

/** Replaces encrypted values by the deployed ones, without a key. One instance serves one side of one release. */
export class Unsealer {
  /** The ciphertexts seen, by key. */
  readonly seen = new Map<string, Set<string>>();
  readonly opened: { key: Key; value: Json; known: boolean }[] = [];
  readonly #deployed: JsonMap;
  readonly #base: Unsealer | undefined;

  constructor(deployed: JsonMap, base?: Unsealer) {
    [this.#deployed, this.#base] = [deployed, base];
  }

  #open(value: Json, key: Key): Json {
    if (Array.isArray(value))
      return value.filter((item) => !isComment(item)).map((item, i) => this.#open(item, [...key, i]));
    if (isMap(value)) return mapValues(value, (child, name) => this.#open(child, [...key, name]));
    if (typeof value !== 'string' || !SEALED.test(value)) return value;
    const [id, deployed] = [JSON.stringify(key), at(this.#deployed, key)];
    cached(this.seen, id, () => new Set()).add(value);
    const known = deployed !== undefined && (this.#base?.seen.get(id)?.has(value) ?? true);
    const opened = known ? deployed : standIn(value, deployed);
    this.opened.push({ key, value: opened, known });
    return opened;
  }

  /** Undefined if the values hold nothing encrypted. */
  unseal(values: JsonMap): JsonMap | undefined {
    const hasMetadata = isMap(values.sops) && ('mac' in values.sops || 'lastmodified' in values.sops);
    const before = this.opened.length;
    const result = this.#open(hasMetadata ? without(values, ['sops']) : values, []) as JsonMap;
    return hasMetadata || this.opened.length > before ? result : undefined;
  }
}
