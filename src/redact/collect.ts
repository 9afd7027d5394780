import { getMap, isMap, isScalar, type Json, type JsonMap, type Maybe } from '../json.ts';
import { generatedParts } from '../plan/generated.ts';
import { decodeSecret } from '../plan/normalize.ts';
import { at, forEachLeaf, type Path } from '../plan/path.ts';
import { parseEmbedded } from '../plan/yaml.ts';
import { credentialsIn, type Guard, guardBelow, isCredentialKey, isHiddenBy } from './credentials.ts';
import { Finder } from './finder.ts';
import { looksRandom, type Secrets } from './secrets.ts';

const isImageReference = (path: Path) =>
  path.slice(-3).some((step) => typeof step === 'string' && /image|^(tag|digest)$/i.test(step));

/** Gathers the secrets of one release into the run's. */
export class Collector {
  readonly #secrets: Secrets;
  readonly #seen = new WeakSet<object>();
  readonly #secretData = new Set<string>();
  /** Hidden in this release's values however short they are, but elsewhere only if distinctive. */
  readonly concealed = new Set<string>();

  constructor(secrets: Secrets) {
    this.#secrets = secrets;
  }

  addName(name: string): void {
    this.#secrets.addName(name);
  }

  /** A value from an encrypted file is hidden even if it is a plain word. */
  addEncrypted(value: Json): void {
    this.#conceal(value);
    if (isScalar(value) && typeof value !== 'boolean' && String(value).length >= 4)
      this.#secrets.add(String(value), 'always');
  }

  #conceal(value: Maybe): void {
    forEachLeaf(value, (leaf) => {
      if (!isScalar(leaf) || !isHiddenBy('secret', leaf)) return;
      this.concealed.add(String(leaf));
      this.#secrets.add(String(leaf));
    });
  }

  #addSecretData(bytes: string): void {
    const text = Buffer.from(bytes, 'latin1').toString();
    if (this.#secretData.has(text)) return;
    this.#secretData.add(text);
    const base64 = Buffer.from(bytes, 'latin1').toString('base64');
    this.#conceal([text, text.trim(), base64]);
    for (const word of text.split(/[\s"'=:,;@<>{}&?]+/)) if (looksRandom(word)) this.#secrets.add(word);
    this.#walk(text, '', 'open');
  }

  #walk(value: Json, key: string, guard: Guard): void {
    if (isScalar(value)) {
      if (isHiddenBy(guard, value))
        this.#secrets.add(String(value), guard === 'secret' && isCredentialKey(key) ? 'credential' : 'possible');
      if (typeof value !== 'string') return;
      for (const span of credentialsIn(value)) this.#secrets.add(value.slice(...span));
      for (const part of generatedParts(value)) if (part.length >= 8) this.#secrets.add(part);
      const embedded = value.length > 16 && /pass|secret|token|key/i.test(value) && parseEmbedded(value, key);
      if (embedded) this.#walk(embedded.value, '', 'open');
      return;
    }
    if (isMap(value) && value.kind === 'Secret') this.addSecret(value);
    for (const [step, child] of Array.isArray(value) ? value.entries() : Object.entries(value as JsonMap)) {
      // Neither bookkeeping nor a CRD's schema holds credentials, and both are large.
      if (step === 'managedFields' || step === 'openAPIV3Schema') continue;
      this.#walk(child, String(step), guardBelow(guard, step, [value], child));
    }
  }

  addSecret(secret: JsonMap): void {
    for (const [key, bytes] of Object.entries(getMap(decodeSecret(secret), 'data'))) {
      this.#addSecretData(String(bytes));
      // Secrets also hold plain settings, whose words are all over a chart.
      const isSetting =
        /(user|name|host|database|db|region|bucket|type|mode|driver|engine|provider|schema|env|level|role)$/i.test(key);
      if (!isSetting && /^[a-z]+$/i.test(String(bytes))) this.#secrets.add(String(bytes), 'credential');
    }
  }

  /** An object from any of the four sets, or a set of values. */
  add(tree: JsonMap | undefined): void {
    if (!tree || this.#seen.has(tree)) return;
    this.#seen.add(tree);
    this.#walk(tree, '', 'open');
  }

  /** Strings that the deploy job supplied: the stored release has them, and none of the repository's files does. */
  addSupplied(stored: JsonMap, files: JsonMap[]): void {
    forEachLeaf(stored, (leaf, path) => {
      const supplied = typeof leaf === 'string' && files.every((values) => at(values, path) === undefined);
      if (supplied && !isImageReference(path)) this.#conceal(leaf);
    });
  }

  /** After all objects are added: values that end up inside a Secret, and other values of the same keys. */
  addValues(versions: JsonMap[]): void {
    for (const values of versions) this.add(values);
    if (!this.#secretData.size) return;
    const [finder, inSecrets] = [new Finder(), new Set<string>()];
    for (const values of versions) {
      forEachLeaf(values, (leaf, path) => {
        if (isScalar(leaf) && isHiddenBy('secret', leaf) && String(leaf).length >= 4 && !isImageReference(path))
          finder.add(String(leaf).trim());
      });
    }
    for (const data of this.#secretData) finder.scan(data, (value) => inSecrets.add(value));
    for (const values of versions) {
      forEachLeaf(values, (leaf, path) => {
        const whole = this.#secretData.has(String(leaf));
        if (!isScalar(leaf) || !(whole || inSecrets.has(String(leaf).trim()))) return;
        for (const other of versions.map((version) => at(version, path))) {
          if (!isScalar(other) || other === undefined || !isHiddenBy('secret', other)) continue;
          this.concealed.add(String(other));
          if (whole || looksRandom(String(other))) this.#secrets.add(String(other));
        }
      });
    }
  }

  /** Tokens that only the stored manifest has, where the chart that generated them is gone. */
  addLeftovers(stored: string, current: string): void {
    const tokens = (json: string) => json.replace(/\\./g, ' ').match(/[A-Za-z0-9]{16,}/g) ?? [];
    const known = new Set(tokens(current));
    for (const token of tokens(stored)) {
      if (!known.has(token) && looksRandom(token) && !/^[a-f\d]{40,}$/.test(token)) this.#secrets.add(token);
    }
  }
}
