import { servedResources } from '../../adapters/cluster/account.ts';
import type { Cluster } from '../../adapters/cluster/cluster.ts';
import { ACCOUNT, guardBinding, guardPolicy } from '../../model/access/guard.ts';
import { accountWithRights } from '../../model/access/rights.ts';
import { getText, type JsonMap } from '../../model/data/json.ts';
import { UserError } from '../../model/errors.ts';
import { type Flags, flagTable } from '../../model/helm-args.ts';
import type { Services } from '../../pipeline.ts';
import { splitList } from '../options.ts';
import { clusterOf } from './session.ts';

const PARTS = ['guard', 'rights', 'print-kubeconfig'];

export const accessFlags = flagTable(`read-only ${PARTS.join(' ')}`, '');

/** An empty `-n "$NAMESPACE"` must not widen the scope to the cluster. */
function namespacesOf({ all }: Flags): string[] {
  const names = all('namespace').flatMap((given) => (splitList(given).length ? splitList(given) : [given]));
  const wrong = names.find((name) => !/^[a-z\d]([a-z\d-]{0,61}[a-z\d])?$/.test(name));
  if (wrong !== undefined) throw new UserError(`"${wrong}" is not the name of a namespace.`);
  return [...new Set(names)];
}

async function manifestsFor(flags: Flags, cluster: Cluster): Promise<JsonMap[]> {
  const namespaces = namespacesOf(flags);
  const canGuard = (await cluster.discovery()).kind(guardPolicy) !== undefined;
  const dryRuns = canGuard && !flags.has('read-only');
  if (flags.has('guard')) {
    if (dryRuns) return [guardPolicy, guardBinding];
    const reason = canGuard ? 'A read-only account needs no guard' : 'The guard needs Kubernetes 1.30 or newer';
    throw new UserError(`${reason}. Apply the output of: helm-plan access --read-only`);
  }
  if (!canGuard && !flags.has('read-only')) {
    process.stderr.write('helm-plan: The guard needs Kubernetes 1.30 or newer, so this account may only read.\n');
  }
  const rights = accountWithRights(await servedResources(cluster), { namespaces, dryRuns });
  return dryRuns && !flags.has('rights') ? [guardPolicy, guardBinding, ...rights] : rights;
}

/** It has the address of the current context, under the same name, and none of its credentials. */
async function kubeconfigFor(flags: Flags, { name, namespace, client, live }: Cluster): Promise<JsonMap> {
  const kind = { apiVersion: 'v1', kind: 'Secret', resource: 'secrets', namespaced: true, hasStatus: false };
  const secret = await live.get(kind, ACCOUNT, ACCOUNT);
  const where = `the Secret ${ACCOUNT}/${ACCOUNT}`;
  if (secret === 'unknown') throw new UserError(`The current context may not read ${where}.`);
  if (secret === 'absent') throw new UserError(`The cluster lacks ${where}. Apply the account's rights first.`);
  const token = getText(secret, 'data', 'token');
  if (!token) throw new UserError(`The cluster has not yet put a token into ${where}. Try again in a moment.`);
  return {
    apiVersion: 'v1',
    kind: 'Config',
    'current-context': name,
    clusters: [{ name, cluster: client.address }],
    users: [{ name: `${ACCOUNT}@${name}`, user: { token: Buffer.from(token, 'base64').toString() } }],
    contexts: [
      { name, context: { cluster: name, user: `${ACCOUNT}@${name}`, namespace: namespacesOf(flags)[0] ?? namespace } },
    ],
  };
}

/** Prints an account for the workflow. It applies nothing. */
export async function access(flags: Flags, services: Services): Promise<string> {
  if (PARTS.filter((part) => flags.has(part)).length > 1) {
    throw new UserError('Pass only one of --guard, --rights and --print-kubeconfig.');
  }
  const cluster = clusterOf(services);
  const documents = flags.has('print-kubeconfig')
    ? [await kubeconfigFor(flags, cluster)]
    : await manifestsFor(flags, cluster);
  const { stringify } = await import('yaml');
  // Kubernetes reads YAML 1.1, where a namespace such as `no` needs quotes.
  return documents
    .map((document) => stringify(document, { version: '1.1', aliasDuplicateObjects: false, lineWidth: 0 }))
    .join('---\n');
}
