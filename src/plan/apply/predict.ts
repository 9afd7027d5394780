import { get, getMap, type JsonMap, mapValues } from '../../model/data/json.ts';
import { settleService } from '../../model/objects/defaults.ts';
import { hasGoTypes } from '../../model/objects/kinds.ts';
import { groupKind, type Placed } from '../../model/objects/manifest.ts';
import { decodeSecret, type KindSchema, normalize } from '../../model/objects/normalize.ts';
import type { Conflict } from '../../model/plan.ts';
import type { Upgrade } from '../../model/snapshot.ts';
import { mergePatch, strategicMerge } from './client-side.ts';
import { PatchError } from './patch.ts';
import { serverSideApply } from './server-side.ts';

export interface Prediction {
  /** What Helm's write produces, before the server's defaults. */
  merged: JsonMap;
  /** The normalized object after the upgrade. */
  next: JsonMap;
  /** What it would be if the upgrade enforced everything the chart says. */
  intended: JsonMap;
  conflicts: Conflict[];
  /** Why Helm's client-side patch fails. The rest then shows what the chart meant. */
  failure?: PatchError;
}

interface Write {
  doc: Placed;
  live: JsonMap;
  stored: JsonMap | undefined;
  target: JsonMap;
  form: KindSchema;
}

function merge(
  { doc, live, stored, target, form }: Write,
  upgrade: Upgrade,
): { result: JsonMap; conflicts?: Conflict[]; failure?: PatchError } {
  if (upgrade.method === 'server-side') return serverSideApply(live, target, form.schema, upgrade);
  if (upgrade.method === 'replace') {
    const { uid = '', resourceVersion = '', namespace = '' } = getMap(live, 'metadata');
    return { result: { ...target, metadata: { namespace, ...getMap(target, 'metadata'), uid, resourceVersion } } };
  }
  if (hasGoTypes(doc.apiVersion)) {
    try {
      return { result: strategicMerge(live, stored, target, form.schema) };
    } catch (failure) {
      if (!(failure instanceof PatchError)) throw failure;
      return { result: mergePatch(live, stored, target) as JsonMap, failure };
    }
  }
  // Helm compares an adopted custom resource with itself and sends nothing, except on an install that takes ownership.
  const original = stored ?? (upgrade.operation === 'install' && upgrade.takeOwnership ? undefined : target);
  return { result: mergePatch(live, original, target) as JsonMap };
}

/** What an object in the cluster becomes when Helm writes `target` over it. */
export function predict(write: Write, upgrade: Upgrade): Prediction {
  const { doc, live, stored, target, form } = write;
  const { result: merged, conflicts = [], failure } = merge(write, upgrade);
  const normal = normalize(merged, form);
  const next = groupKind(doc) === '/Service' ? settleService(normalize(live, form), normal) : normal;

  let intended = next;
  if (upgrade.method === 'client-side' && !hasGoTypes(doc.apiVersion)) {
    intended = normalize(mergePatch(merged, undefined, target) as JsonMap, form);
  } else if (form.secret && stored && next.data) {
    // A key that leaves `stringData` is never removed from `data`.
    const old = decodeSecret(stored);
    const now = decodeSecret(target);
    const left = (key: string) => get(old, 'data', key) !== undefined && get(now, 'data', key) === undefined;
    intended = { ...next, data: mapValues(getMap(next, 'data'), (value, key) => (left(key) ? undefined : value)) };
  }
  // Flux's drift correction follows the upgrade, and mends what a two-way patch has left.
  return { merged, next: upgrade.driftIgnores && !form.secret ? intended : next, intended, conflicts, failure };
}
