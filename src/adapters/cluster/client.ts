import { once as event } from 'node:events';
import http from 'node:http';
import https from 'node:https';
import { createSecureContext } from 'node:tls';
import { getProxyForUrl } from 'proxy-from-env';
import { trimSlashes } from '../../model/address.ts';
import { buildMap, get, getText, isMap, type JsonMap, parseJson, toJson } from '../../model/data/json.ts';
import { ClusterError, messageOf } from '../../model/errors.ts';
import { limits } from '../../model/limits.ts';
import { code, HIDDEN } from '../../model/prose.ts';
import { timed } from '../system/debug.ts';
import { gunzip } from '../system/gzip.ts';
import { retry } from '../system/retry.ts';
import { credentialsFor, pemOf } from './credentials.ts';
import type { Context } from './kubeconfig.ts';

export interface Reply {
  status: number;
  body: Buffer;
  route: string;
  retryAfter: number;
}

interface Request {
  method: 'GET' | 'POST' | 'PATCH';
  route: string;
  headers?: Record<string, string>;
  body?: string;
}

export interface ClientOptions {
  timeoutSeconds: number;
  /** Gets each credential as soon as it is known. */
  onSecret(value: string): void;
}

/** A reply worth another try. It is returned as it is when the tries run out. */
class Transient extends Error {
  readonly reply: Reply;

  constructor(reply: Reply) {
    super();
    this.reply = reply;
  }
}

class Silence extends Error {}

const SILENCE_SECONDS = 20;
const CONNECTIONS = 16;
const isConnectionFault = (error: Error) =>
  /^(ECONN|EPIPE|ETIMEDOUT|EAI_AGAIN|E.*UNREACH|ERR_STREAM_PREMATURE)/.test(
    (error as NodeJS.ErrnoException).code ?? '',
  );

/** The reply's JSON, or nothing if it holds none. */
export function jsonOf({ body }: Pick<Reply, 'body'>): JsonMap {
  try {
    const value = parseJson(body.toString());
    return isMap(value) ? value : {};
  } catch {
    return {};
  }
}

/**
 * All traffic to one API server. It can read, ask about its own rights, and make dry runs: no method here can write.
 */
export class Client {
  readonly #context: Context;
  readonly #options: ClientOptions;
  #connection: Promise<{ agent: http.Agent; headers: http.OutgoingHttpHeaders }> | undefined;
  #renewedAt = 0;
  /** Once the server is out of reach, the requests still to come fail at once. */
  #outage: ClusterError | undefined;

  constructor(context: Context, options: ClientOptions) {
    this.#context = context;
    this.#options = options;
  }

