import { get, getList, getMap, getText, type Json, type JsonMap } from '../../model/data/json.ts';
import { code } from '../../model/prose.ts';
import { amountIn, demandOf, ONE, podDemandOf, resourcesNamedIn } from './demand.ts';
import { containersIn } from './workload.ts';

/** A container or a whole pod, as a limit range sees it. */
interface Subject {
  label: string;
  request(resource: string): number | undefined;
  limit(resource: string): number | undefined;
}

function breachOf(item: Json, { request, limit }: Subject): string | undefined {
  for (const [resource, most] of Object.entries(getMap(item, 'max'))) {
    if (Math.max(limit(resource) ?? Infinity, request(resource) ?? 0) > (amountIn(most) ?? Infinity))
      return `a ${code(resource)} limit of at most ${code(String(most))}`;
  }
  for (const [resource, least] of Object.entries(getMap(item, 'min'))) {
    if ((request(resource) ?? 0) < (amountIn(least) ?? 0))
      return `a ${code(resource)} request of at least ${code(String(least))}`;
  }
  for (const [resource, ratio] of Object.entries(getMap(item, 'maxLimitRequestRatio'))) {
    if ((limit(resource) ?? Infinity) * ONE > (request(resource) ?? 0) * (amountIn(ratio) ?? Infinity))
      return `a ${code(resource)} limit of at most ${code(String(ratio))} times its request`;
  }
  return undefined;
}

/** Why the namespace's limit ranges refuse a pod, if they do. */
export function refusalByLimitRanges(pod: JsonMap, ranges: JsonMap[]): string | undefined {
  const containers = containersIn(pod).map(
    (container): Subject => ({
      label: `the container ${code(getText(container, 'name') ?? '')}`,
      request: (resource) => demandOf(container, 'requests', resource, ranges),
      limit: (resource) => demandOf(container, 'limits', resource, ranges),
    }),
  );
  const wholePod: Subject = {
    label: 'the pod',
    request: (resource) => podDemandOf(pod, 'requests', resource, ranges) || undefined,
    limit: (resource) => podDemandOf(pod, 'limits', resource, ranges) || undefined,
  };
  const subjects: Record<string, Subject[]> = { Container: containers, Pod: [wholePod] };
  for (const range of ranges) {
    for (const item of getList(range, 'spec', 'limits')) {
      for (const subject of subjects[String(get(item, 'type'))] ?? []) {
        const breach = breachOf(item, subject);
        if (breach)
          return `the LimitRange ${code(getText(range, 'metadata', 'name') ?? '')} wants ${subject.label} to have ${breach}`;
      }
    }
  }
  for (const resource of ranges.length ? resourcesNamedIn(containersIn(pod)) : []) {
    const over = containers.find(({ request, limit }) => (request(resource) ?? 0) > (limit(resource) ?? Infinity));
    if (over) return `${over.label} asks for more ${code(resource)} than the default limit that a LimitRange gives it`;
  }
  return undefined;
}
