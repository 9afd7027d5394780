import type { KindInfo } from './objects/kinds.ts';
import type { ResourcePlan } from './plan.ts';
import type { Live } from './snapshot.ts';

/* What a check may ask for beyond the plan. The pipeline fetches each fact once, so that checks stay pure. */

export interface ObjectRef {
  kind: KindInfo;
  namespace?: string;
  name: string;
}

export type Need = { object: ObjectRef } | { dryRun: ResourcePlan } | 'record-size';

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
  dryRun(plan: ResourcePlan): Verdict | undefined;
  recordSize?: RecordSize;
}

export const clusterObject = (apiVersion: string, kind: string, resource: string, name: string): ObjectRef => ({
  kind: { apiVersion, kind, resource, namespaced: false, hasStatus: true },
  name,
});
