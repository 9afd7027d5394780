import type { TrackedText } from '../adapters/git/tracked-text.ts';
import {
  equal,
  get,
  getList,
  getMap,
  isMap,
  type Json,
  type JsonMap,
  type Maybe,
  mapValues,
} from '../model/data/json.ts';
import { identityField, type Path, stepInto, stepTo } from '../model/data/path.ts';
import { isPublicValue } from '../model/privacy/public-types.ts';
import { IN_WORDS, standsAlone, unicodePattern, wordsIn } from '../model/privacy/words.ts';

function otherCharacter(character: string): string {
  if (/\d/.test(character)) return String((Number(character) % 9) + 1);
  if (!/[a-z]/i.test(character)) return 'x';
  const first = character < 'a' ? 65 : 97;
  return String.fromCharCode(first + ((character.charCodeAt(0) - first + 11) % 26));
}

/** Text of the same shape in which every visible character differs, and none means anything to YAML. */
export const scramble = (text: string): string => text.replace(/\S/gu, otherCharacter);

export interface Rules {
  /** Trees that are public. A value that one of them has in the same place is too. */
  known: Maybe[];
  isPublicWord(word: string): boolean;
  tracked?: TrackedText;
  /** Whether the chart compares the key with this very value, which makes it one of an enum. */
  isChoice?(key: string, value: string): boolean;
  /** `public-values`. */
  isDeclared?(path: Path): boolean;
  /** Private whatever their key, and whether or not the repository holds the same text. */
  encrypted?: ReadonlySet<string>;
  /** The values were put together by a tool, from the repository and these variables. */
  variables?: string[];
}

export interface Disguised<T> {
  /** The input itself if nothing in it is private. */
  twin: T;
  privateTexts: string[];
  /** Values that are public only by their type or by `public-values`. */
  declaredTexts: string[];
}

/** A template joins public words in new ways, so a piece is private only if it has another word, or a variable. */
function disguiseTemplated(text: string, { variables = [], isPublicWord }: Rules): string {
  let result = text;
  for (const variable of variables) {
    for (let at = text.indexOf(variable); at >= 0; at = text.indexOf(variable, at + 1)) {
      const end = at + variable.length;
      if (standsAlone(text, [at, end]))
        result = result.slice(0, at) + scramble(variable).padEnd(end - at, 'x') + result.slice(end);
    }
  }
  const isPublic = (piece: string) => wordsIn(piece).every(isPublicWord);
  return text.replace(/\S+/g, (piece, at) => (isPublic(piece) ? result.slice(at, at + piece.length) : scramble(piece)));
}

const escapeOrWord = unicodePattern(String.raw`\\.|[${IN_WORDS}]+`);

