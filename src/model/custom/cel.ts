import { type CelInput, celEnv, isCelError, parse, plan } from '@bufbuild/cel';
import { strings } from '@bufbuild/cel/ext';
import { cached } from '../data/collections.ts';
import { isMap, type Json } from '../data/json.ts';
import { itemKey } from '../objects/lists.ts';
import type { Schema } from '../objects/schema.ts';

const environment = celEnv({ funcs: strings });
const programs = new Map<string, (bindings: Record<string, CelInput>) => unknown>();

function evaluate(expression: string, bindings: Record<string, CelInput>): unknown {
  const result = cached(programs, expression, () => plan(environment, parse(expression)))(bindings);
  if (isCelError(result)) throw result;
  return result;
}

const RESERVED =
  /^(true|false|null|in|as|break|const|continue|else|for|function|if|import|let|loop|package|namespace|return|var|void|while)$/;
const ESCAPES: Record<string, string> = { __: 'underscores', '.': 'dot', '-': 'dash', '/': 'slash' };

/** A rule may write a reserved word with or without its escape. */
const spellingsOf = (field: string) =>
  RESERVED.test(field) ? [field, `__${field}__`] : [field.replace(/__|[./-]/g, (part) => `__${ESCAPES[part]}__`)];

function ofText(text: string, format: string | undefined): CelInput {
  if (format === 'duration') return evaluate('duration(text)', { text }) as CelInput;
  if (format === 'date-time') return evaluate('timestamp(text)', { text }) as CelInput;
  if (format === 'date') return ofText(`${text}T00:00:00Z`, 'date-time');
  return format === 'byte' ? new Uint8Array(Buffer.from(text, 'base64')) : text;
}

/** A value with the types that the API server gives it. `sorts`: two sets in different order must come out equal. */
function toCel(value: Json, schema: Schema, sorts: boolean): CelInput {
  const { type, format } = schema.node;
  if (typeof value === 'string') return ofText(value, format);
  if (typeof value === 'number') return type !== 'number' && Number.isInteger(value) ? BigInt(value) : value;
  if (Array.isArray(value)) {
    const keys = sorts && schema.listKeys;
    const byKey = (a: Json, b: Json) => (keys && itemKey(a, keys, schema) < itemKey(b, keys, schema) ? -1 : 1);
    return (keys ? value.toSorted(byKey) : value).map((item) => toCel(item, schema.item, sorts));
  }
  if (!isMap(value)) return value;
  const fields = Object.entries(value).flatMap(([key, child]): [string, CelInput][] => {
    if (!schema.declares(key)) return [[key, toCel(child, schema.field(key), sorts)]];
    // A field that is null counts as absent.
    if (child === null) return [];
    const converted = toCel(child, schema.field(key), sorts);
    return spellingsOf(key).map((name) => [name, converted]);
  });
  return new Map(fields);
}

/** Whether a value meets a rule. It throws for syntax and functions that only Kubernetes has. */
export function meetsRule(rule: string, schema: Schema, self: Json, oldSelf: Json | undefined): boolean {
  const compares = oldSelf !== undefined;
  const result = evaluate(rule, {
    self: toCel(self, schema, compares),
    ...(compares && { oldSelf: toCel(oldSelf, schema, true) }),
  });
  return result !== false;
}
