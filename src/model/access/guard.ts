import { equal, get, getMap, isMap, type JsonMap, type Maybe, without } from '../data/json.ts';

/* Kubernetes has no right for dry runs alone. The guard makes one: it denies the account every request that is real. */

/** The ServiceAccount, its namespace and its token's Secret all have this name. */
export const ACCOUNT = 'helm-plan';
export const ACCOUNT_USER = `system:serviceaccount:${ACCOUNT}:${ACCOUNT}`;
export const GUARD = 'helm-plan-dry-runs-only';

const apiVersion = 'admissionregistration.k8s.io/v1';

/** With the server's defaults spelled out, so that the stored policy can be compared with it. */
export const guardPolicy = {
  apiVersion,
  kind: 'ValidatingAdmissionPolicy',
  metadata: { name: GUARD },
  spec: {
    failurePolicy: 'Fail',
    matchConstraints: {
      matchPolicy: 'Equivalent',
      namespaceSelector: {},
      objectSelector: {},
      resourceRules: [{ apiGroups: ['*'], apiVersions: ['*'], operations: ['*'], resources: ['*/*'], scope: '*' }],
    },
    matchConditions: [{ name: 'account', expression: `request.userInfo.username == '${ACCOUNT_USER}'` }],
    validations: [
      { expression: 'request.dryRun', reason: 'Forbidden', message: 'This account may only make dry runs.' },
    ],
  },
};

export const guardBinding = {
  apiVersion,
  kind: 'ValidatingAdmissionPolicyBinding',
  metadata: { name: GUARD },
  spec: { policyName: GUARD, validationActions: ['Deny'] },
};

/** The wording of a refusal has no effect on what is refused. */
function effectOf(object: Maybe): JsonMap {
  const validations = get(object, 'spec', 'validations');
  const spec = getMap(object, 'spec');
  if (!Array.isArray(validations)) return spec;
  return { ...spec, validations: validations.filter(isMap).map((rule) => without(rule, ['reason', 'message'])) };
}

export const hasSameEffect = (live: JsonMap, expected: JsonMap): boolean => equal(effectOf(live), effectOf(expected));

export type GuardFault = 'missing' | 'changed' | 'unreadable';
