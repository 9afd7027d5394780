import { isMap, type JsonMap } from '../model/data/json.ts';
import { type Counterparts, counterpartsOf, type Rendered } from '../model/objects/counterparts.ts';
import type { Placed } from '../model/objects/manifest.ts';
import { normalize } from '../model/objects/normalize.ts';
import { belongsTo, isKept, owningRelease, withOwnership } from '../model/objects/release-marks.ts';
import { isSameCrd, isUntouched } from '../model/objects/untouched.ts';
import { type ResourcePlan, runsNow } from '../model/plan.ts';
import type { Action, Cause } from '../model/report.ts';
import { createsCrds, type ReleaseObjects, writesCrds } from '../model/snapshot.ts';
import { causeOf, versionsOf } from './diff/cause.ts';
import { planUpdate } from './update.ts';
import { checkNew, checkShape, checkValues } from './validate.ts';

type Present = Counterparts & { head: Rendered };

const whole = (before: JsonMap | undefined, after: JsonMap | undefined) => ({ path: [], before, after });

function planCreate(counterparts: Present, sets: ReleaseObjects, target: JsonMap): ResourcePlan {
  const { doc, name } = counterparts.head;
  const form = sets.kindSchemaOf(doc);
  const versions = versionsOf(counterparts, form);
  const after = versions.markNew(normalize(doc.body, form, false));
  const next = normalize(doc.body, form);
  const deletedByHand = counterparts.stored?.id === doc.id;
  const found = causeOf(whole(undefined, after), versions);
  // A generated name makes a new object out of one that has not changed.
  const cause: Cause = found === 'drift' && !deletedByHand ? 'generated' : found;
  const drift = deletedByHand ? { by: [], outcome: 'reverted' as const } : undefined;
  return {
    doc,
    name,
    action: 'create',
    changes: [{ ...whole(undefined, after), cause: deletedByHand && found === 'undeployed' ? 'drift' : cause, drift }],
    after,
    states: { next, stored: versions.stored, base: versions.base, head: versions.head },
    schema: form.schema,
    request: { target },
    conflicts: [],
    problems: [
      ...checkNew(doc, next, form.schema),
      ...checkShape(doc.body, form.schema),
      ...checkValues(next, form.schema),
    ],
    note: deletedByHand ? 'deleted from the cluster, the upgrade brings it back' : undefined,
  };
}

function planRemoval(
  counterparts: Counterparts,
  doc: Placed,
  sets: ReleaseObjects,
  action: Action,
  note?: string,
): ResourcePlan {
  const form = sets.kindSchemaOf(doc);
  const live = sets.liveOf(doc);
  const versions = versionsOf(counterparts, form);
  const before = versions.markOld(normalize(doc.body, form, false));
  const leavesBy = counterparts.base ? 'pr' : 'undeployed';
  // With a counterpart in the head, only its generated name has changed.
  const cause = counterparts.head ? 'generated' : leavesBy;
  return {
    doc,
    name: doc.name,
    action,
    changes: [{ ...whole(before, undefined), cause }],
    before,
    states: { current: normalize(isMap(live) ? live : doc.body, form), stored: versions.stored, base: versions.base },
    schema: form.schema,
    conflicts: [],
    problems: [],
    note,
  };
}

function planDelete(counterparts: Counterparts, doc: Placed, sets: ReleaseObjects): ResourcePlan[] {
  const live = sets.liveOf(doc);
  if (live === 'absent') return [];
  // An upgrade reads the policy from the live object, an uninstall from the stored one.
  const kept = isKept(live === 'unknown' || sets.upgrade.operation === 'uninstall' ? doc.body : live);
  return [
    planRemoval(
      counterparts,
      doc,
      sets,
      kept ? 'keep' : 'delete',
      kept ? 'leaves the chart, stays in the cluster' : undefined,
    ),
  ];
}

