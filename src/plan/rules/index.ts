import { autoscalingRules } from './autoscaling.ts';
import { containerRules } from './containers.ts';
import { metadataRules } from './metadata.ts';
import { networkRules } from './network.ts';
import { podRules } from './pods.ts';
import type { Rule } from './rule.ts';
import { settingRules } from './settings.ts';
import { volumeRules } from './volumes.ts';
import { workloadRules } from './workloads.ts';

/**
 * What the API server checks in built-in types beyond their schemas. Where its versions differ, the most lenient one
 * counts. test/e2e/refusals.test.mjs measures these rules against the real server.
 */
export const rulesByType = new Map<string | undefined, Rule[]>(
  [
    metadataRules,
    containerRules,
    volumeRules,
    podRules,
    workloadRules,
    autoscalingRules,
    networkRules,
    settingRules,
  ].flatMap((rules) => Object.entries(rules)),
);

/** The served schemas call these strings required, and the server takes them empty. */
export const MAY_BE_EMPTY = new Set([
  'HTTPHeader.value',
  'Sysctl.value',
  'StatefulSetSpec.serviceName',
  'RoleRef.apiGroup',
]);
