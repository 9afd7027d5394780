import type { Conflict } from '../plan/apply/server-side.ts';
import type { Problem } from '../plan/validate.ts';
import type { Difference } from './data/diff.ts';
import type { JsonMap } from './data/json.ts';
import type { Placed } from './objects/manifest.ts';
import type { KindSchema } from './objects/normalize.ts';
import type { Schema } from './objects/schema.ts';
import type { Action, Cause, ReportedChange } from './report.ts';

/** How the upgrade writes, as its flags and the stored release decide. */
export interface Upgrade {
  name: string;
  namespace: string;
  operation: 'install' | 'upgrade' | 'uninstall';
  method: 'client-side' | 'server-side' | 'replace';
  /** Helm first takes over the fields of its client-side writes. */
  migrating: boolean;
  takeOwnership: boolean;
  forceConflicts: boolean;
  runsHooks: boolean;
  /** The newest revision is the deployed one, so all that Helm wrote is in the stored manifest. */
  settled: boolean;
}

/** One render of a chart. */
export interface Manifest {
  objects: Placed[];
  /** A second render, where the first may hold generated values. */
  again?: Placed[];
  crds: Placed[];
  /** It is the stored manifest, because there is no base to render. */
  standIn?: boolean;
}

/** An object in the cluster. `unknown`: there is no cluster, or it may not be read. */
export type Live = JsonMap | 'absent' | 'unknown';

/** The four sets of objects that a release is planned from. */
export interface ReleaseObjects {
  upgrade: Upgrade;
  stored: Placed[];
  base: Manifest;
  head: Manifest;
  liveOf(doc: Placed): Live;
  kindSchemaOf(doc: Placed): KindSchema;
}

export interface Change extends Difference, Pick<ReportedChange, 'kept' | 'ignored' | 'folded'> {
  cause: Cause;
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