function planPresent(counterparts: Present, sets: ReleaseObjects): ResourcePlan[] {
  const { upgrade } = sets;
  const { doc } = counterparts.head;
  const live = sets.liveOf(doc);
  const target = withOwnership(doc.body, upgrade);
  const stored = counterparts.stored?.id === doc.id ? counterparts.stored : undefined;
  if (live === 'absent' || (live === 'unknown' && !stored)) return [planCreate(counterparts, sets, target)];
  if (isUntouched(counterparts, live, upgrade)) return [];
  const plan = planUpdate(
    { counterparts, live: isMap(live) ? live : undefined, target, form: sets.kindSchemaOf(doc) },
    upgrade,
  );
  // Helm checks ownership for what the stored manifest lacks, and there another API version counts as lacking.
  if (isMap(live) && stored?.apiVersion !== doc.apiVersion && !belongsTo(live, upgrade)) {
    if (upgrade.takeOwnership) plan.note = 'exists already, the release takes it over';
    else plan.foreignOwner = owningRelease(live);
  }
  return [plan];
}

/** Hooks are usually gone from the cluster, so they are compared with the stored ones. */
function planHook(counterparts: Counterparts, sets: ReleaseObjects): ResourcePlan[] {
  const { stored, head } = counterparts;
  if (!head) {
    const gone = stored && sets.upgrade.operation !== 'uninstall';
    return gone ? [planRemoval(counterparts, stored, sets, 'none', 'leaves the chart, no longer runs')] : [];
  }
  const { doc } = head;
  if (stored?.body === doc.body) return [];
  const plan = stored
    ? planUpdate(
        { counterparts: { ...counterparts, head }, live: undefined, target: doc.body, form: sets.kindSchemaOf(doc) },
        sets.upgrade,
      )
    : planCreate({ ...counterparts, head }, sets, doc.body);
  if (runsNow(doc.hook ?? [], sets.upgrade)) return [{ ...plan, request: undefined }];
  return [
    {
      ...plan,
      action: 'none',
      request: undefined,
      problems: [],
      note: `does not run in this ${sets.upgrade.isRollback ? 'rollback' : sets.upgrade.operation}`,
    },
  ];
}

/** An install creates what `crds/` holds, and server-side it applies it too. Helm's upgrade never touches it. */
function planCrd(counterparts: Counterparts, sets: ReleaseObjects): ResourcePlan[] {
  const { upgrade } = sets;
  const { head, base } = counterparts;
  if (!head) return [];
  const { doc } = head;
  const live = sets.liveOf(doc);
  const installs = upgrade.operation === 'install';
  const applies = writesCrds(upgrade);
  if (live === 'unknown' && !installs && base?.doc.body === doc.body) return [];
  if (!applies && isMap(live) && isSameCrd(live, doc.body)) return [];

  let plan: ResourcePlan;
  if (live === 'absent' || (live === 'unknown' && (installs || !base)))
    plan = planCreate({ base, head }, sets, doc.body);
  else {
    const writing = upgrade.method === 'server-side' ? 'server-side' : 'replace';
    const how = {
      ...upgrade,
      method: applies ? writing : 'client-side',
      migrating: false,
      settled: false,
    } as const;
    const update = { live: isMap(live) ? live : undefined, target: doc.body, form: sets.kindSchemaOf(doc) };
    plan = planUpdate({ ...update, counterparts: { base, head, stored: isMap(live) ? undefined : base?.doc } }, how);
  }
  if (applies || (createsCrds(upgrade) && plan.action === 'create')) return [{ ...plan, fromCrdsFolder: true }];
  const note = 'from crds/, never applied by an upgrade';
  return [{ ...plan, action: 'none', request: undefined, problems: [], fromCrdsFolder: true, note }];
}

function planObject(counterparts: Counterparts, sets: ReleaseObjects): ResourcePlan[] {
  const { stored, head } = counterparts;
  if ((head?.doc ?? stored)?.hook) return planHook(counterparts, sets);
  return [
    ...(head ? planPresent({ ...counterparts, head }, sets) : []),
    ...(stored && stored.id !== head?.doc.id ? planDelete(counterparts, stored, sets) : []),
  ];
}

/** Every object that the upgrade writes or that deserves a word. */
export function planResources(sets: ReleaseObjects): ResourcePlan[] {
  const crds = counterpartsOf([], { objects: sets.base.crds }, { objects: sets.head.crds });
  return [
    ...crds.flatMap((counterparts) => planCrd(counterparts, sets)),
    ...counterpartsOf(sets.stored, sets.base, sets.head).flatMap((counterparts) => planObject(counterparts, sets)),
  ].filter(
    (plan) => plan.changes.length || plan.problems.length || plan.conflicts.length || plan.foreignOwner !== undefined,
  );
}
