import { equal, get, getMap, isMap, type Json, type JsonMap, type Maybe, without } from '../data/json.ts';
import type { Live, Upgrade } from '../snapshot.ts';
import type { Counterparts } from './counterparts.ts';
import { narrow, type Owner, ownersOf, writerOf } from './managed-fields.ts';
import { belongsTo } from './release-marks.ts';

function contains(live: Maybe, chart: Json): boolean {
  if (live === chart) return true;
  if (Array.isArray(chart)) {
    if (live === undefined) return !chart.length;
    return Array.isArray(live) && live.length === chart.length && chart.every((item, i) => contains(live[i], item));
  }
  if (!isMap(chart)) return live === chart || (chart === null && live === undefined);
  return isMap(live) && Object.entries(chart).every(([key, value]) => contains(get(live, key), value));
}

/** Generators print `creationTimestamp: null`, which the server ignores. */
function holds(live: JsonMap, body: JsonMap): boolean {
  return contains(live, { ...body, metadata: without(getMap(body, 'metadata'), ['creationTimestamp']) });
}

/** The common case, settled without a schema: the chart's text is as deployed, and nobody else touched the object. */
export function isUntouched({ stored, head }: Counterparts, live: Live, upgrade: Upgrade): boolean {
  if (!head || stored?.body !== head.doc.body || live === 'absent') return false;
  if (live === 'unknown') return true;
  const plain = upgrade.settled && !upgrade.migrating && upgrade.method !== 'replace';
  const isHelm = ownersOf(live).every(
    (o) => o.manager === writerOf(upgrade) && o.applied === (upgrade.method === 'server-side'),
  );
  return plain && isHelm && belongsTo(live, upgrade) && holds(live, head.doc.body);
}

/** A CRD of `crds/` that the cluster has exactly, settled without a schema. */
export const isSameCrd = (live: JsonMap, body: JsonMap): boolean =>
  equal(get(live, 'spec', 'versions'), get(body, 'spec', 'versions')) && holds(live, without(body, ['status']));

/** Whoever removes a field leaves no other trace than that nobody owns it. */
function ownsAll(owners: Owner[], value: Json): boolean {
  return (
    owners.length > 0 &&
    (!isMap(value) || Object.keys(value).every((key) => ownsAll(narrow(owners, `f:${key}`), value[key] ?? null)))
  );
}

/** Whether an object's metadata alone shows that nobody but Helm has written its `spec`. */
export function hasOnlyHelmsSpec(metadataOnly: JsonMap, body: JsonMap, upgrade: Upgrade): boolean {
  const owners = ownersOf(metadataOnly);
  return owners.every(({ manager }) => manager === writerOf(upgrade)) && ownsAll(owners, { spec: body.spec ?? null });
}
