import { equal, get, getText, isMap, type Json, type Maybe } from '../model/data/json.ts';
import { identityField, type Path, stepTo } from '../model/data/path.ts';
import { isBuiltIn } from '../model/objects/kinds.ts';
import { itemKey } from '../model/objects/lists.ts';
import type { Doc } from '../model/objects/manifest.ts';
import { parseQuantity } from '../model/objects/quantity.ts';
import type { Schema } from '../model/objects/schema.ts';
import type { Problem } from '../model/plan.ts';
import { rulesByType } from './value-rules.ts';

function typeOf(value: Json): string {
  if (typeof value === 'bigint' || Number.isInteger(value)) return 'integer';
  return Array.isArray(value) ? 'array' : typeof value;
}

const isBase64 = (text: string) => text.length % 4 === 0 && /^[A-Za-z0-9+/]*={0,2}$/.test(text);

/** Finds what the schema rules out: wrong types, unknown fields and repeated list keys. */
export function checkShape(value: Maybe, schema: Schema, path: Path = [], found: Problem[] = []): Problem[] {
  if (
    value === null &&
    !schema.goTyped &&
    schema.node.type &&
    !schema.node.nullable &&
    schema.node.default === undefined
  ) {
    found.push({ type: 'null', path, reason: 'would be null, which its CRD does not allow in a server-side apply' });
  }
  if (value === undefined || value === null) return found;
  const invalid = (reason: string) => found.push({ type: 'invalid', path, reason });
  const wanted = schema.node.type;
  const actual = typeOf(value);
  const union = schema.name === 'JSONSchemaProps';
  if (wanted && wanted !== actual && !(wanted === 'number' && actual === 'integer') && !union) {
    const hint = wanted === 'string' ? ' (quote it)' : '';
    found.push({ type: 'mistyped', path, reason: `must be of type ${wanted}, not ${actual}${hint}` });
  } else if (schema.name === 'Quantity' && value !== '' && !parseQuantity(value)) {
    invalid('is not a quantity such as `500m` or `2Gi`');
  } else if (schema.node.format === 'byte' && !isBase64(String(value).replace(/[\r\n]/g, ''))) {
    invalid('is not base64');
  } else if (Array.isArray(value)) {
    const keys = schema.listKeys;
    const field = identityField(value);
    const seen = new Set<string>();
    for (const [i, item] of value.entries()) {
      const key = keys && itemKey(item, keys, schema);
      if (key && seen.has(key)) {
        found.push({ type: 'duplicate', path: [...path, stepTo(item, i, keys[0])], reason: 'is listed twice' });
      }
      if (key) seen.add(key);
      checkShape(item, schema.item, [...path, stepTo(item, i, field)], found);
    }
  } else if (isMap(value) && (schema.node.properties || schema.node.additionalProperties || wanted)) {
    for (const [key, child] of Object.entries(value)) {
      if (schema.allows(key)) checkShape(child, schema.field(key), [...path, key], found);
      else found.push({ type: 'unknown', path: [...path, key], reason: 'is not a field of this kind' });
    }
  }
  return found;
}

const longestNames = new Map([
  ['Service', 63],
  ['Namespace', 63],
  ['Job', 63],
  ['CronJob', 52],
]);

/** A name is checked once, when the object is created. */
export function checkName({ apiVersion, kind, body }: Doc): Problem[] {
  const name = getText(body, 'metadata', 'name');
  // These allow nearly any name.
  if (
    name === undefined ||
    /^(rbac\.authorization|certificates|apiregistration)\.k8s\.io\//.test(apiVersion) ||
    /^(CSIDriver|IPAddress|PodDisruptionBudget)$/.test(kind)
  )
    return [];
  const most = (isBuiltIn(apiVersion) && longestNames.get(kind)) || 253;
  const isValid = name.length <= most && name.split('.').every((part) => /^[a-z0-9]([a-z0-9-]*[a-z0-9])?$/.test(part));
  const reason = `must be at most ${most} lower-case letters, digits, dots and dashes`;
  return isValid ? [] : [{ type: 'invalid', path: ['metadata', 'name'], reason }];
}

/** Finds invalid values in the normalized object that an upgrade would store. */
export function checkValues(value: Json, schema: Schema, path: Path = [], found: Problem[] = []): Problem[] {
  const invalid = (field: string, reason: string) =>
    found.push({ type: 'invalid', path: field ? [...path, field] : path, reason });
  const { node, goTyped } = schema;
  if (!goTyped && value !== null && node.enum && !node.enum.some((allowed) => equal(allowed as Json, value))) {
    invalid('', 'is not one of the values that the CRD allows');
  } else if (typeof value === 'number' && (value < (node.minimum ?? value) || value > (node.maximum ?? value))) {
    invalid('', 'is outside the range that the CRD allows');
  } else if (Array.isArray(value) && node.items) {
    const field = identityField(value);
    for (const [i, item] of value.entries()) checkValues(item, schema.item, [...path, stepTo(item, i, field)], found);
  } else if (isMap(value) && (node.properties || node.additionalProperties)) {
    const required = goTyped
      ? []
      : (node.required ?? []).filter((key) => path.length || !/^(apiVersion|kind|metadata)$/.test(key));
    for (const key of required) if (get(value, key) === undefined) invalid(key, 'is required by the CRD');
    for (const rule of rulesByType.get(schema.name) ?? []) rule(value, invalid);
    for (const [key, child] of Object.entries(value)) checkValues(child, schema.field(key), [...path, key], found);
  }
  return found;
}
