import { cached } from '../data/collections.ts';
import { getList, getMap, getText, isEmpty, isMap, type JsonMap, type Maybe, parseJson, toJson } from '../data/json.ts';
import { type Path, stepInto } from '../data/path.ts';
import type { Tool } from '../release.ts';
import { itemKey } from './lists.ts';
import type { Schema } from './schema.ts';

/** One entry of `managedFields`, narrowed to a place in the object. */
export interface Owner {
  manager: string;
  applied: boolean;
  fields: JsonMap;
}

const WRITERS = { helmfile: 'helm', flux: 'helm-controller', terraform: 'terraform-provider-helm' };

/** The field manager of a release's own writes. */
export const writerOf = ({ tool }: { tool?: Tool }): string => (tool ? WRITERS[tool] : 'helm');

/** Helm takes its manager name from the name of the program that it is in, which may have a version. */
const managerOf = (entry: Maybe) =>
  (getText(entry, 'manager') ?? 'unknown').replace(/^(helm|terraform-provider-helm)(_v\d.*)?(\.exe)?$/, '$1');

export const ownersOf = (live: JsonMap): Owner[] =>
  getList(live, 'metadata', 'managedFields')
    .filter((entry) => getText(entry, 'subresource') !== 'status')
    .map((entry) => ({
      manager: managerOf(entry),
      applied: getText(entry, 'operation') === 'Apply',
      fields: getMap(entry, 'fieldsV1'),
    }));

const respelled = new WeakMap<JsonMap, Map<string, Maybe>>();

/** Go escapes other characters in JSON than we do, so item keys are parsed and written again. */
const respell = (key: string) => (/^[kv]:/.test(key) ? key.slice(0, 2) + toJson(parseJson(key.slice(2))) : key);

/** Those who own something at or below `key`: `f:name`, or an item key. */
export function narrow(owners: Owner[], key: string): Owner[] {
  return owners.flatMap((owner) => {
    const entries = () => new Map(Object.entries(owner.fields).map(([name, below]) => [respell(name), below]));
    const fields = cached(respelled, owner.fields, entries).get(key);
    return isMap(fields) ? [{ ...owner, fields }] : [];
  });
}

/** Whether it owns the value itself, not only something inside it. */
export const ownsWhole = ({ fields }: Owner): boolean => isEmpty(fields) || '.' in fields;

/** Who last wrote the value at `path`, and whether it is part of a list or map that has one owner as a whole. */
export function managersAt(live: JsonMap, path: Path, root: Schema): { managers: string[]; atomic: boolean } {
  let owners = cached(parsedOwners, live, () => ownersOf(live));
  let schema = root;
  let atomic = false;
  let value: Maybe = live;
  for (const step of path) {
    const keys = schema.listKeys;
    atomic = typeof step === 'string' ? schema.isAtomicMap : !keys;
    if (atomic) break;
    value = stepInto(value, step);
    owners = narrow(owners, typeof step === 'string' ? `f:${step}` : itemKey(value ?? null, keys ?? [], schema));
    schema = typeof step === 'string' ? schema.field(step) : schema.item;
  }
  return { managers: [...new Set(owners.map((owner) => owner.manager))], atomic };
}

const parsedOwners = new WeakMap<JsonMap, Owner[]>();
