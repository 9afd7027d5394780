import { isMap, type JsonMap } from '../json.ts';
import type { Action, Cause } from '../report.ts';
import { causeOf, versionsOf } from './cause.ts';
import type { Placed } from './manifest.ts';
import { normalize } from './normalize.ts';
import { belongsTo, isKept, owningRelease, withOwnership } from './ownership.ts';
import { type Rendered, type Slot, slotsOf } from './slots.ts';
import type { ResourcePlan, Sets, Upgrade } from './types.ts';
import { isUntouched, planUpdate } from './update.ts';
import { checkName, checkShape, checkValues } from './validate.ts';

type Present = Slot & { head: Rendered };

const whole = (before: JsonMap | undefined, after: JsonMap | undefined) => ({ path: [], before, after });

function planCreate(slot: Present, sets: Sets, target: JsonMap): ResourcePlan {
  const { doc, name } = slot.head;
  const form = sets.formOf(doc);
  const versions = versionsOf(slot, form);
  const after = versions.markNew(normalize(doc.body, form, false));
  const next = normalize(doc.body, form);
  const deletedByHand = slot.stored?.id === doc.id;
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
    problems: [...checkName(doc), ...checkShape(doc.body, form.schema), ...checkValues(next, form.schema)],
    note: deletedByHand ? 'deleted from the cluster, the upgrade brings it back' : undefined,
  };
}

function planRemoval(slot: Slot, doc: Placed, sets: Sets, action: Action, note?: string): ResourcePlan {
  const form = sets.formOf(doc);
  const live = sets.liveOf(doc);
  const versions = versionsOf(slot, form);
  const before = versions.markOld(normalize(doc.body, form, false));
  const cause = slot.head ? 'generated' : slot.base ? 'pr' : 'undeployed';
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

function planDelete(slot: Slot, doc: Placed, sets: Sets): ResourcePlan[] {
  const live = sets.liveOf(doc);
  if (live === 'absent') return [];
  // An upgrade reads the policy from the live object, an uninstall from the stored one.
  const kept = isKept(live === 'unknown' || sets.upgrade.operation === 'uninstall' ? doc.body : live);
  return [
    planRemoval(slot, doc, sets, kept ? 'keep' : 'delete', kept ? 'leaves the chart, stays in the cluster' : undefined),
  ];
}

function planPresent(slot: Present, sets: Sets): ResourcePlan[] {
  const { upgrade } = sets;
  const { doc } = slot.head;
  const live = sets.liveOf(doc);
  const target = withOwnership(doc.body, upgrade);
  const stored = slot.stored?.id === doc.id ? slot.stored : undefined;
  if (live === 'absent' || (live === 'unknown' && !stored)) return [planCreate(slot, sets, target)];
  if (isUntouched(slot, live, upgrade)) return [];
  const plan = planUpdate({ slot, live: isMap(live) ? live : undefined, target, form: sets.formOf(doc) }, upgrade);
  // Helm checks ownership for what the stored manifest lacks, and there another API version counts as lacking.
  if (isMap(live) && stored?.apiVersion !== doc.apiVersion && !belongsTo(live, upgrade)) {
    if (upgrade.takeOwnership) plan.note = 'exists already, the release takes it over';
    else plan.foreignOwner = owningRelease(live);
  }
  return [plan];
}

export const runsNow = (events: string[], { operation, runsHooks }: Upgrade): boolean =>
  runsHooks && events.some((event) => event.endsWith(operation === 'uninstall' ? '-delete' : `-${operation}`));

/** Hooks are usually gone from the cluster, so they are compared with the stored ones. */
function planHook(slot: Slot, sets: Sets): ResourcePlan[] {
  const { stored, head } = slot;
  if (!head) {
    const gone = stored && sets.upgrade.operation !== 'uninstall';
    return gone ? [planRemoval(slot, stored, sets, 'none', 'leaves the chart, no longer runs')] : [];
  }
  const { doc } = head;
  if (stored?.body === doc.body) return [];
  const plan = stored
    ? planUpdate({ slot: { ...slot, head }, live: undefined, target: doc.body, form: sets.formOf(doc) }, sets.upgrade)
    : planCreate({ ...slot, head }, sets, doc.body);
  if (runsNow(doc.hook ?? [], sets.upgrade)) return [{ ...plan, request: undefined }];
  return [
    {
      ...plan,
      action: 'none',
      request: undefined,
      problems: [],
      note: `does not run in this ${sets.upgrade.operation}`,
    },
  ];
}

/** An install creates what `crds/` holds, and server-side it applies it too. An upgrade never touches it. */
function planCrd(slot: Slot, sets: Sets): ResourcePlan[] {
  const { upgrade } = sets;
  const { head, base } = slot;
  if (!head) return [];
  const { doc } = head;
  const live = sets.liveOf(doc);
  const installs = upgrade.operation === 'install';
  const applies = installs && upgrade.method === 'server-side';
  if (live === 'unknown' && !installs && base?.doc.body === doc.body) return [];

  let plan: ResourcePlan;
  if (live === 'absent' || (live === 'unknown' && (installs || !base)))
    plan = planCreate({ base, head }, sets, doc.body);
  else {
    const how = {
      ...upgrade,
      method: applies ? 'server-side' : 'client-side',
      migrating: false,
      settled: false,
    } as const;
    const update = { live: isMap(live) ? live : undefined, target: doc.body, form: sets.formOf(doc) };
    plan = planUpdate({ ...update, slot: { base, head, stored: isMap(live) ? undefined : base?.doc } }, how);
  }
  if (applies || (installs && plan.action === 'create')) return [{ ...plan, fromCrdsFolder: true }];
  const note = 'from crds/, never applied by an upgrade';
  return [{ ...plan, action: 'none', request: undefined, problems: [], fromCrdsFolder: true, note }];
}

function planSlot(slot: Slot, sets: Sets): ResourcePlan[] {
  const { stored, head } = slot;
  if ((head?.doc ?? stored)?.hook) return planHook(slot, sets);
  return [
    ...(head ? planPresent({ ...slot, head }, sets) : []),
    ...(stored && stored.id !== head?.doc.id ? planDelete(slot, stored, sets) : []),
  ];
}

/** Every object that the upgrade writes or that deserves a word. */
export function planResources(sets: Sets): ResourcePlan[] {
  const crds = slotsOf([], { objects: sets.base.crds }, { objects: sets.head.crds });
  return [
    ...crds.flatMap((slot) => planCrd(slot, sets)),
    ...slotsOf(sets.stored, sets.base, sets.head).flatMap((slot) => planSlot(slot, sets)),
  ].filter(
    (plan) => plan.changes.length || plan.problems.length || plan.conflicts.length || plan.foreignOwner !== undefined,
  );
}
