import type { Json } from '../data/json.ts';
import type { Path } from '../data/path.ts';
import { parseQuantity } from '../objects/quantity.ts';
import type { Schema } from '../objects/schema.ts';

/* The fields that are shown wherever their value comes from, because of what they are. */

const REPOSITORY = /^([\w.-]+(:\d+)?\/)?[a-z\d._/-]+$/;
const TAG = /^\w[\w.-]{0,127}$/;
const DIGEST = /^sha(256|512):[a-f\d]{64,128}$/;

function isImageReference(text: string): boolean {
  const [named = '', digest, ...more] = text.split('@');
  const [, repository = named, tag] = /^(.*):([^:/]*)$/.exec(named) ?? [];
  return (
    !more.length &&
    REPOSITORY.test(repository) &&
    (tag === undefined || TAG.test(tag)) &&
    (digest === undefined || DIGEST.test(digest))
  );
}

const COUNT_KEY = /(replicas|count|ports?|instances|shards|size)$/i;
const ACCOUNT_KEY = /(user|groups?)$/i;
/** Maps whose keys say nothing about what they hold. */
const FREE_FORM: unknown[] = ['data', 'stringData', 'binaryData', 'annotations', 'labels'];
const LABEL_MAPS: unknown[] = ['labels', 'matchLabels', 'selector'];

/** The last two map keys of a path. */
function keysOf(path: Path): { key: string; parent: string } {
  const keys = path.filter((step) => typeof step === 'string');
  return { key: keys.at(-1) ?? '', parent: keys.at(-2) ?? '' };
}

const isResourceQuantity = (value: Json, parent: string) =>
  (parent === 'limits' || parent === 'requests') && parseQuantity(value) !== undefined;

/** Whether a field of an object holds a count, a port, a quantity, an enum, an image or one of the `names`. */
export function isPublicField(value: Json, path: Path, schema: Schema, names: ReadonlySet<string>): boolean {
  const { key, parent } = keysOf(path);
  if (schema.node.enum?.includes(value)) return true;
  if (schema.name === 'Quantity') return parseQuantity(value) !== undefined;
  if (schema.name === 'IntOrString' && /^\d{1,5}%?$/.test(String(value))) return true;
  if (isResourceQuantity(value, parent)) return true;
  if (typeof value === 'number') {
    if (schema.goTyped && schema.node.type === 'integer') return !ACCOUNT_KEY.test(key);
    return COUNT_KEY.test(key) && !FREE_FORM.includes(parent);
  }
  if (typeof value !== 'string') return false;
  if (key === 'image' && !FREE_FORM.includes(parent)) return isImageReference(value);
  const holdsName = /name(space)?$/i.test(key) && parent !== 'data';
  return (holdsName || LABEL_MAPS.includes(parent)) && names.has(value);
}

/** The same for a chart's values, which have no schema, and so are known by their conventional keys. */
export function isPublicValue(value: Json, path: Path): boolean {
  const { key, parent } = keysOf(path);
  const text = String(value);
  if (isResourceQuantity(value, parent)) return true;
  if (typeof value === 'number' && COUNT_KEY.test(key)) return true;
  if (/(^i|I)mage$/.test(key)) return isImageReference(text);
  const part = /(^i|I)mage$/.test(parent) ? key : /(?:^i|I)mage_?(tag|digest|repository|registry)$/i.exec(key)?.[1];
  if (/^tag$/i.test(part ?? '')) return isImageReference(`image:${text}`);
  if (/^digest$/i.test(part ?? '')) return DIGEST.test(text);
  return /^(repository|registry)$/i.test(part ?? '') && isImageReference(`${text}/image`);
}

/** A CRD's schema is published to every user of the cluster. Only its sample values could come from elsewhere. */
export const isInPublishedSchema = (path: Path): boolean =>
  path.includes('openAPIV3Schema') && !path.includes('default') && !path.includes('example');
