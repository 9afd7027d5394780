import { get, getList, getMap, type Json, type JsonMap, type Maybe } from '../../model/data/json.ts';
import { parseQuantity } from '../../model/objects/quantity.ts';

/* How much of a resource a pod takes, in thousandths as Kubernetes counts it, so that sums are exact. */

export type Side = 'requests' | 'limits';

export function amountIn(value: Maybe): number | undefined {
  const nanos = parseQuantity(value)?.nanos;
  return nanos === undefined ? undefined : Number((nanos + 999_999n) / 1_000_000n);
}

export const ONE = 1000;

/** A container's request or limit, with the defaults that the server and the namespace's limit ranges give it. */
export function demandOf(container: Json, side: Side, resource: string, ranges: JsonMap[]): number | undefined {
  const own = get(container, 'resources', side, resource) ?? get(container, 'resources', 'limits', resource);
  if (own !== undefined) return amountIn(own);
  const fields = side === 'requests' ? ['defaultRequest', 'default', 'max', 'min'] : ['default', 'max'];
  const items = ranges
    .flatMap((range) => getList(range, 'spec', 'limits'))
    .filter((item) => get(item, 'type') === 'Container');
  return amountIn(items.flatMap((item) => fields.flatMap((field) => get(item, field, resource) ?? []))[0]);
}

/** Init containers run one at a time, unless they are sidecars. */
export function podDemandOf(pod: JsonMap, side: Side, resource: string, ranges: JsonMap[] = []): number {
  const ofWholePod = amountIn(get(pod, 'resources', side, resource));
  if (ofWholePod !== undefined) return ofWholePod;
  const demand = (container: Json) => demandOf(container, side, resource, ranges) ?? 0;
  const inits = getList(pod, 'initContainers');
  const lasting = [...getList(pod, 'containers'), ...inits.filter((init) => get(init, 'restartPolicy') === 'Always')];
  return Math.max(
    lasting.map(demand).reduce((sum, amount) => sum + amount, 0),
    ...inits.map(demand),
  );
}

export const resourcesNamedIn = (containers: Json[]): string[] => [
  ...new Set(
    containers.flatMap((container) =>
      Object.keys({ ...getMap(container, 'resources', 'requests'), ...getMap(container, 'resources', 'limits') }),
    ),
  ),
];
