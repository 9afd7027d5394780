import { randomUUID } from 'node:crypto';
import { once as event } from 'node:events';
import http from 'node:http';
import type { AddressInfo } from 'node:net';
import { cached, once } from '../../model/data/collections.ts';
import { getList, type JsonMap, parseJson, toJson } from '../../model/data/json.ts';
import { UserError } from '../../model/errors.ts';
import type { KindInfo } from '../../model/objects/kinds.ts';
import { code } from '../../model/prose.ts';
import { type Client, jsonOf, type Reply } from './client.ts';
import { AGGREGATED, type Discovery, type Excerpt } from './discovery.ts';

/** What one helm process may see. */
export interface Visit {
  secretNamespaces: string[];
  /** The release's namespace. Even without the right to its Secrets, a chart may learn that one is not there. */
  home: string;
  /** The release's only record, if it is installed. */
  record?: JsonMap;
  /** Kinds to add to `.Capabilities`, and kinds that helm only needs to be able to map. */
  capableKinds: KindInfo[];
  mappedKinds: KindInfo[];
  /**
   * All that helm is told at first, because it takes long to digest a whole API. If it then misses a kind that was
   * rendered, it asks again and is told everything.
   */
  excerpt?: Excerpt;
  /** Gets what each `lookup` finds, and may return something else for the chart to see. */
  onLookup(found: JsonMap): JsonMap | undefined;
}

export interface Session {
  kubeconfig: string;
  /** Why a request was not served. If helm fails, this is the real reason. */
  refusal?: Error;
  close(): void;
}

interface State extends Visit, Session {
  /** The canary has been looked up. Helm has read the capabilities by then, and has not yet mapped any kind. */
  hasRendered: boolean;
  /** The API version that the last request described. `lookup` asks for it before each object, and nothing else does. */
  announced?: string;
}

const CANARY_NAMESPACE = 'helm-plan.canary';

/**
 * A template that renders to nothing. It shows the gateway that rendering is under way, and it stops a Helm whose
 * lookups the gateway cannot tell from its other requests, which would otherwise find nothing.
 */
export const CANARY_TEMPLATE = `{{- range until 2 }}{{ if not (lookup "v1" "ConfigMap" "${CANARY_NAMESPACE}" "canary") }}
{{- fail "Helm Plan cannot serve the lookups of this version of Helm. Set helm-version to an earlier one." }}
{{- end }}{{ end }}`;

type Answer = [status: number, body: string | Buffer, type?: string];

const status = (number: number, reason: string, message: string): Answer => [
  number,
  toJson({ kind: 'Status', apiVersion: 'v1', status: 'Failure', code: number, reason, message }),
];

/** An API version, a list or an object. No subresource: those run commands and open tunnels. */
const ROUTE =
  /^\/(?<api>api\/v1|apis\/[\w.-]+\/\w+)(?:(?:\/namespaces\/(?<namespace>[\w.-]+))?\/(?<resource>[\w.-]+)(?:\/(?<name>[^/]+))?)?$/;

/**
 * The only cluster that helm knows: a loopback server that holds the real credentials and passes on nothing but GET.
 * Client-go sends no token over plain HTTP, so each helm process gets a secret path instead.
 */
export class Gateway {
  readonly #client: Client;
  readonly #discovery: () => Promise<Discovery>;
  readonly #sessions = new Map<string, State>();
  /** All renders see the same answer to a `lookup`, or a change in between would look like a change in the chart. */
  readonly #replies = new Map<string, Promise<Reply>>();

  constructor(client: Client, discovery: () => Promise<Discovery>) {
    this.#client = client;
    this.#discovery = discovery;
  }

  async #lookUp(state: State, route: string, isObject: boolean): Promise<Answer> {
    const reply = await cached(this.#replies, route, () => this.#client.get(route));
    if (reply.status !== 200 && reply.status !== 404) throw this.#client.failure(reply);
    const replacement = isObject && reply.status === 200 ? state.onLookup(jsonOf(reply)) : undefined;
    return [reply.status, replacement ? toJson(replacement) : reply.body];
  }

