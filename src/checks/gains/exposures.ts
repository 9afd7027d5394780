import { get, getList, getMap, type JsonMap, type Maybe } from '../../model/data/json.ts';
import type { Path } from '../../model/data/path.ts';
import { code } from '../../model/prose.ts';
import type { Trait } from './trait.ts';

function addresses(object: JsonMap, type: string): Trait[] {
  const spec = getMap(object, 'spec');
  const each = (key: string, values: Maybe[], noun: string) =>
    values.map((value) => ({ text: `${noun} ${code(String(value ?? '*'))}`, path: ['spec', key] }));
  if (type === '/Service') {
    const open = spec.type === 'LoadBalancer' || spec.type === 'NodePort' ? [spec.type] : [];
    return [...each('type', open, 'type'), ...each('externalIPs', getList(spec, 'externalIPs'), 'address')];
  }
  if (type.endsWith('/Ingress'))
    return each(
      'rules',
      getList(spec, 'rules').map((rule) => get(rule, 'host')),
      'host',
    );
  return type.startsWith('gateway.networking.k8s.io/') ? each('hostnames', getList(spec, 'hostnames'), 'host') : [];
}

const ALLOWLIST = /(white|allow)-?list|source-ranges?$|inbound-cidrs$/;
const ANYWHERE = /(^|[\s,"])(0\.0\.0\.0|::)\/0/;

/** Where an object limits the addresses that may reach it. */
function allowlistIn(object: JsonMap): Path | undefined {
  const limits = (value: Maybe) => String(value ?? '') !== '' && !ANYWHERE.test(String(value));
  const [annotation] =
    Object.entries(getMap(object, 'metadata', 'annotations')).find(
      ([key, value]) => ALLOWLIST.test(key) && limits(value),
    ) ?? [];
  if (annotation) return ['metadata', 'annotations', annotation];
  return limits(get(object, 'spec', 'loadBalancerSourceRanges')) ? ['spec', 'loadBalancerSourceRanges'] : undefined;
}

/** `current` is the object in the cluster. */
export function exposures(object: JsonMap, type: string, current: JsonMap | undefined): Trait[] {
  const isReachable =
    type.endsWith('/Ingress') || type.endsWith('/Route') || get(object, 'spec', 'type') === 'LoadBalancer';
  const path = isReachable && current && !allowlistIn(object) ? allowlistIn(current) : undefined;
  return [
    ...addresses(object, type),
    ...(path ? [{ text: 'from any address, because its allowlist goes', path }] : []),
  ];
}
