import { cached } from './data/collections.ts';
import type { JsonMap } from './data/json.ts';
import type { DriftIgnore } from './objects/drift-ignore.ts';
import { builtInFallback, customSchema, type SchemaData, schemaFrom } from './objects/fallback-schema.ts';
import { isBuiltIn, type KindInfo, typeOf } from './objects/kinds.ts';
import { type Doc, isSecret, type Placed } from './objects/manifest.ts';
import type { KindSchema } from './objects/normalize.ts';
import type { CrdPolicy, Remark, Tool } from './release.ts';
import type { Encrypted, Layers } from './values.ts';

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
  createsNamespace: boolean;
  /** The newest revision is the deployed one, so all that Helm wrote is in the stored manifest. */
  settled: boolean;
  isRollback?: boolean;
  tool?: Tool;
  /** Its tool starts no upgrade. */
  isIdle?: boolean;
  /** Flux's policy. Helm itself takes `crds/` only on an install. */
  crds?: CrdPolicy;
  /** Set if Flux corrects drift. */
  driftIgnores?: DriftIgnore[];
}

/** Whether it writes the objects of `crds/` that exist already. A server-side "create" is an apply. */
export function writesCrds({ operation, method, crds }: Upgrade): boolean {
  if (crds === 'replace') return true;
  return createsCrds({ operation, crds }) && method === 'server-side';
}

export const createsCrds = ({ operation, crds }: Pick<Upgrade, 'operation' | 'crds'>): boolean =>
  operation === 'install' || crds !== undefined;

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
  kinds: Record<string, KindFacts>;
  liveOf(doc: Placed): Live;
  kindSchemaOf(doc: Placed): KindSchema;
}

/** What the cluster, or else a CRD of the chart, says about a kind. */
export interface KindFacts {
  /** Undefined if the cluster does not serve it. */
  served?: KindInfo;
  hasStatus: boolean;
  /** Undefined if no object needed it, or none is known. */
  schema?: SchemaData;
  /** The cluster serves the kind and gave no schema. */
  lacksSchema?: boolean;
  /** This very upgrade changes its CRD, so the cluster still has the old one. */
  isRedefined?: boolean;
}

export interface ObservedObjects extends Pick<ReleaseObjects, 'upgrade' | 'stored' | 'base' | 'head'> {
  /** By `liveKey`. Empty without a cluster. */
  live: Record<string, Live>;
  /** By `typeOf`. */
  kinds: Record<string, KindFacts>;
}

/** A chart or a dependency whose version changes. */
export interface Move {
  name: string;
  before: string;
  after: string;
  indirect?: boolean;
  source?: string;
  changes?: string[];
}

/** Why there is no plan. */
export interface Failure {
  from: 'cluster' | 'helm' | 'input';
  message: string;
  file?: string;
  line?: number;
}

/** All that one release is planned from. It is plain JSON, so a test can plan from a recorded one. */
export interface Snapshot {
  name: string;
  namespace: string;
  environment?: string;
  tool?: Tool;
  remarks?: Remark[];
  /** The kubeconfig's context. Undefined: the base side stands in for the cluster. */
  cluster?: string;
  chart: string;
  chartVersion: { before?: string; after?: string };
  moves?: Move[];
  usesLookup?: boolean;
  helmVersion?: string;
  failure?: Failure;
  /** Its chart or entry has left the repository. */
  isOrphan?: boolean;
  /** The base branch has it in this very place. */
  isOnBase?: boolean;
  newest?: { version: number; status: string; ageMinutes: number; baseline: number };
  /** Its chart generated a value at the install, has looked it up since, and is otherwise as deployed. */
  isFirstUpgradeOfLookup?: boolean;
  objects?: ObservedObjects;
  values: { stored?: Layers; base?: Layers; head?: Layers };
  encrypted: { base?: Encrypted[]; head: Encrypted[] };
  /** The objects that the renders looked up. */
  lookups: JsonMap[];
  /** The stored objects of a release that failed. Its error may quote a Secret among them. */
  unplanned?: Doc[];
  /** The repository's file for each template that Helm names. */
  files: Record<string, string | undefined>;
}

export const liveKey = (doc: Placed): string => `${doc.apiVersion} ${doc.id}`;

export function releaseObjectsOf({ upgrade, stored, base, head, live, kinds }: ObservedObjects): ReleaseObjects {
  const known = new Map<string, KindSchema>();
  const kindSchemaOf = (doc: Placed) =>
    cached(known, typeOf(doc), () => {
      const facts = kinds[typeOf(doc)];
      const fallback = isBuiltIn(doc.apiVersion) ? builtInFallback : customSchema();
      return {
        schema: facts?.schema ? schemaFrom(facts.schema) : fallback,
        secret: isSecret(doc),
        hasStatus: facts?.hasStatus ?? isBuiltIn(doc.apiVersion),
      };
    });
  return { upgrade, stored, base, head, kinds, kindSchemaOf, liveOf: (doc) => live[liveKey(doc)] ?? 'unknown' };
}
