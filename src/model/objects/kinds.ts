import { get, getList, getText, type JsonMap } from '../data/json.ts';
import { type Doc, groupKind, groupOf } from './manifest.ts';

/** What discovery says about a kind. */
export interface KindInfo {
  apiVersion: string;
  kind: string;
  resource: string;
  namespaced: boolean;
  /** With a status subresource, the server ignores a `status` in the manifest. */
  hasStatus: boolean;
}

const builtInGroups = new Set([
  '',
  'apps',
  'autoscaling',
  'batch',
  'extensions',
  'policy',
  ...[
    'admissionregistration',
    'apiextensions',
    'authentication',
    'authorization',
    'certificates',
    'coordination',
    'discovery',
    'events',
    'flowcontrol.apiserver',
    'internal.apiserver',
    'networking',
    'node',
    'rbac.authorization',
    'resource',
    'scheduling',
    'storage',
    'storagemigration',
  ].map((group) => `${group}.k8s.io`),
]);

/** Whether Helm has Go types for the group. Only those get a three-way merge client-side. */
export const hasGoTypes = (apiVersion: string): boolean => builtInGroups.has(groupOf(apiVersion));

export const isBuiltIn = (apiVersion: string): boolean =>
  hasGoTypes(apiVersion) || groupOf(apiVersion) === 'apiregistration.k8s.io';

const CLUSTER_KINDS = [
  'APIService',
  'CSIDriver',
  'CustomResourceDefinition',
  'FlowSchema',
  'Namespace',
  'Node',
  'PersistentVolume',
  'PodSecurityPolicy',
  'PriorityLevelConfiguration',
];
const CLUSTER_KIND_ENDINGS = ['Class', 'WebhookConfiguration', 'AdmissionPolicy', 'AdmissionPolicyBinding'];

/** For kinds that no cluster describes. */
export const looksClusterScoped = (kind: string): boolean =>
  kind.startsWith('Cluster') ||
  CLUSTER_KINDS.includes(kind) ||
  CLUSTER_KIND_ENDINGS.some((ending) => kind.endsWith(ending));

export const isCrd = (doc: Pick<Doc, 'apiVersion' | 'kind'>): boolean =>
  groupKind(doc) === 'apiextensions.k8s.io/CustomResourceDefinition';

/** The kinds that a CustomResourceDefinition serves, each with its schema. */
export function kindsDefinedBy(crd: JsonMap): (KindInfo & { schema(): unknown })[] {
  return getList(crd, 'spec', 'versions')
    .filter((version) => get(version, 'served') === true)
    .map((version) => ({
      apiVersion: `${getText(crd, 'spec', 'group')}/${getText(version, 'name')}`,
      kind: getText(crd, 'spec', 'names', 'kind') ?? '',
      resource: getText(crd, 'spec', 'names', 'plural') ?? '',
      namespaced: getText(crd, 'spec', 'scope') !== 'Cluster',
      hasStatus: get(version, 'subresources', 'status') !== undefined,
      schema: () => get(version, 'schema', 'openAPIV3Schema'),
    }));
}

/** As `.Capabilities.APIVersions` spells it. */
export const typeOf = ({ apiVersion, kind }: Pick<Doc, 'apiVersion' | 'kind'>): string => `${apiVersion}/${kind}`;
