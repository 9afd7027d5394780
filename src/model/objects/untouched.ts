import { get, isMap, type Json, type Maybe } from '../data/json.ts';
import type { Live, Upgrade } from '../snapshot.ts';
import type { Counterparts } from './counterparts.ts';
import { ownersOf, writerOf } from './managed-fields.ts';
import { belongsTo } from './release-marks.ts';

function contains(live: Maybe, chart: Json): boolean {
  if (Array.isArray(chart)) {
    if (live === undefined) return !chart.length;
    return Array.isArray(live) && live.length === chart.length && chart.every((item, i) => contains(live[i], item));
  }
  if (!isMap(chart)) return live === chart || (chart === null && live === undefined);
  return isMap(live) && Object.entries(chart).every(([key, value]) => contains(get(live, key), value));
}

/** The common case, settled without a schema: the chart's text is as deployed, and nobody else touched the object. */
export function isUntouched({ stored, head }: Counterparts, live: Live, upgrade: Upgrade): boolean {
  if (!head || stored?.body !== head.doc.body || live === 'absent') return false;
  if (live === 'unknown') return true;
  const plain = upgrade.settled && !upgrade.migrating && upgrade.method !== 'replace';
  const isHelm = ownersOf(live).every(
    (o) => o.manager === writerOf(upgrade) && o.applied === (upgrade.method === 'server-side'),
  );
  return plain && isHelm && belongsTo(live, upgrade) && contains(live, head.doc.body);
}
