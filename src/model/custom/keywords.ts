import { RE2JS } from '@bufbuild/re2';
import { Ajv, type ValidateFunction } from 'ajv';
import { cached } from '../data/collections.ts';
import { type Json, toJson } from '../data/json.ts';

/** Go reads a CRD's patterns, and JavaScript's own expressions differ from that and can run for ever. */
const regExp = Object.assign(
  (pattern: string) => {
    const compiled = new RE2JS(pattern);
    return { test: (text: string) => compiled.test(text), toString: () => pattern };
  },
  { code: 'RE2JS' },
);

const ajv = new Ajv({ strict: false, validateSchema: false, validateFormats: false, meta: false, code: { regExp } });
const compiled = new Map<string, ValidateFunction>();

/** Why a value breaks these JSON Schema keywords, if it does. It throws for keywords that cannot be compiled. */
export function brokenKeyword(keywords: object, value: Json): string | undefined {
  const validate = cached(compiled, toJson(keywords), () => ajv.compile(keywords));
  // Integers beyond 2^53 are held as bigint, which is no JSON type to the library.
  return validate(JSON.parse(toJson(value))) ? undefined : validate.errors?.at(-1)?.message;
}