  get #server(): string {
    return trimSlashes(String(this.#context.cluster.server ?? '').replace(/^(?!\w+:\/\/)/, 'https://'));
  }

  async #connect() {
    const { cluster } = this.#context;
    const { headers, cert, key, secrets } = await credentialsFor(this.#context, this.#options.timeoutSeconds);
    for (const secret of secrets) this.#options.onSecret(secret);
    const pool = { keepAlive: true, maxSockets: CONNECTIONS };
    if (this.#server.startsWith('http:')) return { headers, agent: new http.Agent(pool) };
    const tls = {
      secureContext: createSecureContext({ ca: pemOf(cluster, 'certificate-authority'), cert, key }),
      rejectUnauthorized: cluster['insecure-skip-tls-verify'] !== true,
      ...(cluster['tls-server-name'] ? { servername: String(cluster['tls-server-name']) } : {}),
    };
    const isLoopback = /^https:\/\/(localhost|127\.[\d.]+|\[::1\])(:|\/|$)/.test(this.#server);
    const proxy = getText(cluster, 'proxy-url') || (isLoopback ? '' : getProxyForUrl(this.#server));
    if (!proxy) return { headers, agent: new https.Agent({ ...pool, ...tls }) };
    if (!/^https?:/.test(proxy)) throw new Error('only HTTP and HTTPS proxies are supported');
    const { HttpsProxyAgent } = await import('https-proxy-agent');
    // This agent takes the server's TLS settings from each request.
    return { headers, agent: new HttpsProxyAgent(proxy, pool), ...tls };
  }

  #sendOnce(request: Request): Promise<Reply> {
    const what = `${request.method} ${request.route.replace(/\?.*/, '')}`;
    return timed(
      what,
      () => this.#exchange(request),
      ({ status, body }) => `${status}, ${body.length} bytes`,
    );
  }

  async #exchange({ method, route, headers, body }: Request): Promise<Reply> {
    this.#connection ??= this.#connect();
    const connection = await this.#connection;
    const seconds = Math.min(SILENCE_SECONDS, this.#options.timeoutSeconds);
    const common = { accept: 'application/json', 'accept-encoding': 'gzip', 'user-agent': 'helm-plan' };
    const options = {
      ...connection,
      method,
      timeout: seconds * 1000,
      headers: { ...common, ...connection.headers, ...headers },
    };
    return new Promise((resolve, reject) => {
      if (this.#outage) return reject(this.#outage);
      const request = (this.#server.startsWith('http:') ? http : https).request(
        this.#server + route,
        options,
        (response) => {
          const finish = (raw: Buffer): Reply => ({
            route,
            status: response.statusCode ?? 0,
            retryAfter: Number(response.headers['retry-after']) || 0,
            body: response.headers['content-encoding'] === 'gzip' ? gunzip(raw, limits.replyBytes) : raw,
          });
          const chunks: Buffer[] = [];
          response.on('data', (chunk) => chunks.push(chunk));
          event(response, 'end')
            .then(() => finish(Buffer.concat(chunks)))
            .then(resolve, reject);
        },
      );
      const giveUp = () => {
        reject(new Silence(`no answer within ${seconds} seconds`));
        request.destroy();
      };
      // The second limit is for a reply that trickles in for ever.
      const deadline = setTimeout(giveUp, Math.max(this.#options.timeoutSeconds, limits.timeoutSeconds) * 1000);
      request
        .on('timeout', giveUp)
        .on('error', reject)
        .on('close', () => clearTimeout(deadline))
        .end(body);
    });
  }

  async #send(request: Request, patient = true): Promise<Reply> {
    const once = async () => {
      const connection = this.#connection;
      let reply = await this.#sendOnce(request);
      if (reply.status === 401 && (this.#context.user.exec || this.#context.user.tokenFile)) {
        // The token may have expired. All requests share one renewal.
        if ((connection ?? this.#connection) === this.#connection && Date.now() - this.#renewedAt > 10_000) {
          this.#connection = undefined;
          this.#renewedAt = Date.now();
        }
        reply = await this.#sendOnce(request);
      }
      if (reply.status === 429 || (reply.status >= 500 && patient)) throw new Transient(reply);
      return reply;
    };
    let silences = 0;
    try {
      return await retry(once, (error) => {
        if (error instanceof Transient) return error.reply.retryAfter;
        return (error instanceof Silence ? ++silences < 2 : isConnectionFault(error)) ? 0 : undefined;
      });
    } catch (error) {
      if (error instanceof Transient) return error.reply;
      if (error instanceof ClusterError) throw error;
      // Without the address: it is often private, and it would be in a public comment.
      const reason = (error as NodeJS.ErrnoException).code ?? messageOf(error).replace(/\S*[.:/]\w\S*/g, HIDDEN);
      const failure = new ClusterError(
        `The cluster of the context ${code(this.#context.name)} cannot be reached: ${reason}.`,
      );
      if (request.method === 'GET') this.#outage ??= failure;
      throw failure;
    }
  }

  /** The kubeconfig's entry for the server, in a form that needs no file. */
  get address(): JsonMap {
    const { cluster } = this.#context;
    const authority = pemOf(cluster, 'certificate-authority')?.toString('base64');
    const settings = buildMap(['server', 'tls-server-name', 'insecure-skip-tls-verify'], (key) => get(cluster, key));
    return authority ? { ...settings, 'certificate-authority-data': authority } : settings;
  }

  /** The user whom the credentials name, where they are a service account's token or impersonate one. */
  async claimedUser(): Promise<string | undefined> {
    this.#connection ??= this.#connect();
    // Credentials that cannot be had fail the first request, with a better message.
    const headers = (await this.#connection.catch(() => undefined))?.headers ?? {};
    if (headers['impersonate-user']) return String(headers['impersonate-user']);
    const [, claims = ''] = String(headers.authorization).split('.');
    return getText(jsonOf({ body: Buffer.from(claims, 'base64url') }), 'sub');
  }

  get(route: string, accept?: string): Promise<Reply> {
    return this.#send({ method: 'GET', route, headers: accept ? { accept } : {} });
  }

  /** A review is answered and never stored. */
  async may(attributes: { verb: string; group: string; resource: string; namespace?: string }): Promise<boolean> {
    const review = {
      apiVersion: 'authorization.k8s.io/v1',
      kind: 'SelfSubjectAccessReview',
      spec: { resourceAttributes: attributes },
    };
    const route = '/apis/authorization.k8s.io/v1/selfsubjectaccessreviews';
    const { status } = jsonOf(
      await this.#send({
        method: 'POST',
        route,
        headers: { 'content-type': 'application/json' },
        body: toJson(review),
      }),
    );
    return isMap(status) && status.allowed === true;
  }

  /** The server reports some invalid objects with 500, so here that is an answer, not a fault. */
  dryRun(
    method: 'POST' | 'PATCH',
    route: string,
    query: Record<string, string>,
    type: string,
    body: unknown,
  ): Promise<Reply> {
    const search = new URLSearchParams({ fieldManager: 'helm', ...query, dryRun: 'All' });
    return this.#send(
      { method, route: `${route}?${search}`, headers: { 'content-type': type }, body: toJson(body) },
      false,
    );
  }

  failure(reply: Reply): ClusterError {
    const cluster = `The cluster of the context ${code(this.#context.name)}`;
    if (reply.status === 401)
      return new ClusterError(`${cluster} does not accept the credentials (401 Unauthorized). They may have expired.`);
    const reason = getText(jsonOf(reply), 'message') ?? http.STATUS_CODES[reply.status];
    return new ClusterError(
      `${cluster} answered ${reply.status} for ${code(reply.route.replace(/\?.*/, ''))}: ${reason}`,
    );
  }

  /** The JSON of a successful reply. Anything else, a proxy's login page too, is an error. */
  expect(reply: Reply): JsonMap {
    const json = reply.status === 200 ? jsonOf(reply) : {};
    if (!Object.keys(json).length) throw this.failure(reply);
    return json;
  }
}