/** Scrambles the words of a manifest that are not public. Escapes and the names of templates stay. */
export const disguiseWords = (manifest: string, isPublicWord: Rules['isPublicWord']): string =>
  manifest.replace(/^(?!# Source: ).*/gm, (line) =>
    line.replace(escapeOrWord(), (word) => (word.startsWith('\\') || isPublicWord(word) ? word : scramble(word))),
  );

/** Keeps the lines that are committed, and scrambles the others. */
export function disguiseLines(text: string, tracked: TrackedText | undefined, known: Maybe[] = []): string {
  const knownLines = new Set(known.flatMap((other) => (typeof other === 'string' ? other.split('\n') : [])));
  const isCommitted = (line: string) => knownLines.has(line) || tracked?.hasLine(line);
  return text
    .split('\n')
    .map((line) => (isCommitted(line) ? line : scramble(line)))
    .join('\n');
}

function disguiseText(text: string, known: Maybe[], path: Path, rules: Rules): string {
  const key = path.at(-1);
  const { tracked } = rules;
  if (typeof key === 'string' && tracked?.hasSetting(key, text)) return text;
  if (typeof key === 'string' && tracked?.isReferenceKey(key)) return scramble(text);
  if (rules.variables) return disguiseTemplated(text, rules);
  return typeof key === 'string' && !text.includes('\n') ? scramble(text) : disguiseLines(text, tracked, known);
}

/** Puts a stand-in in place of every value and key that is not known to be public. */
export function disguise(values: JsonMap, rules: Rules): Disguised<JsonMap> {
  const privateTexts: string[] = [];
  const declaredTexts: string[] = [];

  function ofScalar(value: string | number | bigint, known: Maybe[], path: Path): Json {
    const text = String(value);
    const isEncrypted = rules.encrypted?.has(text);
    const isTyped = isPublicValue(value, path) || rules.isChoice?.(String(path.at(-1)), text);
    if (!isEncrypted && (isTyped || rules.isDeclared?.(path))) {
      declaredTexts.push(text);
      return value;
    }
    const twin = isEncrypted ? scramble(text) : disguiseText(text, known, path, rules);
    if (twin === text) return value;
    const twinLines = twin.split('\n');
    for (const [i, line] of text.split('\n').entries()) if (line !== twinLines[i]) privateTexts.push(line);
    return typeof value === 'string' ? twin : Number(text.replace(/e.*/, '').replace(/\d/g, otherCharacter));
  }

  function ofKey(key: string, known: Maybe[], path: Path): string {
    const isKnown = known.some((other) => get(other, key) !== undefined);
    // A chart reads its top-level keys by name, so those are no data.
    const isSettingName = path.length === 1 && /^[a-z]{1,16}([A-Z_-][a-z]{1,16}){0,4}$/.test(key);
    if (isKnown || isSettingName || wordsIn(key).every(rules.isPublicWord)) return key;
    if (rules.isDeclared?.(path)) {
      declaredTexts.push(key);
      return key;
    }
    privateTexts.push(key);
    return scramble(key);
  }

  function walk(value: Json, known: Maybe[], path: Path): Json {
    // Charts test these for truth, and they can hold nothing else.
    if (!value || value === true || known.some((other) => equal(other, value))) return value;
    if (Array.isArray(value)) {
      const field = identityField(value);
      return value.map((item, i) => {
        const step = stepTo(item, i, field);
        return walk(
          item,
          known.map((other) => stepInto(other, step)),
          [...path, i],
        );
      });
    }
    if (!isMap(value)) return ofScalar(value, known, path);
    const entries = Object.entries(value).map(([key, child]) => {
      const below = [...path, key];
      return [
        ofKey(key, known, below),
        walk(
          child,
          known.map((other) => get(other, key)),
          below,
        ),
      ];
    });
    return Object.fromEntries(entries);
  }

  const twin = walk(values, rules.known, []) as JsonMap;
  return { twin: privateTexts.length ? twin : values, privateTexts, declaredTexts };
}

/** What `lookup` found, with stand-ins for all but the objects' identities. */
export function disguiseLookup(found: JsonMap, isPublicWord: Rules['isPublicWord']): Disguised<JsonMap> {
  if (Array.isArray(found.items)) {
    const kind = String(found.kind).replace(/List$/, '');
    const items = getList(found, 'items')
      .filter(isMap)
      .map((item) => disguiseLookup({ kind, ...item }, isPublicWord));
    const twin = { ...found, items: items.map((item) => item.twin) };
    return { twin, privateTexts: items.flatMap((item) => item.privateTexts), declaredTexts: [] };
  }
  const { name = '', namespace = '' } = getMap(found, 'metadata');
  const identity = { apiVersion: found.apiVersion ?? '', kind: found.kind ?? '', metadata: { name, namespace } };
  const content = { ...found, metadata: { ...getMap(found, 'metadata'), managedFields: [] } };
  if (found.kind !== 'Secret') return disguise(content, { known: [identity], isPublicWord });

  const data = mapValues(getMap(found, 'data'), (value) => Buffer.from(String(value), 'base64').toString());
  const encrypted = new Set(Object.values(data).map(String));
  const result = disguise({ ...content, data }, { known: [{ ...identity, data: {} }], isPublicWord, encrypted });
  const encoded = mapValues(getMap(result.twin, 'data'), (value) => Buffer.from(String(value)).toString('base64'));
  return { ...result, twin: { ...result.twin, data: encoded } };
}

/** A tree without the values that its twin has stand-ins for. */
export function publicPart(real: Json, twin: Maybe): Maybe {
  if (real === twin) return real;
  if (isMap(real)) return mapValues(real, (child, key) => publicPart(child, get(twin, key)));
  if (!Array.isArray(real) || !Array.isArray(twin)) return undefined;
  return real.map((item, i) => publicPart(item, twin[i]) ?? null);
}
