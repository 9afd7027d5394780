import { groupBy } from '../../model/data/collections.ts';
import { buildMap, get, getList, getText, type Json, type JsonMap } from '../../model/data/json.ts';
import { ClusterError } from '../../model/errors.ts';
import { type KindInfo, typeOf } from '../../model/objects/kinds.ts';
import { groupOf } from '../../model/objects/manifest.ts';
import { type Client, jsonOf } from './client.ts';

const aggregated = (version: string) => `application/json;g=apidiscovery.k8s.io;v=${version};as=APIGroupDiscoveryList`;
export const AGGREGATED = aggregated('v2');

/** The kinds of one group and version, in the form of aggregated discovery. */
interface Listing {
  apiVersion: string;
  /** Undefined: its server does not answer, as with a broken aggregated API. */
  resources?: Json[];
}

const kindOf = (entry: Json) => getText(entry, 'responseKind', 'kind') ?? '';

/** A part of what a cluster serves. */
export interface Excerpt {
  kinds: ReadonlySet<string>;
  /** Each is an API version, alone or with a kind. Those versions are given whole. */
  queries: string[];
}

function partOf(listing: Listing, { kinds, queries }: Excerpt): Listing[] {
  if (queries.some((query) => `${query}/`.startsWith(`${listing.apiVersion}/`))) return [listing];
  const resources = listing.resources?.filter((entry) => kinds.has(kindOf(entry)));
  return resources?.length ? [{ ...listing, resources }] : [];
}

/** What gives helm its capabilities and its mapping. It writes each entry to its cache and reads it back, which is slow. */
function essenceOf(entry: Json): JsonMap {
  const subresources = getList(entry, 'subresources').filter((part) => kindOf(part) !== kindOf(entry));
  return { ...buildMap(['resource', 'responseKind', 'scope'], (key) => get(entry, key)), subresources };
}

export const routeOf = (apiVersion: string): string => `${apiVersion.includes('/') ? '/apis' : '/api'}/${apiVersion}`;
const versionOf = (apiVersion: string) => apiVersion.slice(apiVersion.indexOf('/') + 1);

function resourceEntry({ apiVersion, kind, resource, namespaced, hasStatus }: KindInfo): JsonMap {
  const responseKind = { group: groupOf(apiVersion), version: versionOf(apiVersion), kind };
  const subresources = hasStatus ? [{ subresource: 'status', responseKind }] : [];
  return {
    resource,
    responseKind,
    scope: namespaced ? 'Namespaced' : 'Cluster',
    subresources,
  };
}

/** Before Kubernetes 1.27, and behind some proxies, each version has to be asked for. */
async function readLegacy(client: Client, apiVersion: string): Promise<Listing> {
  const reply = await client.get(routeOf(apiVersion));
  const all = getList(jsonOf(reply), 'resources');
  const entry = (item: Json) => {
    const resource = getText(item, 'name') ?? '';
    const kind = getText(item, 'kind') ?? '';
    const hasStatus = all.some((other) => get(other, 'name') === `${resource}/status`);
    const namespaced = get(item, 'namespaced') === true;
    return { ...resourceEntry({ apiVersion, kind, resource, namespaced, hasStatus }), verbs: getList(item, 'verbs') };
  };
  return { apiVersion, resources: reply.status === 200 ? all.map(entry) : undefined };
}

async function readListings(client: Client, root: string): Promise<Listing[]> {
  const document = client.expect(
    await client.get(root, [AGGREGATED, aggregated('v2beta1'), 'application/json'].join(',')),
  );
  if (document.kind !== 'APIGroupDiscoveryList') {
    const inGroups = getList(document, 'groups').flatMap((group) =>
      getList(group, 'versions').map((version) => get(version, 'groupVersion')),
    );
    return Promise.all(
      [...getList(document, 'versions'), ...inGroups].map((apiVersion) => readLegacy(client, String(apiVersion))),
    );
  }
  return getList(document, 'items').flatMap((group) =>
    getList(group, 'versions').map((version) => ({
      apiVersion: [getText(group, 'metadata', 'name'), getText(version, 'version')].filter(Boolean).join('/'),
      resources: get(version, 'freshness') === 'Stale' ? undefined : getList(version, 'resources'),
    })),
  );
}

/** What one cluster serves. It is read once, and shared by all releases and helm processes. */
export class Discovery {
  readonly version: JsonMap;
  readonly #listings: Listing[];
  readonly #kinds = new Map<string, KindInfo>();
  /** All that `.Capabilities.APIVersions` holds. */
  readonly #capabilities = new Set<string>();

