import { diff } from '../model/data/diff.ts';
import type { JsonMap } from '../model/data/json.ts';
import { groupKind, type Placed } from '../model/objects/manifest.ts';
import { normalize } from '../model/objects/normalize.ts';
import type { Schema } from '../model/objects/schema.ts';
import type { ReleasePlan, ResourcePlan } from '../model/plan.ts';
import type { Action } from '../model/report.ts';
import { type ObservedObjects, releaseObjectsOf, type Snapshot } from '../model/snapshot.ts';
import { causeOf } from './diff/cause.ts';
import { flagNoise } from './diff/noise.ts';
import { planValues } from './diff/values.ts';
import { viewOf } from './diff/view.ts';

/** A stored revision, as it was deployed or, with `isLive`, as the cluster has it now. */
export interface Compared {
  snapshot: Snapshot;
  isLive: boolean;
}

interface Version {
  doc: Placed;
  /** Normalized: as it was deployed, and as it is compared. */
  stored: JsonMap;
  shown: JsonMap;
  schema: Schema;
}

const observedIn = ({ snapshot }: Compared) => snapshot.objects as ObservedObjects;

/** A revision's objects, under keys that do not depend on the release's namespace. */
function versionsIn(side: Compared): Map<string, Version> {
  const objects = releaseObjectsOf(observedIn(side));
  const versions = new Map<string, Version>();
  for (const doc of objects.stored) {
    const live = side.isLive && !doc.hook ? objects.liveOf(doc) : 'unknown';
    if (live === 'absent') continue;
    const kindSchema = objects.kindSchemaOf(doc);
    const stored = normalize(doc.body, kindSchema);
    // Of the live object, only the fields that the chart sets: the rest is the server's.
    const [, shown] = viewOf(stored, live === 'unknown' ? stored : normalize(live, kindSchema), [
      normalize(doc.body, kindSchema, false),
    ]);
    const key = [
      doc.hook,
      groupKind(doc),
      doc.namespace === side.snapshot.namespace ? '' : doc.namespace,
      doc.name,
    ].join();
    versions.set(key, { doc, stored, shown, schema: kindSchema.schema });
  }
  return versions;
}

function actionOf(old: Version | undefined, now: Version | undefined): Action {
  if (!old) return 'create';
  return now ? 'update' : 'delete';
}

function compareObject(old: Version | undefined, now: Version | undefined): ResourcePlan[] {
  const { doc, schema } = (now ?? old) as Version;
  const before = old?.shown;
  const after = now?.shown;
  // The first revision is the base of the second, so what differs apart from them was edited by hand.
  const states = { stored: old?.stored, base: old?.stored, head: now?.stored };
  const differences = old && now ? diff(before, after) : [{ path: [], before, after }];
  const changes = differences.map((difference) => ({ ...difference, cause: causeOf(difference, states) }));
  if (!changes.length) return [];
  const plan = {
    doc,
    name: doc.name,
    action: actionOf(old, now),
    changes,
    before,
    after,
    states,
    schema,
    conflicts: [],
    problems: [],
  };
  return [flagNoise(plan, {}, [])];
}

/** Both revisions as the base and the head of one snapshot. */
function joined(from: Compared, to: Compared): Snapshot & { objects: ObservedObjects } {
  const liveIn = (side: Compared) => (side.isLive ? observedIn(side).live : {});
  const objects = {
    upgrade: observedIn(to).upgrade,
    stored: observedIn(from).stored,
    base: { objects: observedIn(from).stored, crds: [] },
    head: { objects: observedIn(to).stored, crds: [] },
    live: { ...liveIn(from), ...liveIn(to) },
    kinds: { ...observedIn(from).kinds, ...observedIn(to).kinds },
  };
  return {
    ...to.snapshot,
    chartVersion: { before: from.snapshot.chartVersion.before, after: to.snapshot.chartVersion.before },
    values: { stored: from.snapshot.values.stored, head: to.snapshot.values.stored },
    objects,
  };
}

/** Two stored revisions as a plan from the first to the second. */
export function planComparison(from: Compared, to: Compared): ReleasePlan {
  const old = versionsIn(from);
  const now = versionsIn(to);
  // Objects that are named after their release are each other's counterparts.
  for (const [key, version] of [...old].filter(([known]) => !now.has(known))) {
    const { name } = version.doc;
    const renamed = key.slice(0, -name.length) + name.replace(from.snapshot.name, to.snapshot.name);
    if (!now.has(renamed) || old.has(renamed)) continue;
    old.set(renamed, version);
    old.delete(key);
  }
  const resources = [...new Set([...old.keys(), ...now.keys()])].flatMap((key) =>
    compareObject(old.get(key), now.get(key)),
  );
  const snapshot = joined(from, to);
  const { stored, head } = snapshot.values;
  return {
    snapshot,
    objects: releaseObjectsOf(snapshot.objects),
    status: resources.length ? 'upgrade' : 'unchanged',
    resources,
    values: stored && head && planValues(stored, stored, head),
    provides: [],
  };
}
