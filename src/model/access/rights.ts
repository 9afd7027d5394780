import { groupBy } from '../data/collections.ts';
import type { JsonMap } from '../data/json.ts';
import { ACCOUNT } from './guard.ts';

/** A resource as the cluster's discovery lists it. It is never a subresource. */
export interface ServedResource {
  group: string;
  resource: string;
  namespaced: boolean;
  verbs: string[];
  /** A CRD defines it, or a server other than the API server has it. */
  origin: 'built-in' | 'custom' | 'aggregated';
}

export interface Scope {
  /** Empty: the whole cluster. */
  namespaces: string[];
  dryRuns: boolean;
}

const RBAC = 'rbac.authorization.k8s.io';

/** Admission policies are exempt from admission, and an aggregated server need not run it. */
const isGuardable = ({ group, origin }: ServedResource) =>
  origin !== 'aggregated' && group !== 'admissionregistration.k8s.io';

function verbsFor(served: ServedResource, { namespaces, dryRuns }: Scope): string[] {
  // What cannot be listed is not stored. Token and access reviews are such, and the guard never sees them.
  if (!served.verbs.includes('list')) return [];
  // Some platforms keep their users' tokens in kinds of their own, outside any namespace.
  const isOutOfScope = namespaces.length > 0 && !served.namespaced && served.origin !== 'built-in';
  const reads = isOutOfScope ? ['get'] : ['get', 'list'];
  const writes = dryRuns && isGuardable(served) ? ['create', 'patch'] : [];
  const verbs = [...reads, ...writes].filter((verb) => served.verbs.includes(verb));
  // Without these, the server refuses the dry run of a role that grants more than the account has.
  const isRole = served.group === RBAC && served.resource.endsWith('roles');
  return isRole && writes.length ? [...verbs, 'bind', 'escalate'] : verbs;
}

/** Every resource is named, because `*` includes subresources such as `pods/exec`. */
function rulesFor(resources: ServedResource[], scope: Scope): JsonMap[] {
  const grants = resources.map((served) => ({ ...served, verbs: verbsFor(served, scope) }));
  const alike = groupBy(
    grants.filter(({ verbs }) => verbs.length),
    ({ group, verbs }) => `${group} ${verbs}`,
  );
  return [...alike.values()].map((list) => ({
    apiGroups: [list[0].group],
    resources: [...new Set(list.map(({ resource }) => resource))].sort(),
    verbs: list[0].verbs,
  }));
}

const role = (name: string, rules: JsonMap[]) => ({
  apiVersion: `${RBAC}/v1`,
  kind: 'ClusterRole',
  metadata: { name },
  rules,
});

const binding = (name: string, namespace?: string) => ({
  apiVersion: `${RBAC}/v1`,
  kind: namespace ? 'RoleBinding' : 'ClusterRoleBinding',
  metadata: { name, ...(namespace && { namespace }) },
  roleRef: { apiGroup: RBAC, kind: 'ClusterRole', name },
  subjects: [{ kind: 'ServiceAccount', name: ACCOUNT, namespace: ACCOUNT }],
});

/** Not `helm-plan`: a role of that name may be bound to an account that the guard does not cover. */
const CLUSTER_ROLE = 'helm-plan:cluster';
const NAMESPACE_ROLE = 'helm-plan:namespace';

function rolesFor(resources: ServedResource[], scope: Scope): JsonMap[] {
  const { namespaces } = scope;
  const everywhere = resources.filter(({ namespaced }) => !namespaced || !namespaces.length);
  const clusterWide = [role(CLUSTER_ROLE, rulesFor(everywhere, scope)), binding(CLUSTER_ROLE)];
  if (!namespaces.length) return clusterWide;
  const inNamespaces = resources.filter(({ namespaced }) => namespaced);
  return [
    ...clusterWide,
    role(NAMESPACE_ROLE, rulesFor(inNamespaces, scope)),
    ...namespaces.map((namespace) => binding(NAMESPACE_ROLE, namespace)),
  ];
}

/** The account, a Secret that the cluster fills with its token, and its roles. */
export function accountWithRights(resources: ServedResource[], scope: Scope): JsonMap[] {
  const metadata = { name: ACCOUNT, namespace: ACCOUNT };
  return [
    { apiVersion: 'v1', kind: 'Namespace', metadata: { name: ACCOUNT } },
    { apiVersion: 'v1', kind: 'ServiceAccount', metadata },
    {
      apiVersion: 'v1',
      kind: 'Secret',
      metadata: { ...metadata, annotations: { 'kubernetes.io/service-account.name': ACCOUNT } },
      type: 'kubernetes.io/service-account-token',
    },
    ...rolesFor(resources, scope),
  ];
}
