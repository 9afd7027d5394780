import yaml from 'js-yaml';
import { FileError } from '../errors.ts';
import { limits } from '../limits.ts';
import { isMap, isScalar, type Json, type JsonMap, parseStrictJson, readInteger, toJson } from './json.ts';

const scalar = (tag: string, pattern: RegExp, construct: (text: string) => Json) =>
  new yaml.Type(`tag:yaml.org,2002:${tag}`, {
    kind: 'scalar',
    resolve: (text: string | null) => pattern.test(text ?? ''),
    construct,
  });

function integer(text: string): Json {
  const digits = text.replace(/^[-+]|_/g, '').replace(/^0(?=[0-7]+$)/, '0o');
  const value = BigInt(digits) * (text.startsWith('-') ? -1n : 1n);
  return value >= 2n ** 64n || value < -(2n ** 63n) ? Number(value) : readInteger(String(value));
}

/** Scalars as Go's YAML library reads them for Helm and Kubernetes: YAML 1.1 without dates and base 60. */
const clusterSchema = yaml.FAILSAFE_SCHEMA.extend({
  implicit: [
    scalar('null', /^(~|null|Null|NULL|)$/, () => null),
    scalar('bool', /^([yYnN]|yes|Yes|YES|no|No|NO|true|True|TRUE|false|False|FALSE|on|On|ON|off|Off|OFF)$/, (text) =>
      /^(y|t|on)/i.test(text),
    ),
    scalar('int', /^[-+]?(0[xX]_*[\da-fA-F][\da-fA-F_]*|0[oO]_*[0-7][0-7_]*|0[bB]_*[01][01_]*|\d[\d_]*)$/, integer),
    new yaml.Type('tag:yaml.org,2002:float', {
      kind: 'scalar',
      resolve: (text: string | null) =>
        /^[-+]?(\.\d[\d_]*|\d[\d_]*(\.[\d_]*)?)([eE][-+]?\d+)?$/.test(text ?? '') &&
        Number.isFinite(Number(text?.replaceAll('_', ''))),
      construct: (text: string) => Number(text.replaceAll('_', '')),
    }),
    scalar('merge', /^<<$/, (text) => text),
  ],
  explicit: [
    scalar('binary', /^/, (text) => Buffer.from(text, 'base64').toString()),
    // Go ignores tags that it does not know.
    ...(['scalar', 'sequence', 'mapping'] as const).map((kind) => new yaml.Type('', { kind, multi: true })),
  ],
});

export const schemas = {
  cluster: clusterSchema,
  plain: yaml.CORE_SCHEMA.extend({ implicit: [scalar('merge', /^<<$/, (text) => text)] }),
};

/** Aliases share memory, so a small file can describe a huge or endless tree. */
function checkExpandedSize(document: Json, file: string): void {
  let nodes = 0;
  let characters = 0;
  const visit = (value: Json, depth: number): void => {
    if (typeof value === 'string') characters += value.length;
    if (++nodes > limits.nodes || depth > limits.nesting || characters > limits.manifestBytes) {
      throw new FileError(file, undefined, 'its aliases expand past the size limit.');
    }
    if (!isScalar(value)) for (const child of Object.values(value as JsonMap)) visit(child, depth + 1);
  };
  visit(document, 0);
}

interface Options {
  schema?: yaml.Schema;
  /** With this, a repeated key is reported here and the last one wins. Without it, that is an error. */
  onDuplicate?: (key: string) => void;
}

/** Errors give a line and never quote it: it may hold a secret. */
export function parseYaml(text: string, file: string, { schema = clusterSchema, onDuplicate }: Options = {}): Json[] {
  const load = (json: boolean): Json[] => {
    const options = { schema, json, maxDepth: limits.nesting, maxTotalMergeKeys: limits.nodes };
    try {
      return yaml.loadAll(text, null, options) as Json[];
    } catch (error) {
      if (!(error instanceof yaml.YAMLException)) throw error;
      if (onDuplicate && !json && error.reason === 'duplicated mapping key') {
        onDuplicate(/^["']?([\w./-]*)/.exec(text.slice(error.mark.position, error.mark.position + 200))?.[1] ?? '');
        return load(true);
      }
      // Text pasted from a web page often has one, and the parser then fails some lines later.
      const hardSpace = text.indexOf(':\u00a0');
      if (hardSpace >= 0 && hardSpace <= (error.mark?.position ?? 0)) {
        throw new FileError(
          file,
          text.slice(0, hardSpace).split('\n').length,
          'not valid YAML: a no-break space follows the key.',
        );
      }
      const reason = error.reason.replace(/( ["!]|: ).*/s, '');
      throw new FileError(file, error.mark && error.mark.line + 1, `not valid YAML: ${reason}.`);
    }
  };
  const documents = load(false).filter((document) => document !== null && document !== undefined);
  if (text.includes('&') && text.includes('*')) for (const document of documents) checkExpandedSize(document, file);
  return documents;
}

/** A string that holds a JSON document, or a YAML one under a file name. */
export function parseEmbedded(text: string, key: string): { format: 'JSON' | 'YAML'; value: Json } | undefined {
  const format = /^\s*[{[]/.test(text) ? 'JSON' : 'YAML';
  if (format === 'YAML' && !/\.(ya?ml|rules)$/.test(key)) return undefined;
  try {
    const [value, ...more] =
      format === 'JSON' ? [parseStrictJson(text)] : parseYaml(text, key, { schema: schemas.plain });
    return (isMap(value) || Array.isArray(value)) && !more.length ? { format, value } : undefined;
  } catch {
    return undefined;
  }
}

/** JSON is YAML, once the characters that YAML forbids or takes for line breaks are escaped. */
export const toYaml = (values: Json) =>
  toJson(values).replace(
    /[\u007f-\u009f\u2028\u2029\ufeff\ufffe\uffff]/g,
    (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );
