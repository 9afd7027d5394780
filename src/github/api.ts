import { defaults } from '@actions/github/lib/utils';
import { Octokit } from '@octokit/rest';
import { retry } from '../system/retry.ts';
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

export interface Api {
  octokit: Octokit;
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
  // `defaults` has the API's address on GitHub Enterprise Server, and the runner's proxy.
  const octokit = new Octokit({
    ...defaults,
    auth: token,
    log: { debug: quiet, info: quiet, warn: quiet, error: quiet },
  });
  octokit.hook.before('request', (options) => {
    options.request = {
      ...options.request,
      signal: AbortSignal.timeout(Math.min(REQUEST_SECONDS, timeoutSeconds) * 1000),
    };
  });
  return { octokit, repo: { owner, repo }, persist: (step) => retry(step, waitFor) };
}
