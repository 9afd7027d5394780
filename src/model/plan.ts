import type { Difference } from './data/diff.ts';
import type { JsonMap } from './data/json.ts';
import type { Path } from './data/path.ts';
import type { Placed } from './objects/manifest.ts';
import type { Schema } from './objects/schema.ts';
import type { Action, Cause, ReportedChange, ReportedRelease } from './report.ts';
import type { ReleaseObjects, Snapshot, Upgrade } from './snapshot.ts';
import type { ValuesPlan } from './values.ts';

export interface Change extends Difference, Pick<ReportedChange, 'kept' | 'ignored' | 'folded' | 'label' | 'default'> {
  cause: Cause;
  /** Generated once, at the install. It will not change again. */
  isOneOff?: boolean;
  drift?: { by: string[]; outcome: 'reverted' | 'kept' | 'conflict' };
}

export interface ResourcePlan {
  doc: Placed;
  /** The name, with generated parts marked. */
  name: string;
  action: Action;
  changes: Change[];
  /** The two sides of the diff, with generated text marked. */
  before?: JsonMap;
  after?: JsonMap;
  /** Whole normalized objects: in the cluster now, after the upgrade, as deployed, and as each side renders it. */
  states: { current?: JsonMap; next?: JsonMap; stored?: JsonMap; base?: JsonMap; head?: JsonMap };
  schema: Schema;
  /** What a server dry run should be asked to accept. */
  request?: { target: JsonMap; merged?: JsonMap };
  conflicts: Conflict[];
  problems: Problem[];
  /** Set when the object exists and is not this release's: the other release, or `''` for none. */
  foreignOwner?: string;
  fromCrdsFolder?: boolean;
  note?: string;
}

export interface Conflict {
  path: Path;
  managers: string[];
}

/** Something in an object that the API server objects to. It never quotes a value, which may be a secret. */
export interface Problem {
  /**
   * `unknown`, `duplicate` and `null` fail only a server-side write. The last two are about Helm's client-side patch: it
   * cannot be made, or it has another result than the chart says. The `reason` of that one is the merge key.
   */
  type: 'mistyped' | 'invalid' | 'unknown' | 'duplicate' | 'null' | 'unpatchable' | 'misapplied';
  cause?: Cause;
  path: Path;
  reason: string;
}

/** What the upgrade of one release will do. */
export interface ReleasePlan {
  snapshot: Snapshot;
  /** Undefined if the release failed or is an orphan. */
  objects?: ReleaseObjects;
  status: ReportedRelease['status'];
  resources: ResourcePlan[];
  values?: ValuesPlan;
  /** The kinds and namespaces that it puts in the cluster, which other releases may need. */
  provides: string[];
  /** Encrypted values that nobody here could read, and whether the change itself edits them. */
  uncompared?: { keys: Path[]; isEdited: boolean };
}

const urgency: Cause[] = ['pr', 'undeployed', 'drift', 'generated'];

/** The cause of several changes together: the pull request, if it has a part in them. */
export const leadingCause = (changes: Pick<Change, 'cause'>[]): Cause | undefined =>
  urgency.find((cause) => changes.some((change) => change.cause === cause));

export function hookEventOf({ operation, isRollback }: Upgrade): string {
  if (isRollback) return 'rollback';
  return operation === 'uninstall' ? 'delete' : operation;
}

export const runsNow = (events: string[], upgrade: Upgrade): boolean =>
  upgrade.runsHooks && events.some((event) => event.endsWith(`-${hookEventOf(upgrade)}`));
