import { type Difference, diff } from '../model/data/diff.ts';
import { equalButGenerated } from '../model/data/generated.ts';
import { equal, isScalar, type JsonMap } from '../model/data/json.ts';
import { at, formatPath, keysBeforeList, type Path } from '../model/data/path.ts';
import type { Counterparts, Rendered } from '../model/objects/counterparts.ts';
import { hasGoTypes } from '../model/objects/kinds.ts';
import { HELM, managersAt } from '../model/objects/managed-fields.ts';
import { groupKind } from '../model/objects/manifest.ts';
import { type KindSchema, normalize } from '../model/objects/normalize.ts';
import { belongsTo } from '../model/objects/release-marks.ts';
import type { Change, Problem, ResourcePlan } from '../model/plan.ts';
import type { Upgrade } from '../model/snapshot.ts';
import { type Prediction, predict } from './apply/predict.ts';
import { ambiguousLists } from './apply/repeated-keys.ts';
import { causeOf, type Versions, valuesAt, versionsOf } from './diff/cause.ts';
import { viewOf } from './diff/view.ts';
import { checkShape, checkValues } from './validate.ts';

/** Whether a null is a problem shows only after the merge, which can both fill one and leave one. */
const isNull = (problem: Problem) => problem.type === 'null';

interface Update {
  counterparts: Counterparts & { head: Rendered };
  /** Undefined where the stored object has to stand in. */
  live: JsonMap | undefined;
  /** The head object as Helm sends it. */
  target: JsonMap;
  form: KindSchema;
}

/** A value that the server picked, such as a node port, goes because of another change, and not as drift. */
function withSideEffects(changes: Change[], versions: Versions): Change[] {
  const cause = (['pr', 'undeployed'] as const).find((wanted) => changes.some((change) => change.cause === wanted));
  const isServers = (change: Change) =>
    change.cause === 'drift' &&
    !change.reorder &&
    !change.drift?.by.some((manager) => manager !== HELM) &&
    valuesAt(change, [versions.stored, versions.base, versions.head]).every((value) => value === undefined);
  return changes.map((change) => (cause && isServers(change) ? { ...change, cause, drift: undefined } : change));
}

/** Plans an object that exists before and after the upgrade. */
export function planUpdate({ counterparts, live, target, form }: Update, upgrade: Upgrade): ResourcePlan {
  const { doc, name } = counterparts.head;
  const stored = counterparts.stored?.body;
  const versions = versionsOf(counterparts, form);
  const current = normalize(live ?? stored ?? {}, form);
  const replaced = (next: JsonMap): Prediction => ({ merged: target, next, intended: next, conflicts: [] });
  const { merged, next, intended, conflicts, failure } = live
    ? predict({ doc, live, stored, target, form }, upgrade)
    : replaced(normalize(doc.body, form));

  const owned = !live || belongsTo(live, upgrade);
  const written = [stored, owned ? doc.body : target].map((body) => body && normalize(body, form, false));
  const views = viewOf(current, intended, written);
  const before = versions.markOld(views[0]);
  const after = versions.markNew(views[1]);
  const conflicting = upgrade.forceConflicts ? [] : conflicts;
  const conflictPaths = conflicting.map(({ path }) => formatPath(path));

  const isPatched = live && upgrade.method === 'client-side' && hasGoTypes(doc.apiVersion);
  const ambiguous = isPatched
    ? ambiguousLists([normalize(doc.body, form), next, current, versions.stored], form.schema)
    : [];
  const causeOfList = (path: Path) => causeOf({ path, before: null, after: undefined }, versions);
  const isAggregated = groupKind(doc) === 'rbac.authorization.k8s.io/ClusterRole' && next.aggregationRule !== undefined;

  const explain = (difference: Difference): Change[] => {
    const { path } = difference;
    if (isAggregated && path[0] === 'rules') return [{ ...difference, cause: 'generated' }];
    const cause = causeOf(difference, versions);
    // An edit of one item can land on its namesake, which the chart did not touch.
    const list = ambiguous.find((candidate) => formatPath(path).startsWith(formatPath(candidate.path)));
    if (cause === 'drift' && list && causeOfList(list.path) !== 'drift')
      return [{ ...difference, cause: causeOfList(list.path) }];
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
  const changes = withSideEffects(diff(before, after).flatMap(explain), versions);

  // A custom resource may keep a value that its CRD has since ruled out.
  const isFresh = ({ path }: Problem) => form.schema.goTyped || !equal(at(current, path), at(next, path));
  const misapplied = failure ? [] : ambiguous.filter((list) => list.isMisapplied);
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
    request: live && writes && !failure ? { target, merged } : undefined,
    conflicts: conflicting,
    note:
      isAggregated && changes.some(({ path }) => path[0] === 'rules')
        ? 'the cluster fills in its rules again'
        : undefined,
    problems: [
      ...(failure ? [{ type: 'unpatchable' as const, path: failure.path, reason: failure.message }] : []),
      ...misapplied.map(({ path, key }) => ({
        type: 'misapplied' as const,
        path,
        reason: key,
        cause: causeOfList(path),
      })),
      ...(sent ? checkShape(doc.body, form.schema).filter((problem) => !isNull(problem)) : []),
      ...(sent && !form.schema.goTyped ? checkShape(merged, form.schema).filter(isNull) : []),
      ...(writes ? checkValues(next, form.schema).filter(isFresh) : []),
    ],
  };
}
