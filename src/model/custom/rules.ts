import { equal, get, getMap, isMap, type Json, type JsonMap, type Maybe } from '../data/json.ts';
import { identityField, type Path, stepTo } from '../data/path.ts';
import type { CustomVerdict } from '../facts.ts';
import { itemKey } from '../objects/lists.ts';
import type { Schema, SchemaNode } from '../objects/schema.ts';
import type { ResourcePlan } from '../plan.ts';
import { code } from '../prose.ts';

/* What a CRD asks beyond types, `required`, `enum` and ranges. Each library is loaded only if a changed field needs it. */

interface Place {
  path: Path;
  schema: Schema;
  value: Json;
  old: Maybe;
}

/** The server leaves unchanged values alone, and tells list items apart only by their keys. */
function* changedPlaces(place: Place): Generator<Place> {
  const { path, schema, value, old } = place;
  if (value === null || equal(value, old) || schema.goTyped) return;
  yield place;
  if (Array.isArray(value) && schema.node.items) {
    const keys = schema.listKeys;
    const before = new Map(keys && Array.isArray(old) ? old.map((item) => [itemKey(item, keys, schema), item]) : []);
    const field = identityField(value);
    for (const [i, item] of value.entries()) {
      const step = stepTo(item, i, field);
      const oldItem = keys && before.get(itemKey(item, keys, schema));
      yield* changedPlaces({ path: [...path, step], schema: schema.item, value: item, old: oldItem });
    }
  } else if (isMap(value)) {
    for (const [key, child] of Object.entries(value))
      yield* changedPlaces({ path: [...path, key], schema: schema.field(key), value: child, old: get(old, key) });
  }
}

const KEYWORDS = /^(pattern|multipleOf|(min|max)(Length|Items|Properties)|(all|any|one)Of|not)$/;

/** The keywords of this one node, in the spelling of JSON Schema. */
function keywordsOf(node: SchemaNode): object {
  return {
    ...Object.fromEntries(Object.entries(node).filter(([key]) => KEYWORDS.test(key))),
    ...(node.exclusiveMinimum && { exclusiveMinimum: node.minimum }),
    ...(node.exclusiveMaximum && { exclusiveMaximum: node.maximum }),
    ...(node['x-kubernetes-int-or-string'] && { type: ['integer', 'string'] }),
  };
}

/** Each takes at least what the server takes, whose own parsers are lenient in ways that no library repeats. */
const FORMATS = new Map([
  ['ipv4', /^[\da-f:]*(\d+\.){3}\d+$/i],
  ['ipv6', /^[\da-f.]*:[\da-f:.]+$/i],
  ['cidr', /^[\da-f:.]+\/\d+$/i],
  ['date', /^\d{4}-\d\d-\d\d$/],
  ['date-time', /^\d{4}-\d\d-\d\dt\d\d:\d\d:\d\d/i],
  ['duration', /^[-+]?0$|[\d.]\s*\p{L}/u],
  ['uuid', /^(-?[\da-f]){32}$/i],
]);

async function breachOfKeywords({ schema, value }: Place): Promise<string | undefined> {
  const { format = '' } = schema.node;
  if (typeof value === 'string' && FORMATS.get(format)?.test(value) === false) return `must have the format ${format}`;
  const keywords = keywordsOf(schema.node);
  if (!Object.keys(keywords).length) return undefined;
  const reason = (await import('./keywords.ts')).brokenKeyword(keywords, value);
  return reason && `breaks its CRD: ${code(reason)}`;
}

type Validation = NonNullable<SchemaNode['x-kubernetes-validations']>[number];

async function breachOfRule({ rule, message, optionalOldSelf }: Validation, place: Place): Promise<string | undefined> {
  const compares = /\boldSelf\b/.test(rule);
  if (optionalOldSelf || (!place.path.length && /\.status\b/.test(rule)))
    throw new Error('It needs what a plan lacks.');
  if (compares && place.old == null) return undefined;
  const { meetsRule } = await import('./cel.ts');
  if (meetsRule(rule, place.schema, place.value, compares ? place.old : undefined)) return undefined;
  return `breaks a rule of its CRD: ${code(message ?? rule)}`;
}

export async function checkCustomRules({ doc, schema, states }: ResourcePlan): Promise<CustomVerdict> {
  const { apiVersion, kind, name } = doc;
  const whole = (object: JsonMap) => ({
    ...object,
    apiVersion,
    kind,
    metadata: { ...getMap(object, 'metadata'), name },
  });
  // A hook is created anew each time.
  const old = states.current && !doc.hook ? whole(states.current) : undefined;
  const verdict: CustomVerdict = { problems: [], unverified: [] };
  for (const place of changedPlaces({ path: [], schema, value: whole(states.next ?? {}), old })) {
    const rules = place.schema.node['x-kubernetes-validations'] ?? [];
    const results = await Promise.allSettled([
      breachOfKeywords(place),
      ...rules.map((rule) => breachOfRule(rule, place)),
    ]);
    for (const result of results) {
      if (result.status === 'rejected') verdict.unverified.push(place.path);
      else if (result.value) verdict.problems.push({ type: 'invalid', path: place.path, reason: result.value });
    }
  }
  return verdict;
}
