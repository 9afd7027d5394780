import { digest } from '../../model/bytes.ts';
import { isMap, type Json, type JsonMap, type Maybe, mapValues, without } from '../../model/data/json.ts';
import { at } from '../../model/data/path.ts';
import { type Encrypted, MARK } from '../../model/values.ts';
import type { Key } from './set-flags.ts';

export const isCiphertext = (text: string): boolean => text.startsWith('ENC[AES256_GCM,');

/** SOPS ciphertext, a reference into a vault, or text with a mark in it. */
export const isSealed = (text: string): boolean =>
  isCiphertext(text) || /^(secret)?ref\+\w+:\/\//.test(text) || text.includes(MARK);

const isComment = (value: Json) => typeof value === 'string' && isCiphertext(value) && value.endsWith('type:comment]');

export const isSopsFile = ({ sops }: JsonMap): boolean => isMap(sops) && ('mac' in sops || 'lastmodified' in sops);

/** What stands for values that nobody here can read. */
export interface Substitutes {
  deployed: JsonMap;
  defaults?: JsonMap;
  decrypted?: JsonMap;
}

/** A valid name, port and base64. It depends on the key alone, because new ciphertext need not be a new value. */
function standIn(key: Key, ciphertext: string): Json {
  if (ciphertext.endsWith('type:bool]')) return false;
  const hash = digest(JSON.stringify(key));
  if (/type:(int|float)\]$|-number$/.test(ciphertext)) return 10_000 + (Number.parseInt(hash.slice(0, 6), 16) % 20_000);
  return `sops${hash.slice(0, 28)}`;
}

/** The guess that changes least, so that it invents nothing: only a key that nothing else fills gets a stand-in. */
function substitute(key: Key, ciphertext: string, substitutes: Substitutes): Pick<Encrypted, 'value' | 'from'> {
  if (substitutes.decrypted) return { value: at(substitutes.decrypted, key), from: 'decryption' };
  const deployed = at(substitutes.deployed, key);
  if (deployed !== undefined) return { value: deployed, from: 'deployed' };
  const isInList = key.some((step) => typeof step === 'number');
  const canDoWithout = ciphertext.endsWith('type:bool]') || Boolean(at(substitutes.defaults, key));
  if (canDoWithout && !isInList) return { value: undefined, from: 'default' };
  return { value: standIn(key, ciphertext), from: 'stand-in' };
}

/** The values without ciphertext, and what was encrypted in them. */
export function unseal(sealed: JsonMap, substitutes: Substitutes): { values: JsonMap; encrypted: Encrypted[] } {
  const encrypted: Encrypted[] = [];
  const open = (value: Json, key: Key): Maybe => {
    if (Array.isArray(value)) {
      return value.filter((item) => !isComment(item)).map((item, i) => open(item, [...key, i]) ?? null);
    }
    if (isMap(value)) return mapValues(value, (child, name) => open(child, [...key, name]));
    if (typeof value !== 'string' || !isSealed(value)) return value;
    const opened = substitute(key, value, substitutes);
    encrypted.push({ key, ciphertext: value, ...opened });
    return opened.value;
  };
  const values = open(isSopsFile(sealed) ? without(sealed, ['sops']) : sealed, []) as JsonMap;
  return { values, encrypted };
}
