import type { GuardFault } from './access/guard.ts';
import type { Echo } from './privacy/provenance.ts';
import type { Failure } from './snapshot.ts';

/** Something about a whole run that its reader must know: mostly a change that no planned release covers. */
export type Gap =
  | { type: 'failure'; failure: Failure; echo?: Echo }
  | { type: 'unused-values-file'; file: string }
  | { type: 'unplanned-chart'; folder: string; isLibrary: boolean }
  | { type: 'unread-submodule'; folder: string }
  | { type: 'unlisted-release'; kind: 'HelmRelease' | 'helm_release' | 'Application'; name: string; file: string }
  | { type: 'unplannable-release'; name: string; reason: string }
  | { type: 'unbuilt-kustomization'; name: string; path: string }
  | { type: 'no-environment'; names: string[] }
  | { type: 'one-namespace-searched'; namespace: string }
  | { type: 'chart-without-release'; folder: string }
  | { type: 'charts-of-one-name'; name: string; folders: string[] }
  | { type: 'unreadable-records'; chart: string; releases: string[] }
  | { type: 'overruled-settings'; keys: string[] }
  | { type: 'overruled-never' }
  | { type: 'no-cluster'; reason: string; isChosen: boolean }
  | { type: 'unguarded-account'; context: string; fault: GuardFault }
  | { type: 'no-reports' }
  | { type: 'report-of-other-commit'; file: string; commit: string | undefined; wanted: string }
  | { type: 'shards-disagree'; environments: string[] | undefined }
  | { type: 'missing-shard'; index: number; count: number; environments: string[] | undefined }
  | { type: 'missing-environment'; name: string }
  | { type: 'missing-unassigned' };
