import {
  ACCOUNT_USER,
  GUARD,
  type GuardFault,
  guardBinding,
  guardPolicy,
  hasSameEffect,
} from '../../model/access/guard.ts';
import type { ServedResource } from '../../model/access/rights.ts';
import { get, getList, getText, type JsonMap } from '../../model/data/json.ts';
import { attempt, UserError } from '../../model/errors.ts';
import { isBuiltIn } from '../../model/objects/kinds.ts';
import { groupOf } from '../../model/objects/manifest.ts';
import type { Cluster } from './cluster.ts';

/** Every resource that the cluster serves, with who serves it. */
export async function servedResources({ client, discovery }: Cluster): Promise<ServedResource[]> {
  const services = getList(client.expect(await client.get('/apis/apiregistration.k8s.io/v1/apiservices')), 'items');
  const originOf = (apiVersion: string): ServedResource['origin'] => {
    const own = services.filter((service) => (getText(service, 'spec', 'group') ?? '') === groupOf(apiVersion));
    if (own.some((service) => get(service, 'spec', 'service'))) return 'aggregated';
    if (isBuiltIn(apiVersion)) return 'built-in';
    // A group that was registered a moment ago has no entry yet, and gets the fewest rights.
    return own.length ? 'custom' : 'aggregated';
  };
  return (await discovery()).resources().map(({ apiVersion, ...resource }) => {
    const group = groupOf(apiVersion);
    return { ...resource, group, origin: originOf(apiVersion) };
  });
}

async function faultOf(
  { live }: Cluster,
  expected: JsonMap & { apiVersion: string; kind: string },
  resource: string,
): Promise<GuardFault | undefined> {
  const { apiVersion, kind } = expected;
  const found = await attempt(
    live.get({ apiVersion, kind, resource, namespaced: false, hasStatus: false }, undefined, GUARD),
  );
  if (found === 'absent') return 'missing';
  if (found === 'unknown' || found instanceof UserError) return 'unreadable';
  return hasSameEffect(found, expected) ? undefined : 'changed';
}

/**
 * What is wrong with the guard, if this is the generated account and it has write verbs. The guard is read and never
 * tried, because a write that gets through is done.
 */
export async function guardFault(cluster: Cluster, namespaces: string[]): Promise<GuardFault | undefined> {
  const { client } = cluster;
  if ((await client.claimedUser()) !== ACCOUNT_USER) return undefined;
  const faults = await Promise.all([
    faultOf(cluster, guardPolicy, 'validatingadmissionpolicies'),
    faultOf(cluster, guardBinding, 'validatingadmissionpolicybindings'),
  ]);
  const fault = faults.find((found) => found !== undefined);
  if (!fault) return undefined;
  // One right from each of the generated roles.
  const mayWrite = await Promise.all([
    client.may({ verb: 'patch', group: '', resource: 'namespaces' }),
    ...namespaces.map((namespace) => client.may({ verb: 'patch', group: '', resource: 'configmaps', namespace })),
  ]);
  return mayWrite.includes(true) ? fault : undefined;
}
