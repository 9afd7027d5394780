import { cached, groupBy, weaklyCached } from '../../model/data/collections.ts';
import { getList, getText, isMap, type JsonMap } from '../../model/data/json.ts';
import { type KindInfo, typeOf } from '../../model/objects/kinds.ts';
import { isSecret, type Placed } from '../../model/objects/manifest.ts';
import { type Live, liveKey } from '../../model/snapshot.ts';
import type { Client } from './client.ts';
import { type Discovery, routeOf } from './discovery.ts';

export function objectRoute({ apiVersion, resource }: KindInfo, namespace?: string, name?: string): string {
  const segment = (text: string) => `/${encodeURIComponent(text).replace(/^\.+$/, (dots) => `-${dots}`)}`;
  return (
    routeOf(apiVersion) +
    (namespace ? `/namespaces${segment(namespace)}` : '') +
    segment(resource) +
    (name ? segment(name) : '')
  );
}

const METADATA_ONLY = 'application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1,application/json';
/** From this many objects of a kind in a namespace, one list is cheaper than a request for each. */
const LIST_FROM = 4;
const LEAST_PAGE = 200;
const MOST_LISTED = 2000;
/** Each release asks for these small objects of its namespace. From this many on, one list of all is tried first. */
const ASKED_EVERYWHERE = { resources: ['namespaces', 'resourcequotas'], from: 5, most: 500 };

/** The items of a list lack their type. */
const itemsOf = (list: JsonMap, { apiVersion, kind }: KindInfo): JsonMap[] =>
  getList(list, 'items')
    .filter(isMap)
    .map((item) => ({ apiVersion, kind, ...item }));

/** Reads the live objects of releases. */
export class LiveReader {
  readonly #client: Client;
  /** Releases that share a namespace share its lists, for as long as memory is not needed. */
  readonly #lists = new Map<string, WeakRef<Promise<Map<string, JsonMap>>>>();
  readonly #timesAsked = new Map<string, number>();
  readonly #everywhere = new Map<string, Promise<JsonMap[] | 'unknown'>>();

  constructor(client: Client) {
    this.#client = client;
  }

  async get(kind: KindInfo, namespace: string | undefined, name: string, part?: 'metadata'): Promise<Live> {
    const all = await this.#inAllNamespaces(kind, namespace);
    if (all) return all.find((item) => getText(item, 'metadata', 'name') === name) ?? 'absent';
    // From the server's cache, which spares it decoding the whole object.
    const query = part ? '?resourceVersion=0' : '';
    const reply = await this.#client.get(objectRoute(kind, namespace, name) + query, part && METADATA_ONLY);
    // A name that no object can have gives 400.
    if (reply.status === 404 || reply.status === 400) return 'absent';
    return reply.status === 403 ? 'unknown' : this.#client.expect(reply);
  }

  /** Every object of a kind. `unknown` if they may not be listed, or are too many to be worth it. */
  async all(kind: KindInfo, namespace: string | undefined): Promise<JsonMap[] | 'unknown'> {
    return (await this.#inAllNamespaces(kind, namespace)) ?? this.#listAll(kind, namespace, MOST_LISTED);
  }

  async #listAll(kind: KindInfo, namespace: string | undefined, most: number): Promise<JsonMap[] | 'unknown'> {
    const reply = await this.#client.get(`${objectRoute(kind, namespace)}?limit=${most}`);
    if (reply.status === 403 || reply.status === 404) return 'unknown';
    const list = this.#client.expect(reply);
    return getText(list, 'metadata', 'continue') ? 'unknown' : itemsOf(list, kind);
  }

  /** The objects of one namespace, out of a list that all releases share. Undefined if there is none. */
  async #inAllNamespaces(kind: KindInfo, namespace: string | undefined): Promise<JsonMap[] | undefined> {
    const { resources, from, most } = ASKED_EVERYWHERE;
    if (kind.apiVersion !== 'v1' || !resources.includes(kind.resource)) return undefined;
    const times = (this.#timesAsked.get(kind.resource) ?? 0) + 1;
    this.#timesAsked.set(kind.resource, times);
    if (times < from) return undefined;
    const all = await cached(this.#everywhere, kind.resource, () => this.#listAll(kind, undefined, most));
    return all === 'unknown' ? undefined : all.filter((item) => getText(item, 'metadata', 'namespace') === namespace);
  }

  /** One page of the objects that any release manages. What is not on it is asked for by name. */
  #list(kind: KindInfo, namespace: string, wanted: number): Promise<Map<string, JsonMap>> {
    const query = {
      labelSelector: 'app.kubernetes.io/managed-by=Helm',
      limit: String(Math.max(LEAST_PAGE, 2 * wanted)),
    };
    const route = `${objectRoute(kind, namespace)}?${new URLSearchParams(query)}`;
    return weaklyCached(this.#lists, route, async () => {
      const reply = await this.#client.get(route);
      const items = reply.status === 403 ? [] : itemsOf(this.#client.expect(reply), kind);
      return new Map(items.map((item) => [getText(item, 'metadata', 'name') ?? '', item]));
    });
  }

  /** Starts reading the objects that `found` does not have yet. */
  read(docs: Placed[], discovery: Discovery, found: Map<string, Promise<Live>>): void {
    const fresh = docs.filter((doc) => !found.has(liveKey(doc)));
    for (const group of groupBy(fresh, (doc) => `${typeOf(doc)} ${doc.namespace}`).values()) {
      const [first] = group;
      const kind = discovery.kind(first);
      // Other releases' Secrets are none of this plan's business.
      const list =
        kind && first.namespace && group.length >= LIST_FROM && !isSecret(first)
          ? this.#list(kind, first.namespace, group.length)
          : undefined;
      for (const doc of group) {
        const read = async () =>
          kind ? ((await list)?.get(doc.name) ?? this.get(kind, doc.namespace, doc.name)) : 'absent';
        // Whoever needs the object awaits it and gets the error.
        cached(found, liveKey(doc), read).catch(() => {});
      }
    }
  }
}
