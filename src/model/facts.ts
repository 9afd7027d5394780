import type { JsonMap } from './data/json.ts';
import type { Path } from './data/path.ts';
import type { KindInfo } from './objects/kinds.ts';
import type { Problem, ResourcePlan } from './plan.ts';
import type { Live } from './snapshot.ts';

/* What a check may ask for beyond the plan. The pipeline fetches each fact once, so that checks stay pure. */

export interface ObjectRef {
  kind: KindInfo;
  namespace?: string;
  name: string;
}

/** All objects of a kind, in a namespace or in the cluster. */
export type ListRef = Omit<ObjectRef, 'name'>;

export type Need =
  | { object: ObjectRef }
  | { list: ListRef }
  | { dryRun: ResourcePlan }
  | { pod: JsonMap; of: ResourcePlan }
  | { customRules: ResourcePlan }
  | 'record-size'
  | 'chart-text';

/** What a CRD's patterns, bounds and CEL rules say about one object. */
export interface CustomVerdict {
  problems: Problem[];
  /** Places whose rules could not be evaluated. */
  unverified: Path[];
}

export type Verdict =
  | { result: 'accepted' | 'not-allowed' }
  | { result: 'refused' | 'conflict' | 'unclear'; reason: string; field?: string; isImmutable?: boolean };

/** What a Secret or a ConfigMap can hold. */
export const MOST_RECORD_BYTES = 1024 * 1024;

export interface RecordSize {
  /** Close to the real size where that is near the limit or over it, and otherwise only a bound. */
  bytes: number;
  largest: [name: string, bytes: number][];
}

export interface Facts {
  /** `unknown` without a cluster, or without the right to read it. */
  object(ref: ObjectRef): Live;
  list(ref: ListRef): JsonMap[] | 'unknown';
  dryRun(plan: ResourcePlan): Verdict | undefined;
  /** The dry run of a Pod that is made from this workload's template. */
  podDryRun(plan: ResourcePlan): Verdict | undefined;
  customRules(plan: ResourcePlan): CustomVerdict | undefined;
  recordSize?: RecordSize;
  /** The head chart's templates and metadata, with those of its subcharts. */
  chartText?: string;
}

export const noFacts: Facts = {
  object: () => 'unknown',
  list: () => 'unknown',
  dryRun: () => undefined,
  podDryRun: () => undefined,
  customRules: () => undefined,
};

export const kindInfo = (apiVersion: string, kind: string, resource: string, namespaced = true): KindInfo => ({
  apiVersion,
  kind,
  resource,
  namespaced,
  hasStatus: true,
});

export const clusterObject = (apiVersion: string, kind: string, resource: string, name: string): ObjectRef => ({
  kind: kindInfo(apiVersion, kind, resource, false),
  name,
});
