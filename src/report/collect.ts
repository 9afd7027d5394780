import { getMap, isMap, isScalar, type Json, type JsonMap } from '../model/data/json.ts';
import { at, forEachLeaf, formatPath, type Path } from '../model/data/path.ts';
import { parseEmbedded } from '../model/data/yaml.ts';
import { decodeSecret } from '../model/objects/normalize.ts';
import { isPublicValue } from '../model/privacy/public-types.ts';
import { standsAlone } from '../model/privacy/words.ts';
import { CREDENTIAL_HINT, judgeKey, looksRandom } from './credential-keys.ts';
import { credentialsIn } from './credentials.ts';
import { Finder } from './finder.ts';
import { type Guard, guardBelow, isHiddenBy } from './guard.ts';
import { type Certainty, isDistinctive, type Secrets } from './secrets.ts';

/** Secrets also hold plain settings, whose words are all over a chart. */
const SETTING_KEY =
  /(user|name|host|database|db|region|bucket|type|mode|driver|engine|provider|schema|env|level|role)$/i;

/** All that one release is made of. */
export interface Material {
  /** The objects of its renders. */
  rendered: JsonMap[];
  /** Stored, live and looked-up objects. */
  fromCluster: JsonMap[];
  /** Each version of its values. */
  values: JsonMap[];
  privateTexts: string[];
}

function dataOf(secret: JsonMap): [key: string, text: string][] {
  const data = Object.entries(getMap(decodeSecret(secret), 'data'));
  return data.map(([key, bytes]) => [key, Buffer.from(String(bytes), 'latin1').toString()]);
}

/** Finds the secrets that one release has in clear. Private text needs no finding: it is hidden by its origin. */
class Collector {
  readonly secretData = new Set<string>();
  readonly #secrets: Secrets;
  readonly #private: ReadonlySet<string>;

  constructor(secrets: Secrets, privateTexts: string[]) {
    this.#secrets = secrets;
    this.#private = new Set(secrets.reveals ? [] : privateTexts);
  }

  /** A plain private value is left out, or it would hide public text that happens to be the same. */
  add(value: string, certainty: Certainty): void {
    if (!this.#private.has(value) || looksRandom(value)) this.#secrets.add(value, certainty);
  }

  addSecret(secret: JsonMap, isRendered: boolean): void {
    for (const [key, text] of dataOf(secret)) {
      if (!isRendered && this.secretData.has(text)) continue;
      this.secretData.add(text);
      for (const word of text.split(/[\s"'=:,;@<>{}&?]+/)) if (looksRandom(word)) this.#secrets.add(word);
      if (!isRendered && !this.#secrets.reveals) continue;
      if (!SETTING_KEY.test(key)) this.add(text, text.includes('\n') ? 'possible' : 'credential');
      this.walk(text, [], 'open');
    }
  }

  walk(value: Json, path: Path, guard: Guard): void {
    const key = String(path.at(-1) ?? '');
    if (isScalar(value)) {
      if (isHiddenBy(guard, value)) this.add(String(value), judgeKey(key) === 'sure' ? 'credential' : 'possible');
      if (typeof value !== 'string') return;
      for (const span of credentialsIn(value)) this.add(value.slice(...span), 'possible');
      const embedded = value.length > 16 && CREDENTIAL_HINT.test(value) && parseEmbedded(value, key);
      if (embedded) this.walk(embedded.value, [], 'open');
      return;
    }
    if (isMap(value) && value.kind === 'Secret') this.addSecret(value, true);
    // Reading a CRD's schema would parse it.
    if (key === 'schema' && isMap(value) && 'openAPIV3Schema' in value) return;
    for (const [step, child] of Array.isArray(value) ? value.entries() : Object.entries(value as JsonMap)) {
      const below = [...path.slice(-1), step];
      const childGuard = guardBelow(guard, below, [value], child);
      if (childGuard !== 'schema' && childGuard !== 'sealed') this.walk(child, below, childGuard);
    }
  }
}

/** The keys whose value, in any version, ends up inside a Secret. */
function keysIntoSecrets(versions: JsonMap[], secretData: ReadonlySet<string>): Path[] {
  const candidates: { text: string; path: Path }[] = [];
  const finder = new Finder();
  for (const values of versions) {
    forEachLeaf(values, (leaf, path) => {
      if (!isScalar(leaf) || !isHiddenBy('secret', leaf) || isPublicValue(leaf, path)) return;
      const text = String(leaf).trim();
      if (SETTING_KEY.test(String(path.at(-1))) && !looksRandom(text)) return;
      candidates.push({ text, path });
      if (text.length >= 4) finder.add(text);
    });
  }
  const found = new Set<string>();
  for (const data of secretData) {
    found.add(data.trim());
    finder.scan(data, (text, start) => {
      if (looksRandom(text) || standsAlone(data, [start, start + text.length])) found.add(text);
    });
  }
  return candidates.filter(({ text }) => found.has(text)).map(({ path }) => path);
}

/** Adds a release's secrets to the run's. Returns the keys of its values that are as secret as a Secret's data. */
export function collectSecrets(material: Material, secrets: Secrets): string[] {
  const collector = new Collector(secrets, material.privateTexts);
  const isSecret = (object: JsonMap) => object.kind === 'Secret';
  for (const object of new Set(material.rendered)) {
    if (!secrets.reveals) collector.walk(object, [], 'open');
    else if (isSecret(object)) collector.addSecret(object, true);
  }
  for (const object of material.fromCluster.filter(isSecret)) collector.addSecret(object, false);
  if (!secrets.reveals) for (const values of material.values) collector.walk(values, [], 'open');
  if (!collector.secretData.size) return [];

  const keys = keysIntoSecrets(material.values, collector.secretData);
  for (const value of keys.flatMap((path) => material.values.map((values) => at(values, path)))) {
    if (typeof value !== 'string' || !isDistinctive(value)) continue;
    if (looksRandom(value) || collector.secretData.has(value)) collector.add(value, 'possible');
  }
  return keys.map(formatPath);
}
