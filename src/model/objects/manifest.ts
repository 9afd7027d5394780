import { digest } from '../bytes.ts';
import { cached, once } from '../data/collections.ts';
import { get, getList, getMap, getText, isMap, type Json, type JsonMap } from '../data/json.ts';
import { parseAroundBlocks } from '../data/literal-blocks.ts';
import { parseYaml } from '../data/yaml.ts';
import { FileError } from '../errors.ts';
import { CUT_KEY, cutSchemas } from './schema-text.ts';

/** One object as a chart wrote it. */
export interface Doc {
  apiVersion: string;
  kind: string;
  name: string;
  body: JsonMap;
  /** The template, as Helm names it: `app/templates/service.yaml`. */
  source: string;
  /** The events of a hook. */
  hook?: string[];
  duplicateKey?: string;
}

/** A Doc with its place in the cluster. */
export interface Placed extends Doc {
  id: string;
  namespace?: string;
}

export const groupOf = (apiVersion: string): string => apiVersion.slice(0, Math.max(0, apiVersion.indexOf('/')));

/** Another version of the same group is the same kind. */
export const groupKind = ({ apiVersion, kind }: Pick<Doc, 'apiVersion' | 'kind'>): string =>
  `${groupOf(apiVersion)}/${kind}`;

export const isSecret = (doc: Pick<Doc, 'apiVersion' | 'kind'>): boolean => groupKind(doc) === '/Secret';

export function place(doc: Doc, releaseNamespace: string, namespaced: boolean): Placed {
  const namespace = namespaced ? getText(doc.body, 'metadata', 'namespace') || releaseNamespace : undefined;
  return { ...doc, namespace, id: `${doc.hook ? 'hook:' : ''}${groupKind(doc)}/${namespace ?? ''}/${doc.name}` };
}

function toDocs(body: Json, source: string, duplicateKey?: string): Doc[] {
  const apiVersion = getText(body, 'apiVersion');
  const kind = getText(body, 'kind');
  if (!isMap(body) || !apiVersion || !kind) {
    throw new FileError(source, undefined, 'a rendered document has no apiVersion or no kind.');
  }
  const items = get(body, 'items');
  if (kind.endsWith('List') && (Array.isArray(items) || items === null)) {
    const type = { apiVersion, kind: kind.slice(0, -'List'.length) };
    return (items ?? []).flatMap((item) => toDocs(isMap(item) ? { ...type, ...item } : item, source, duplicateKey));
  }
  const events = getText(body, 'metadata', 'annotations', 'helm.sh/hook');
  const hook = events?.split(',').map((event) => event.trim().toLowerCase());
  if (hook?.every((event) => event.startsWith('test'))) return [];
  const name = getText(body, 'metadata', 'name') || (hook && getText(body, 'metadata', 'generateName'));
  if (!name) throw new FileError(source, undefined, `a ${kind} has no metadata.name, or one that is not a string.`);
  return [{ apiVersion, kind, name, body, source, hook, duplicateKey }];
}

function parseDocument(text: string, source: string): Doc[] {
  let duplicateKey: string | undefined;
  const onDuplicate = (key: string) => {
    duplicateKey = key;
  };
  return parseYaml(text, source, { onDuplicate }).flatMap((body) => toDocs(body, source, duplicateKey));
}

function parseDeployed(text: string, source: string): Doc[] {
  const quickly = () =>
    parseAroundBlocks(text, (rest) => parseYaml(rest, source))?.flatMap((body) => toDocs(body, source));
  return parseLazily(text, source) ?? quickly() ?? parseDocument(text, source);
}

/** A CRD whose schemas are parsed only when they are read. Undefined for any other document. */
function parseLazily(text: string, source: string): Doc[] | undefined {
  const schemas: string[] = [];
  const rest = cutSchemas(text, schemas);
  const docs = schemas.length ? parseDocument(rest, source) : [];
  const holders = docs
    .flatMap(({ body }) => getList(body, 'spec', 'versions').map((version) => getMap(version, 'schema')))
    .filter((holder) => get(holder, 'openAPIV3Schema', CUT_KEY) !== undefined);
  if (!holders.length || holders.length !== schemas.length) return undefined;
  for (const holder of holders) {
    const schema = schemas[Number(get(holder, 'openAPIV3Schema', CUT_KEY))];
    const parse = once(() => get(parseYaml(`schema: ${schema}\n`, source, { onDuplicate() {} })[0], 'schema'));
    Object.defineProperty(holder, 'openAPIV3Schema', { get: parse });
  }
  return docs;
}

/**
 * Splits a manifest into objects, without test hooks. Texts that went through the same `cache` are parsed once and
 * give the identical Doc, which makes "is it unchanged?" a comparison of references. `isDeployed`: Helm has
 * read the text before, so it is valid.
 */
export function parseManifest(
  manifest: string,
  source: string,
  cache = new Map<string, Doc[]>(),
  isDeployed = false,
): Doc[] {
  let current = source;
  return manifest
    .replaceAll('\r\n', '\n')
    .split(/(?<=^|\n)---(?:[ \t][^\n]*)?(?:\n|$)/)
    .flatMap((part) => {
      current = /^# Source: (.+)/.exec(part)?.[1] ?? current;
      const text = part.endsWith('\n') ? part : `${part}\n`;
      // Blank lines at the end count only in a block that keeps them. V8 hashes long strings by length alone.
      const key =
        /[|>]\d?\+/.test(text) || !part.endsWith('\n\n')
          ? text
          : text.slice(0, text.indexOf('\n', text.trimEnd().length) + 1);
      const parse = () => (isDeployed ? parseDeployed : parseDocument)(text, current);
      return cached(cache, key.length > 16_000 ? digest(key) : key, parse);
    });
}

/** Flux takes its switches from either. */
export const hasLabelOrAnnotation = (body: Json, key: string, value: string): boolean =>
  ['labels', 'annotations'].some((part) => get(body, 'metadata', part, key) === value);