  constructor(version: JsonMap, listings: Listing[]) {
    this.version = version;
    this.#listings = listings;
    for (const { apiVersion, resources } of listings) {
      if (resources) this.#capabilities.add(apiVersion);
      for (const entry of resources ?? []) {
        const resource = getText(entry, 'resource') ?? '';
        const kind = kindOf(entry);
        const subresources = getList(entry, 'subresources');
        const hasStatus = subresources.some((sub) => get(sub, 'subresource') === 'status');
        const info = { apiVersion, kind, resource, namespaced: get(entry, 'scope') === 'Namespaced', hasStatus };
        if (!resource.includes('/')) this.#kinds.set(typeOf(info), info);
        for (const part of [entry, ...subresources]) this.#capabilities.add(`${apiVersion}/${kindOf(part)}`);
      }
    }
  }

  static async read(client: Client): Promise<Discovery> {
    const [version, core, groups] = await Promise.all([
      client.get('/version'),
      readListings(client, '/api'),
      readListings(client, '/apis'),
    ]);
    return new Discovery(client.expect(version), [...core, ...groups]);
  }

  serves(capability: string): boolean {
    return this.#capabilities.has(capability);
  }

  /** Whether `--kube-version` can reproduce it. Managed clusters add suffixes that Helm would drop. */
  get hasPlainVersion(): boolean {
    const { gitVersion, major, minor } = this.version;
    return /^v\d+\.\d+\.\d+$/.test(String(gitVersion)) && String(gitVersion).startsWith(`v${major}.${minor}.`);
  }

  kind(doc: { apiVersion: string; kind: string }): KindInfo | undefined {
    const info = this.#kinds.get(typeOf(doc));
    if (!info && this.#listings.some(({ apiVersion, resources }) => apiVersion === doc.apiVersion && !resources)) {
      throw new ClusterError(`The cluster's API for \`${doc.apiVersion}\` does not answer. Look at its APIService.`);
    }
    return info;
  }

  /** In every version, and without subresources. */
  resources(): { apiVersion: string; resource: string; namespaced: boolean; verbs: string[] }[] {
    const all = this.#listings.flatMap(({ apiVersion, resources = [] }) =>
      resources.map((entry) => ({
        apiVersion,
        resource: getText(entry, 'resource') ?? '',
        namespaced: get(entry, 'scope') === 'Namespaced',
        verbs: getList(entry, 'verbs').map(String),
      })),
    );
    return all.filter(({ resource }) => /^[\w.-]+$/.test(resource));
  }

  /** The reply to a request for one API version, as far as `lookup` reads it. Undefined if it is not served. */
  resourceList(apiVersion: string): string | undefined {
    const resources = this.#listings
      .find((listing) => listing.apiVersion === apiVersion)
      ?.resources?.map((entry) => ({
        name: get(entry, 'resource'),
        kind: kindOf(entry),
        namespaced: get(entry, 'scope') === 'Namespaced',
      }));
    return (
      resources && JSON.stringify({ kind: 'APIResourceList', apiVersion: 'v1', groupVersion: apiVersion, resources })
    );
  }

  /** The reply to `/api` or `/apis`, with some kinds that the cluster does not have. */
  document(root: string, extra: KindInfo[], excerpt?: Excerpt): string {
    const added = extra.filter((kind) => !this.#kinds.has(typeOf(kind)));
    const listings = [
      ...(excerpt ? this.#listings.flatMap((listing) => partOf(listing, excerpt)) : this.#listings),
      ...added.map((kind) => ({ apiVersion: kind.apiVersion, resources: [resourceEntry(kind)] })),
    ];
    const served = listings.filter(
      ({ apiVersion, resources }) => resources && routeOf(apiVersion).startsWith(`${root}/`),
    );
    const items = [...groupBy(served, ({ apiVersion }) => groupOf(apiVersion))].map(([name, versions]) => ({
      metadata: { name },
      versions: [...groupBy(versions, ({ apiVersion }) => versionOf(apiVersion))].map(([version, parts]) => ({
        version,
        resources: parts.flatMap(({ resources = [] }) => resources.map(essenceOf)),
        freshness: 'Current',
      })),
    }));
    return JSON.stringify({ kind: 'APIGroupDiscoveryList', apiVersion: 'apidiscovery.k8s.io/v2', items });
  }
}
