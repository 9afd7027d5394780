import { equal, get, getMap, getText, isMap, type Json, type JsonMap, type Maybe } from '../model/data/json.ts';
import { identityField, type Path, stepTo } from '../model/data/path.ts';
import { itemKey } from '../model/objects/lists.ts';
import { type Doc, groupKind } from '../model/objects/manifest.ts';
import { parseQuantity } from '../model/objects/quantity.ts';
import type { Schema } from '../model/objects/schema.ts';
import type { Problem } from '../model/plan.ts';
import { dnsLabel, dnsName, type Format, pathSegment } from './rules/formats.ts';
import { MAY_BE_EMPTY, rulesByType } from './rules/index.ts';
import { newServiceRules } from './rules/network.ts';
import type { Refuse } from './rules/rule.ts';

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
  } else if (schema.name === 'Quantity' && !parseQuantity(value)) {
    invalid('is not a quantity such as `500m` or `2Gi`');
  } else if (schema.node.format === 'int32' && schema.goTyped && (Number(value) | 0) !== Number(value)) {
    invalid('is too large');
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

const shortName = (most: number): Format => ({
  wanted: `at most ${most} lower-case letters, digits, dots and dashes`,
  test: (name) => name.length <= most && dnsName.test(name),
});

const nameFormats = new Map([
  ['/Service', dnsLabel],
  ['/Namespace', dnsLabel],
  ['apps/StatefulSet', dnsLabel],
  ['batch/Job', shortName(63)],
  ['batch/CronJob', shortName(52)],
]);

const TAKES_ANY_NAME =
  /^(rbac\.authorization|certificates|apiregistration)\.k8s\.io\/|\/(CSIDriver|IPAddress|PodDisruptionBudget)$/;

const refuseAt =
  (path: Path, found: Problem[]): Refuse =>
  (field, reason) =>
    found.push({ type: 'invalid', path: field ? [...path, ...field.split('.')] : path, reason });

/** What is checked once, when the object is created. */
export function checkNew(doc: Doc, next: JsonMap, schema: Schema): Problem[] {
  const found: Problem[] = [];
  const name = getText(doc.body, 'metadata', 'name');
  const format = TAKES_ANY_NAME.test(groupKind(doc)) ? pathSegment : (nameFormats.get(groupKind(doc)) ?? dnsName);
  if (name !== undefined && !format.test(name)) refuseAt([], found)('metadata.name', `must be ${format.wanted}`);
  if (schema.name === 'Service')
    for (const rule of newServiceRules) rule(getMap(next, 'spec'), refuseAt(['spec'], found), []);
  return found;
}

/** Lists and structs that a built-in schema calls required are often optional, so those are left to the rules. */
function requiredIn(schema: Schema, path: Path): string[] {
  const keys = schema.node.required ?? [];
  if (!schema.goTyped) return keys.filter((key) => path.length || !/^(apiVersion|kind|metadata)$/.test(key));
  return keys.filter((key) => schema.field(key).node.type === 'string' && !MAY_BE_EMPTY.has(`${schema.name}.${key}`));
}

/** Finds invalid values in the normalized object that an upgrade would store. */
export function checkValues(value: Json, schema: Schema, path: Path = [], found: Problem[] = []): Problem[] {
  const invalid = refuseAt(path, found);
  const { node, goTyped } = schema;
  if (value !== null && node.enum && !node.enum.some((allowed) => equal(allowed as Json, value))) {
    invalid(
      '',
      goTyped
        ? `must be one of ${node.enum.filter(Boolean).join(', ')}`
        : 'is not one of the values that the CRD allows',
    );
  } else if (typeof value === 'number' && (value < (node.minimum ?? value) || value > (node.maximum ?? value))) {
    invalid('', 'is outside the range that the CRD allows');
  } else if (Array.isArray(value) && node.items) {
    const field = identityField(value);
    for (const [i, item] of value.entries()) checkValues(item, schema.item, [...path, stepTo(item, i, field)], found);
  } else if (isMap(value) && (node.properties || node.additionalProperties)) {
    for (const key of requiredIn(schema, path).filter((name) => get(value, name) === undefined)) {
      found.push({ type: 'invalid', path: [...path, key], reason: goTyped ? 'is required' : 'is required by the CRD' });
    }
    for (const rule of rulesByType.get(schema.name) ?? []) rule(value, invalid, path);
    for (const [key, child] of Object.entries(value)) checkValues(child, schema.field(key), [...path, key], found);
  }
  return found;
}
