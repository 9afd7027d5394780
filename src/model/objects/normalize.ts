import { cached } from '../data/collections.ts';
import {
  buildMap,
  get,
  getMap,
  isEmpty,
  isMap,
  type Json,
  type JsonMap,
  keysOf,
  mapValues,
  without,
} from '../data/json.ts';
import { applyDefaults, isOmitted } from './defaults.ts';
import { canonicalQuantity } from './quantity.ts';
import type { Schema } from './schema.ts';

function normalizeField(map: JsonMap, key: string, schema: Schema, defaults: boolean): Json | undefined {
  if (!schema.allows(key)) return undefined;
  const child = schema.field(key);
  const given = get(map, key);
  const fallback = defaults ? (child.node.default as Json | undefined) : undefined;
  if (!schema.goTyped) {
    const pruned = given === null && child.node.type !== undefined && !child.node.nullable;
    const value = given === undefined || pruned ? fallback : given;
    return value === undefined ? undefined : normalizeValue(value, child, defaults);
  }
  if (!schema.declares(key)) {
    if (given === null) return child.node.type === 'string' ? '' : undefined;
    return given === undefined ? undefined : normalizeValue(given, child, defaults);
  }
  const omitted = (value: unknown) =>
    value === undefined || value === null || isOmitted(`${schema.name}.${key}`, value);
  const value = omitted(given) ? fallback : given;
  if (value === undefined || omitted(value)) return undefined;
  const normal = normalizeValue(value, child, defaults);
  // An empty struct behind a pointer is stored (`emptyDir: {}`). Other empty collections are the same as none.
  const pointer = isMap(normal) && !child.node.additionalProperties && child.node.default === undefined;
  return isEmpty(normal) && !pointer ? undefined : normal;
}

const defaultedKeys = new WeakMap<object, string[]>();

function keysWithDefaults({ node: { properties } }: Schema): string[] {
  if (!properties) return [];
  return cached(defaultedKeys, properties, () =>
    Object.keys(properties).filter((key) => properties[key]?.default !== undefined),
  );
}

function normalizeValue(value: Json, schema: Schema, defaults: boolean): Json {
  if (schema.name === 'Quantity') return canonicalQuantity(value) ?? value;
  if (Array.isArray(value)) {
    const zero = schema.goTyped ? ((schema.item.node.default as Json | undefined) ?? null) : null;
    return value.map((item) => normalizeValue(item ?? zero, schema.item, defaults));
  }
  if (!isMap(value) || !(schema.node.properties || schema.node.additionalProperties || schema.node.type)) return value;
  const keys = new Set([...Object.keys(value), ...keysWithDefaults(schema)]);
  const normal = buildMap(keys, (key) => normalizeField(value, key, schema, defaults));
  return defaults ? applyDefaults(schema.name, normal) : normal;
}

/** A Secret's data as plain bytes in one map, so that two spellings compare equal and an edit can be found inside. */
export function decodeSecret(secret: JsonMap): JsonMap {
  const decode = (key: string, encoding: BufferEncoding) =>
    mapValues(getMap(secret, key), (value) => Buffer.from(String(value ?? ''), encoding).toString('latin1'));
  const data = { ...decode('data', 'base64'), ...decode('stringData', 'utf8') };
  return { ...without(secret, ['data', 'stringData']), ...(keysOf(data).size > 0 && { data }) };
}

const serverMetadata = [
  'name',
  'namespace',
  'uid',
  'resourceVersion',
  'generation',
  'creationTimestamp',
  'managedFields',
];
const LAST_APPLIED = 'kubectl.kubernetes.io/last-applied-configuration';

export interface KindSchema {
  schema: Schema;
  secret: boolean;
  hasStatus: boolean;
}

function normalizeObject(object: JsonMap, { schema, secret, hasStatus }: KindSchema, defaults: boolean): JsonMap {
  const metadata = without(getMap(object, 'metadata'), serverMetadata);
  if (isMap(metadata.annotations)) metadata.annotations = without(metadata.annotations, [LAST_APPLIED]);
  const body = without({ ...object, metadata }, ['apiVersion', 'kind', ...(hasStatus ? ['status'] : [])]);
  const normal = normalizeValue(secret ? decodeSecret(body) : body, schema, defaults) as JsonMap;
  return without(normal, [...(isEmpty(normal.metadata) ? ['metadata'] : []), ...(hasStatus ? ['status'] : [])]);
}

/** An object that did not change is the same one in the stored, base and head manifests. */
const normalized = new WeakMap<JsonMap, { form: KindSchema; defaults: boolean; result: JsonMap }[]>();

/**
 * An object as the API server would store it, without its identity and the server's bookkeeping. Without `defaults`
 * it holds only what its author wrote.
 */
export function normalize(object: JsonMap, form: KindSchema, defaults = true): JsonMap {
  const known = cached(normalized, object, () => []);
  const found = known.find((entry) => entry.form === form && entry.defaults === defaults);
  if (found) return found.result;
  const result = normalizeObject(object, form, defaults);
  known.push({ form, defaults, result });
  return result;
}
