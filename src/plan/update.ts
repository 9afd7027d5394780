import { equal, get, isMap, isScalar, type Json, type JsonMap, type Maybe } from '../json.ts';
import { causeOf, valuesAt, versionsOf } from './cause.ts';
import { type Difference, diff } from './diff.ts';
import { equalButGenerated } from './generated.ts';
import { type Form, normalize } from './normalize.ts';
import { HELM, managersAt, ownersOf } from './owners.ts';
import { belongsTo } from './ownership.ts';
import { at, formatPath, keysBeforeList } from './path.ts';
import { type Prediction, predict } from './predict.ts';
import type { Rendered, Slot } from './slots.ts';
import type { Change, Live, ResourcePlan, Upgrade } from './types.ts';
import { checkShape, checkValues, type Problem } from './validate.ts';
import { viewOf } from './view.ts';

function contains(live: Maybe, chart: Json): boolean {
  if (Array.isArray(chart)) {
    if (live === undefined) return !chart.length;
    return Array.isArray(live) && live.length === chart.length && chart.every((item, i) => contains(live[i], item));
  }
  if (!isMap(chart)) return live === chart || (chart === null && live === undefined);
  return isMap(live) && Object.entries(chart).every(([key, value]) => contains(get(live, key), value));
}

/** The common case, settled without a schema: the chart's text is as deployed, and nobody else touched the object. */
export function isUntouched({ stored, head }: Slot, live: Live, upgrade: Upgrade): boolean {
  if (!head || stored?.body !== head.doc.body || live === 'absent') return false;
  if (live === 'unknown') return true;
  const plain = upgrade.settled && !upgrade.migrating && upgrade.method !== 'replace';
  const isHelm = ownersOf(live).every((o) => o.manager === HELM && o.applied === (upgrade.method === 'server-side'));
  return plain && isHelm && belongsTo(live, upgrade) && contains(live, head.doc.body);
}

/** Whether a null is a problem shows only after the merge, which can both fill one and leave one. */
const isNull = (problem: Problem) => problem.type === 'null';

interface Update {
  slot: Slot & { head: Rendered };
  /** Undefined where the stored object has to stand in. */
  live: JsonMap | undefined;
  /** The head object as Helm sends it. */
  target: JsonMap;
  form: Form;
}

/** Plans an object that exists before and after the upgrade. */
export function planUpdate({ slot, live, target, form }: Update, upgrade: Upgrade): ResourcePlan {
  const { doc, name } = slot.head;
  const stored = slot.stored?.body;
  const versions = versionsOf(slot, form);
  const current = normalize(live ?? stored ?? {}, form);
  const replaced = (next: JsonMap): Prediction => ({ merged: target, next, intended: next, conflicts: [] });
  const { merged, next, intended, conflicts } = live
    ? predict({ doc, live, stored, target, form }, upgrade)
    : replaced(normalize(doc.body, form));

  const owned = !live || belongsTo(live, upgrade);
  const written = [stored, owned ? doc.body : target].map((body) => body && normalize(body, form, false));
  const views = viewOf(current, intended, written);
  const [before, after] = [versions.markOld(views[0]), versions.markNew(views[1])];
  const conflicting = upgrade.forceConflicts ? [] : conflicts;
  const conflictPaths = conflicting.map(({ path }) => formatPath(path));

  const explain = (difference: Difference): Change[] => {
    const { path } = difference;
    const cause = causeOf(difference, versions);
    const whole = keysBeforeList(path);
    const kept = intended !== next && equal(at(next, whole), at(current, whole));
    if (!live || !stored || cause === 'generated') return [{ ...difference, cause, kept }];

    const { managers, atomic } = managersAt(live, path, form.schema);
    const others = managers.filter((manager) => manager !== HELM);
    // If Helm wrote the field last and the chart has not changed it, the server or a webhook respelled it.
    const respelled = upgrade.settled && owned && managers.length > 0 && !others.length;
    if (cause === 'drift' && respelled && !difference.reorder && (atomic || difference.after !== undefined)) return [];

    const [was, is] = valuesAt(difference, [versions.stored, before]);
    const edited =
      was !== undefined && !respelled && (isScalar(is) || others.length > 0) && !equalButGenerated(was, is);
    if (cause !== 'drift' && !edited) return [{ ...difference, cause, kept }];
    const inConflict = conflictPaths.some((conflict) => formatPath(path).startsWith(conflict));
    const outcome = inConflict ? 'conflict' : kept ? 'kept' : 'reverted';
    return [{ ...difference, cause, kept, drift: { by: others.length ? others : managers, outcome } }];
  };
  const changes = diff(before, after).flatMap(explain);

  // A custom resource may keep a value that its CRD has since ruled out.
  const isFresh = ({ path }: Problem) => form.schema.goTyped || !equal(at(current, path), at(next, path));
  const writes = changes.some((change) => !change.kept);
  const sent = writes || (live !== undefined && upgrade.method === 'server-side');
  return {
    doc,
    name,
    action: writes ? 'update' : 'none',
    changes,
    before,
    after,
    states: { current, next, stored: versions.stored, base: versions.base, head: versions.head },
    schema: form.schema,
    request: live && writes ? { target, merged } : undefined,
    conflicts: conflicting,
    problems: [
      ...(sent ? checkShape(doc.body, form.schema).filter((problem) => !isNull(problem)) : []),
      ...(sent && !form.schema.goTyped ? checkShape(merged, form.schema).filter(isNull) : []),
      ...(writes ? checkValues(next, form.schema).filter(isFresh) : []),
    ],
  };
}
