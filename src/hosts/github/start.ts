import path from 'node:path';
import { Git } from '../../adapters/git/git.ts';
import { openWorkspace, type Workspace } from '../../adapters/git/workspace.ts';
import type { Result } from '../../adapters/system/process.ts';
import { type Event, readEvent } from './event.ts';

/** Work in other processes that begins before most of our own code is loaded. */
export interface Start {
  event: Event;
  workspace: Promise<Workspace>;
  /** Settles when git is busy fetching, or done. Loading code before that would only hold git up. */
  idle: Promise<unknown>;
}

/** Tells when git has been started on a fetch, which leaves this process nothing to wait for. */
class WatchedGit extends Git {
  #onFetch = () => {};
  readonly fetching = new Promise<void>((resolve) => {
    this.#onFetch = resolve;
  });

  override async fetch(commits: string[], depth: number): Promise<Result> {
    const result = super.fetch(commits, depth);
    // The fetch waits for the same scratch repository, and was the first to ask.
    await this.inScratch().catch(() => {});
    this.#onFetch();
    return result;
  }
}

/** It reads the few inputs that it needs by itself, because the typed reader is among the code not yet loaded. */
export function start(): Start | Error {
  try {
    const {
      GITHUB_WORKSPACE: root = process.cwd(),
      GITHUB_SERVER_URL: serverUrl,
      'INPUT_GITHUB-TOKEN': token,
      INPUT_TIMEOUT: timeout,
    } = process.env;
    const event = readEvent();
    const git = new WatchedGit(path.resolve(root, process.env['INPUT_WORKING-DIRECTORY']?.trim() ?? ''), {
      timeoutSeconds: Number(timeout) || undefined,
      auth: serverUrl && token ? { serverUrl, token } : undefined,
    });
    const workspace = openWorkspace(git, event.base);
    // Whoever needs the workspace or the tracked files awaits them and gets the error.
    const idle = Promise.race([git.fetching, workspace.catch(() => {})]);
    idle.then(() => git.tracked()).catch(() => {});
    return { event, workspace, idle };
  } catch (error) {
    return error as Error;
  }
}
