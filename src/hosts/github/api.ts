import { text } from 'node:stream/consumers';
import { defaults } from '@actions/github/lib/utils';
import { HttpClient } from '@actions/http-client';
import { Octokit } from '@octokit/rest';
import { timed } from '../../adapters/system/debug.ts';
import { retry } from '../../adapters/system/retry.ts';
import { statusOf } from './failure.ts';

const REQUEST_SECONDS = 20;

/** How long GitHub asks to wait before another try, or undefined if there should be none. */
function waitFor(error: Error, attempt: number): number | undefined {
  const status = statusOf(error);
  const headers = (error as { response?: { headers?: Record<string, string> } }).response?.headers ?? {};
  if (headers['retry-after']) return Number(headers['retry-after']);
  if (headers['x-ratelimit-remaining'] === '0') return Number(headers['x-ratelimit-reset']) - Date.now() / 1000;
  if (/timeout/i.test(`${error.name} ${error.message}`)) return attempt < 2 ? 0 : undefined;
  return status === 429 || status >= 500 ? 0 : undefined;
}

/** As much of `fetch` as Octokit uses, on the runner's own client, which knows its proxy and loads far faster. */
function fetchWith(seconds: number) {
  const client = new HttpClient(undefined, [], {
    keepAlive: true,
    socketTimeout: seconds * 1000,
    allowRedirects: false,
  });
  return async (
    url: string,
    { method, body, headers }: { method: string; body?: string; headers: Record<string, string> },
  ) => {
    const send = () => client.request(method, url, body ?? null, headers);
    const { message } = await timed(
      `GitHub ${method} ${new URL(url).pathname}`,
      send,
      (reply) => reply.message.statusCode,
    );
    const content = await text(message);
    const fields = new Map(Object.entries(message.headers).map(([name, value]) => [name, String(value)]));
    return {
      url,
      status: message.statusCode,
      statusText: message.statusMessage,
      headers: fields,
      text: async () => content,
    };
  };
}

export interface Api {
  /** The bundle leaves out the table behind `rest`. */
  octokit: Pick<Octokit, 'request' | 'paginate' | 'graphql'>;
  repo: { owner: string; repo: string };
  /**
   * Retries a whole step, reads included. A failed request may have arrived, so sending it again blindly could post a
   * second comment.
   */
  persist<T>(step: () => Promise<T>): Promise<T>;
}

export function connect(token: string, timeoutSeconds: number): Api {
  const [owner = '', repo = ''] = process.env.GITHUB_REPOSITORY?.split('/') ?? [];
  const quiet = () => {};
  const octokit = new Octokit({
    // `defaults` has the API's address on GitHub Enterprise Server.
    baseUrl: defaults.baseUrl,
    auth: token,
    request: { fetch: fetchWith(Math.min(REQUEST_SECONDS, timeoutSeconds)) },
    log: { debug: quiet, info: quiet, warn: quiet, error: quiet },
  });
  return { octokit, repo: { owner, repo }, persist: (step) => retry(step, waitFor) };
}
