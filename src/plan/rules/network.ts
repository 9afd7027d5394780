import { get, getList, getText } from '../../model/data/json.ts';
import {
  dnsLabel,
  dnsName,
  type Format,
  hostName,
  ipAddress,
  ipRange,
  matching,
  portName,
  qualifiedName,
} from './formats.ts';
import { labels } from './metadata.ts';
import {
  between,
  distinct,
  exactlyOne,
  forbidden,
  holds,
  inside,
  is,
  port,
  type Rules,
  required,
  text,
  when,
} from './rule.ts';

const namedPorts = holds('ports', 'needs a name on each of several ports', (spec) => {
  const ports = getList(spec, 'ports');
  return ports.length < 2 || ports.every((item) => getText(item, 'name'));
});

const isHeadless = is('clusterIP', 'None');
const isInternal = is('type', 'ClusterIP', 'ExternalName');
const ONLY_BALANCERS = 'unless the type is LoadBalancer';

const ruleHost: Format = { ...hostName, test: (host) => hostName.test(host) && !ipAddress.test(host) };
const plainPath = matching(/^(?!.*(\/\/|\/\.\.?(\/|$)|%2[fF]))\//s, 'an absolute path without empty or dot segments');

export const networkRules: Rules = {
  Service: [required('spec')],
  ServiceSpec: [
    when((spec) => !isHeadless(spec) && spec.type !== 'ExternalName', required('ports')),
    namedPorts,
    distinct('ports', 'name'),
    distinct('ports', 'port', 'protocol'),
    distinct('ports', 'nodePort', 'protocol'),
    labels('selector'),
    when(is('type', 'ClusterIP'), inside('ports', forbidden('nodePort', 'with type ClusterIP'))),
    when(isHeadless, holds('type', 'must be ClusterIP for a headless Service', is('type', 'ClusterIP'))),
    when((spec) => !isHeadless(spec), text('clusterIP', ipAddress)),
    when(
      is('type', 'ExternalName'),
      required('externalName'),
      text('externalName', { ...dnsName, test: (name) => dnsName.test(name.replace(/\.$/, '')) }),
    ),
    text('externalIPs', ipAddress),
    text('loadBalancerSourceRanges', { ...ipRange, test: (range) => ipRange.test(range.trim()) }),
    when((spec) => spec.type !== 'LoadBalancer', forbidden('loadBalancerSourceRanges', ONLY_BALANCERS)),
    text('loadBalancerClass', qualifiedName),
  ],
  ServicePort: [
    text('name', dnsLabel),
    port('port'),
    port('targetPort'),
    text('targetPort', { ...portName, wanted: `a number without quotes, or ${portName.wanted}` }),
    port('nodePort'),
    text('appProtocol', qualifiedName),
  ],
  ClientIPConfig: [between('timeoutSeconds', 1, 86_400)],
  Ingress: [
    holds('spec', 'needs `rules` or a `defaultBackend`', (ingress) =>
      Boolean(get(ingress, 'spec', 'rules') ?? get(ingress, 'spec', 'defaultBackend')),
    ),
  ],
  IngressSpec: [text('ingressClassName', dnsName)],
  IngressRule: [text('host', ruleHost)],
  IngressTLS: [text('hosts', hostName), text('secretName', dnsName)],
  HTTPIngressRuleValue: [required('paths')],
  HTTPIngressPath: [
    required('backend'),
    when(is('pathType', 'Exact', 'Prefix'), required('path'), text('path', plainPath)),
    when(is('pathType', 'ImplementationSpecific'), text('path', matching(/^\//, 'an absolute path'))),
  ],
  IngressBackend: [exactlyOne('service', 'resource')],
  IngressServiceBackend: [text('name', dnsLabel), required('port')],
  ServiceBackendPort: [exactlyOne('name', 'number'), text('name', portName), port('number')],
  NetworkPolicySpec: [
    holds('policyTypes', 'may have at most two items', (spec) => getList(spec, 'policyTypes').length <= 2),
  ],
  NetworkPolicyPort: [
    port('port'),
    text('port', portName),
    port('endPort'),
    holds(
      'endPort',
      'needs a `port` that is a number, and no higher',
      ({ port: first, endPort }) => endPort === undefined || (typeof first === 'number' && first <= Number(endPort)),
    ),
  ],
  NetworkPolicyPeer: [
    holds(
      '',
      'needs either `ipBlock` or selectors',
      (peer) => !peer.ipBlock !== !(peer.podSelector ?? peer.namespaceSelector),
    ),
  ],
  IPBlock: [text('cidr', ipRange), text('except', ipRange)],
};

/** On an update, the server drops these when the type changes. */
export const newServiceRules = [
  when(
    (spec) => isInternal(spec) && !spec.externalIPs,
    forbidden('externalTrafficPolicy', 'on a Service that is not reachable from outside'),
  ),
  when(
    (spec) => spec.type !== 'LoadBalancer',
    ...['loadBalancerClass', 'allocateLoadBalancerNodePorts', 'healthCheckNodePort'].map((field) =>
      forbidden(field, ONLY_BALANCERS),
    ),
  ),
];
