import { get, getList, getText, type Json, type Maybe } from '../../model/data/json.ts';
import { identities } from './containers.ts';
import { among, dnsLabel, dnsName, ipAddress, labelValue, matching, qualifiedName } from './formats.ts';
import { expression, labels } from './metadata.ts';
import {
  between,
  distinct,
  forbidden,
  hasRepeats,
  holds,
  inside,
  is,
  type Rule,
  type Rules,
  required,
  text,
  when,
} from './rule.ts';

const containersOf = (pod: Maybe): Json[] => [...getList(pod, 'containers'), ...getList(pod, 'initContainers')];

/** Claim templates count as volumes, so this rule belongs to whatever holds the pod. */
export const mountsExist = (field: string, ...pathToPod: string[]): Rule =>
  holds(field, 'mounts a volume that it does not define', (holder) => {
    const pod = get(holder, ...pathToPod);
    const volumes = new Set([
      ...getList(pod, 'volumes').map((volume) => get(volume, 'name')),
      ...getList(holder, 'volumeClaimTemplates').map((claim) => get(claim, 'metadata', 'name')),
    ]);
    const mounts = containersOf(pod).flatMap((container) => getList(container, 'volumeMounts'));
    return mounts.every((mount) => volumes.has(get(mount, 'name')));
  });

const distinctContainers = holds(
  'containers',
  'has two containers of one name, init containers included',
  (pod) => !hasRepeats(containersOf(pod).map((container) => get(container, 'name'))),
);

const hostPortsMatch = holds('hostNetwork', 'needs each `hostPort` to equal its `containerPort`', (pod) =>
  getList(pod, 'containers')
    .flatMap((container) => getList(container, 'ports'))
    .every((port) => !get(port, 'hostPort') || get(port, 'hostPort') === get(port, 'containerPort')),
);

const onlyInSidecars = ['livenessProbe', 'readinessProbe', 'startupProbe', 'lifecycle'].map((field) =>
  forbidden(field, 'in an init container without `restartPolicy: Always`'),
);

const supplementalGroups = holds('supplementalGroups', 'must not be negative', (context) =>
  getList(context, 'supplementalGroups').every((group) => Number(group) >= 0),
);

const weight = between('weight', 1, 100);

export const podRules: Rules = {
  Pod: [mountsExist('spec', 'spec')],
  PodSpec: [
    required('containers'),
    distinctContainers,
    distinct('volumes', 'name'),
    distinct('topologySpreadConstraints', 'topologyKey', 'whenUnsatisfiable'),
    inside('initContainers', when(is('restartPolicy', undefined), ...onlyInSidecars)),
    labels('nodeSelector'),
    text('serviceAccountName', dnsName),
    when((pod) => getText(pod, 'priorityClassName'), text('priorityClassName', dnsName)),
    text('runtimeClassName', dnsName),
    text('nodeName', dnsName),
    text('hostname', dnsLabel),
    text('subdomain', dnsLabel),
    between('activeDeadlineSeconds', 1),
    when(is('dnsPolicy', 'None'), required('dnsConfig.nameservers')),
    when(is('hostNetwork', true), hostPortsMatch),
    holds(
      'shareProcessNamespace',
      'cannot be used with `hostPID`',
      (pod) => !(pod.hostPID && pod.shareProcessNamespace),
    ),
  ],
  PodSecurityContext: [
    ...identities,
    between('fsGroup', 0, 2 ** 31 - 1),
    supplementalGroups,
    distinct('sysctls', 'name'),
  ],
  Sysctl: [text('name', matching(/^[a-z\d]([\w./-]{0,251}[a-z\d])?$/, 'the name of a kernel parameter'))],
  PodDNSConfig: [
    text('nameservers', ipAddress),
    holds('nameservers', 'may have at most 3 addresses', (config) => getList(config, 'nameservers').length <= 3),
    text('searches', matching(/^[a-z\d_.-]{1,254}$/, 'domains in lower case')),
  ],
  PodDNSConfigOption: [required('name')],
  HostAlias: [text('ip', ipAddress), text('hostnames', dnsName)],
  Toleration: [
    text('key', qualifiedName),
    when(is('key', undefined), holds('operator', 'must be Exists where there is no key', is('operator', 'Exists'))),
    when(is('operator', 'Exists'), forbidden('value', 'with the operator Exists')),
    when(is('operator', 'Equal', undefined), text('value', labelValue)),
    when(
      is('effect', 'NoSchedule', 'PreferNoSchedule', undefined),
      forbidden('tolerationSeconds', 'without NoExecute'),
    ),
  ],
  NodeSelector: [
    required('nodeSelectorTerms'),
    inside('nodeSelectorTerms', inside('matchExpressions', text('values', labelValue))),
  ],
  NodeSelectorRequirement: expression,
  PreferredSchedulingTerm: [weight],
  WeightedPodAffinityTerm: [weight, required('podAffinityTerm')],
  PodAffinityTerm: [text('topologyKey', qualifiedName), text('namespaces', dnsLabel)],
  TopologySpreadConstraint: [
    between('maxSkew', 1),
    between('minDomains', 1),
    when(is('whenUnsatisfiable', 'ScheduleAnyway'), forbidden('minDomains', 'with ScheduleAnyway')),
  ],
  PodOS: [text('name', among('linux', 'windows'))],
};
