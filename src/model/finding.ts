import type { Path } from './data/path.ts';
import type { ResourcePlan } from './plan.ts';
import type { Echo } from './privacy/provenance.ts';
import type { Cause, Severity } from './report.ts';

/** The built-in rules. docs/gate.md says when each applies. */
export const severities = {
  'render-error': 'error',
  'cluster-error': 'error',
  'incomplete-plan': 'error',
  'unguarded-account': 'error',
  'immutable-field': 'error',
  'ownership-conflict': 'error',
  'field-conflict': 'error',
  'removed-api': 'error',
  'server-rejected': 'error',
  'missing-crd': 'error',
  'release-stuck': 'error',
  'release-too-large': 'error',
  'pod-rejected': 'error',
  'missing-reference': 'error',
  unschedulable: 'warning',
  'broken-route': 'warning',
  'release-missing': 'warning',
  'uncovered-release': 'warning',
  'not-deployed': 'warning',
  'release-pending': 'warning',
  'release-failed': 'warning',
  'release-orphaned': 'warning',
  'crd-not-upgraded': 'warning',
  'drift-kept': 'warning',
  'generated-value': 'warning',
  'data-loss': 'warning',
  privilege: 'warning',
  exposure: 'warning',
  'scale-down': 'warning',
  duplicate: 'warning',
  'unknown-field': 'warning',
  'unused-values-file': 'warning',
  'unplanned-chart': 'warning',
  'dropped-value': 'warning',
  'unused-value': 'warning',
  rollout: 'notice',
  'no-cluster': 'notice',
  'not-verified': 'notice',
  'policy-from-base': 'notice',
} as const satisfies Record<string, Severity>;

export type RuleName = keyof typeof severities;

/** No label accepts these: there is no plan to accept, or the cluster is at risk. */
export const unacceptableRules: readonly string[] = [
  'render-error',
  'cluster-error',
  'incomplete-plan',
  'unguarded-account',
];

/** The real upgrade will fail. The last often ends before that runs, which is why it is only a warning. */
export const failureRules: readonly string[] = [
  'immutable-field',
  'ownership-conflict',
  'field-conflict',
  'removed-api',
  'server-rejected',
  'missing-crd',
  'release-stuck',
  'release-too-large',
  'pod-rejected',
  'missing-reference',
  'release-pending',
];

/** A finding that has not been redacted yet. */
export interface Draft {
  rule: RuleName;
  cause?: Cause;
  /** Text from a chart, the values or the cluster stands between backticks. */
  message: string;
  /** Output of a program or of the API server. */
  detail?: string;
  /** Set if the program that wrote `detail` had private inputs. */
  echo?: Echo;
  about?: Pick<ResourcePlan, 'doc' | 'name'>;
  path?: Path;
  file?: string;
  line?: number;
  needs?: string;
  /** It names something that the plan does not cover. */
  partial?: boolean;
  /** Everything that it is about, where the message names only some. Each needs an approval of its own. */
  items?: string[];
  /** It says what the account cannot check. */
  standing?: boolean;
}

/** A finding of one of the config's own rules. */
export interface RuleMatch extends Omit<Draft, 'rule'> {
  rule: string;
  severity: Severity;
}
