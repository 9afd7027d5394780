import { getList, getText, isMap, type JsonMap } from '../../model/data/json.ts';
import { ClusterError, UserError } from '../../model/errors.ts';
import { code } from '../../model/prose.ts';
import type { Client } from '../cluster/client.ts';
import { decodeRevision, type Revision, recordText } from './record.ts';

const label = (object: JsonMap, name: string) => getText(object, 'metadata', 'labels', name) ?? '';
const newestFirst = (a: JsonMap, b: JsonMap) => Number(label(b, 'version')) - Number(label(a, 'version'));

/** Without `HELM_DRIVER`, a release that is not in Secrets is looked for in ConfigMaps. */
function storageResources(): string[] {
  const driver = process.env.HELM_DRIVER?.replace(/s$/, '');
  if (!driver) return ['secrets', 'configmaps'];
  if (driver === 'secret' || driver === 'configmap') return [`${driver}s`];
  throw new UserError(`HELM_DRIVER is "${driver}". Only releases stored in Secrets or ConfigMaps can be read.`);
}

class Forbidden extends ClusterError {}

/** Pages keep memory flat: a record can be a megabyte. */
async function* records(
  client: Client,
  resource: string,
  namespace: string | undefined,
  selector: string,
): AsyncGenerator<JsonMap> {
  const route = `/api/v1${namespace ? `/namespaces/${encodeURIComponent(namespace)}` : ''}/${resource}`;
  const isFallback = resource !== storageResources()[0];
  let next = '';
  do {
    const reply = await client.get(
      `${route}?${new URLSearchParams({ labelSelector: `owner=helm,${selector}`, limit: '100', continue: next })}`,
    );
    if (reply.status === 403 && isFallback) return;
    if (reply.status === 403) {
      throw new Forbidden(
        `Helm's records cannot be read: the account may not list ${resource} in ${namespace ? code(namespace) : 'all namespaces'}.`,
      );
    }
    const page = client.expect(reply);
    yield* getList(page, 'items').filter(isMap);
    next = getText(page, 'metadata', 'continue') ?? '';
  } while (next);
}

async function find(
  client: Client,
  namespace: string,
  selector: string,
  resources = storageResources(),
): Promise<JsonMap[]> {
  const found: JsonMap[] = [];
  for (const resource of resources) {
    for await (const record of records(client, resource, namespace, selector)) found.push(record);
    if (found.length) break;
  }
  return found.sort(newestFirst);
}

export interface History {
  newest: Revision;
  /** The revision that an upgrade starts from. */
  baseline: Revision;
}

/** Undefined if the release was never installed, or has been uninstalled. */
export async function readHistory(client: Client, namespace: string, name: string): Promise<History | undefined> {
  const isDeployed = (record: JsonMap) => label(record, 'status') === 'deployed';
  // Superseded revisions are most of the bytes, and matter only when none is deployed.
  let found = await find(client, namespace, `name=${name},status!=superseded`, storageResources().slice(0, 1));
  if (!found.some(isDeployed)) found = await find(client, namespace, `name=${name}`);
  const [last] = found;
  if (!last || label(last, 'status') === 'uninstalled') return undefined;
  const newest = decodeRevision(last);
  const deployed = found.find(isDeployed);
  return { newest, baseline: deployed && deployed !== last ? decodeRevision(deployed) : newest };
}

export async function readRevision(
  client: Client,
  namespace: string,
  name: string,
  version: number,
): Promise<Revision | undefined> {
  const [record] = await find(client, namespace, `name=${name},version=${version}`);
  return record && decodeRevision(record);
}

/** The releases of a cluster, each with the name of its chart. */
export interface Inventory {
  releases: { name: string; namespace: string; chart: string }[];
  unreadable: string[];
  /** Set if the account may not list all namespaces, so that only this one was searched. */
  limitedTo?: string;
}

/** In JSON a quote inside a string is escaped, so this cannot match a chart's notes. It saves parsing the record. */
const CHART_NAME = /"chart":\s*\{\s*"metadata":\s*\{\s*"name":\s*"([^"\\]+)"/;

function chartOf(record: JsonMap): string | undefined {
  try {
    return CHART_NAME.exec(recordText(record))?.[1] ?? getText(decodeRevision(record).chart, 'metadata', 'name');
  } catch {
    return undefined;
  }
}

export async function readInventory(client: Client, home: string, only?: string): Promise<Inventory> {
  const newest = new Map<string, { name: string; namespace: string; version: number; gone: boolean; chart?: string }>();
  try {
    for (const resource of storageResources()) {
      for await (const record of records(client, resource, only, 'status!=superseded')) {
        const name = label(record, 'name');
        const namespace = getText(record, 'metadata', 'namespace') ?? '';
        const version = Number(label(record, 'version'));
        if (version <= (newest.get(`${namespace}/${name}`)?.version ?? 0)) continue;
        newest.set(`${namespace}/${name}`, {
          name,
          namespace,
          version,
          gone: label(record, 'status') === 'uninstalled',
          chart: chartOf(record),
        });
      }
    }
  } catch (error) {
    if (!(error instanceof Forbidden) || only) throw error;
    return { ...(await readInventory(client, home, home)), limitedTo: home };
  }
  const present = [...newest.values()].filter(({ gone }) => !gone);
  return {
    releases: present.flatMap(({ name, namespace, chart }) => (chart ? { name, namespace, chart } : [])),
    unreadable: present.filter(({ chart }) => !chart).map(({ name, namespace }) => `${namespace}/${name}`),
  };
}
