import type { Difference } from '../../model/data/diff.ts';
import { equalButGenerated } from '../../model/data/generated.ts';
import { equal, isScalar, type JsonMap } from '../../model/data/json.ts';
import { at, formatPath, keysBeforeList, type Path } from '../../model/data/path.ts';
import { managersAt, writerOf } from '../../model/objects/managed-fields.ts';
import { groupKind, type Placed } from '../../model/objects/manifest.ts';
import { belongsTo } from '../../model/objects/release-marks.ts';
import type { Schema } from '../../model/objects/schema.ts';
import type { Change, Conflict } from '../../model/plan.ts';
import type { Cause } from '../../model/report.ts';
import type { Upgrade } from '../../model/snapshot.ts';
import type { Prediction } from '../apply/predict.ts';
import type { AmbiguousList } from '../apply/repeated-keys.ts';
import { causeOf, type Versions, valuesAt } from './cause.ts';

/** All that is known about one object that exists before and after the upgrade. */
export interface Evidence {
  doc: Placed;
  upgrade: Upgrade;
  schema: Schema;
  versions: Versions;
  prediction: Prediction;
  /** Undefined where there is no live object, or no stored one that it could have drifted from. */
  live: JsonMap | undefined;
  /** Normalized, and then as the diff shows it. */
  current: JsonMap;
  before: JsonMap;
  conflicts: Conflict[];
  ambiguous: AmbiguousList[];
}

const isWithin = (path: Path, outer: Path) => formatPath(path).startsWith(formatPath(outer));

export const causeOfList = (path: Path, versions: Versions): Cause =>
  causeOf({ path, before: null, after: undefined }, versions);

/** The cluster fills in such a role's rules, and does so again after every write. */
export const isAggregatedRules = (doc: Placed, next: JsonMap, path: Path): boolean =>
  path[0] === 'rules' &&
  groupKind(doc) === 'rbac.authorization.k8s.io/ClusterRole' &&
  next.aggregationRule !== undefined;

function outcomeOf({ path, kept }: Change, conflicts: Conflict[]): NonNullable<Change['drift']>['outcome'] {
  if (conflicts.some((conflict) => isWithin(path, conflict.path))) return 'conflict';
  return kept ? 'kept' : 'reverted';
}

/** Adds who edited the field in the cluster, if anyone did. Nothing, if the difference is only one of spelling. */
function withDrift(
  change: Change,
  live: JsonMap,
  { upgrade, schema, versions, before, conflicts }: Evidence,
): Change[] {
  const { managers, atomic } = managersAt(live, change.path, schema);
  const others = managers.filter((manager) => manager !== writerOf(upgrade));
  // If Helm wrote the field last and the chart has not changed it, the server or a webhook respelled it.
  const isRespelled = upgrade.settled && belongsTo(live, upgrade) && managers.length > 0 && !others.length;
  const isDrift = change.cause === 'drift';
  if (isDrift && isRespelled && !change.reorder && (atomic || change.after !== undefined)) return [];

  const [was, is] = valuesAt(change, [versions.stored, before]);
  const isEdited =
    was !== undefined && !isRespelled && (isScalar(is) || others.length > 0) && !equalButGenerated(was, is);
  if (!isDrift && !isEdited) return [change];
  return [{ ...change, drift: { by: others.length ? others : managers, outcome: outcomeOf(change, conflicts) } }];
}

function explainOne(difference: Difference, evidence: Evidence): Change[] {
  const { doc, versions, prediction, current, live } = evidence;
  const { path } = difference;
  if (isAggregatedRules(doc, prediction.next, path)) return [{ ...difference, cause: 'generated' }];
  const cause = causeOf(difference, versions);
  // An edit of one item can land on its namesake, which the chart did not touch.
  const list = evidence.ambiguous.find((candidate) => isWithin(path, candidate.path));
  const listCause = list ? causeOfList(list.path, versions) : 'drift';
  if (cause === 'drift' && listCause !== 'drift') return [{ ...difference, cause: listCause }];

  const whole = keysBeforeList(path);
  const kept = prediction.intended !== prediction.next && equal(at(prediction.next, whole), at(current, whole));
  const change = { ...difference, cause, kept };
  return live && cause !== 'generated' ? withDrift(change, live, evidence) : [change];
}

/** A value that the server picked, such as a node port, goes because of another change, and not as drift. */
function withSideEffects(changes: Change[], { versions, upgrade }: Evidence): Change[] {
  const cause = (['pr', 'undeployed'] as const).find((wanted) => changes.some((change) => change.cause === wanted));
  const isServers = (change: Change) =>
    change.cause === 'drift' &&
    !change.reorder &&
    !change.drift?.by.some((manager) => manager !== writerOf(upgrade)) &&
    valuesAt(change, [versions.stored, versions.base, versions.head]).every((value) => value === undefined);
  return changes.map((change) => (cause && isServers(change) ? { ...change, cause, drift: undefined } : change));
}

/** Gives each difference its cause. */
export function explain(differences: Difference[], evidence: Evidence): Change[] {
  return withSideEffects(
    differences.flatMap((difference) => explainOne(difference, evidence)),
    evidence,
  );
}