  async #answer(state: State, route: string, query: URLSearchParams): Promise<Answer> {
    const discovery = await this.#discovery();
    if (route === '/version') return [200, toJson(discovery.version)];
    if (route === '/api' || route === '/apis') {
      const document = state.hasRendered
        ? discovery.document(route, state.mappedKinds)
        : discovery.document(route, state.capableKinds, state.excerpt);
      return [200, document, AGGREGATED];
    }
    const parts = ROUTE.exec(route)?.groups;
    if (!parts || /%2f|%2e|%5c/i.test(route)) return status(404, 'NotFound', 'not served by the gateway');
    const isSecret = parts.api === 'api/v1' && parts.resource?.toLowerCase() === 'secrets';
    if (isSecret && query.get('labelSelector')?.includes('owner=helm')) {
      return [200, toJson({ kind: 'SecretList', apiVersion: 'v1', items: state.record ? [state.record] : [] })];
    }
    const isLookup = state.announced === parts.api;
    state.announced = parts.resource ? undefined : parts.api;
    const resourceList = parts.resource ? undefined : discovery.resourceList(route.replace(/^\/apis?\//, ''));
    if (resourceList) return [200, resourceList];
    // Helm also asks whether each of its objects exists. We judge ownership ourselves, with one request a kind.
    if (!isLookup && parts.name) return status(404, 'NotFound', 'not found');
    if (parts.namespace === CANARY_NAMESPACE) {
      state.hasRendered = true;
      return [200, toJson({ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: parts.name } })];
    }
    const allowed = state.secretNamespaces.some((namespace) => namespace === parts.namespace || namespace === '*');
    if (isSecret && !allowed) {
      const answer = parts.namespace === state.home ? await this.#lookUp(state, route, true) : undefined;
      if (answer && (answer[0] === 404 || (!parts.name && !getList(parseJson(String(answer[1])), 'items').length)))
        return answer;
      const where = parts.namespace ? `the namespace ${code(parts.namespace)}` : 'all namespaces';
      throw new UserError(
        `The chart looks up Secrets in ${where}. Allow that with \`lookup-namespaces\` in the base branch's config: in the release's entry, or for a new release in \`defaults\`.`,
      );
    }
    return this.#lookUp(state, route, parts.resource !== undefined);
  }

  async #serve({ method, url = '' }: http.IncomingMessage): Promise<Answer> {
    const { pathname, searchParams } = new URL(`http://gateway${url.startsWith('/') ? url : '/'}`);
    const [, key = '', ...rest] = pathname.split('/');
    const state = this.#sessions.get(key);
    if (!state || method !== 'GET') return status(403, 'Forbidden', 'a plan only reads');
    try {
      return await this.#answer(state, `/${rest.join('/')}`, searchParams);
    } catch (error) {
      state.refusal = error as Error;
      return status(403, 'Forbidden', 'refused by the gateway');
    }
  }

  readonly #port = once(async () => {
    const server = http.createServer(async (request, response) => {
      const [number, body, type = 'application/json'] = await this.#serve(request);
      response.writeHead(number, { 'content-type': type }).end(body);
    });
    await event(server.listen(0, '127.0.0.1').unref(), 'listening');
    return (server.address() as AddressInfo).port;
  });

  async open(visit: Visit): Promise<Session> {
    const key = randomUUID();
    const kubeconfig = toJson({
      apiVersion: 'v1',
      kind: 'Config',
      'current-context': 'plan',
      clusters: [{ name: 'plan', cluster: { server: `http://127.0.0.1:${await this.#port()}/${key}` } }],
      contexts: [{ name: 'plan', context: { cluster: 'plan' } }],
    });
    const state = { ...visit, kubeconfig, hasRendered: false, close: () => this.#sessions.delete(key) };
    this.#sessions.set(key, state);
    return state;
  }
}
