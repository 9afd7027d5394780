import path from 'node:path';
import { Git } from '../../adapters/git/git.ts';
import { openWorkspace, type Workspace } from '../../adapters/git/workspace.ts';
import { findHelm, type Helm } from '../../adapters/helm/binary.ts';
import { type Event, readEvent } from './event.ts';

/** Work in other processes that begins before most of our own code is loaded. */
export interface Start {
  event: Event;
  workspace: Promise<Workspace>;
  helmOnPath: Promise<Helm | undefined>;
  /** Settles when git is busy fetching, or done. Loading code before that would only hold git up. */
  idle: Promise<unknown>;
}

export function start(): Start | Error {
  try {
    const {
      GITHUB_WORKSPACE: root = process.cwd(),
      GITHUB_SERVER_URL: serverUrl,
      'INPUT_GITHUB-TOKEN': token,
      INPUT_TIMEOUT: timeout,
    } = process.env;
    const event = readEvent();
    const timeoutSeconds = Number(timeout) || undefined;
    let onFetch = () => {};
    const fetching = new Promise<void>((resolve) => {
      onFetch = resolve;
    });
    const git = new Git(path.resolve(root, process.env['INPUT_WORKING-DIRECTORY']?.trim() ?? ''), {
      timeoutSeconds,
      onFetch,
      auth: serverUrl && token ? { serverUrl, token } : undefined,
    });
    const workspace = openWorkspace(git, event.base);
    // Whoever needs these awaits them and gets the error.
    const idle = Promise.race([fetching, workspace.catch(() => {})]);
    const helmOnPath = idle.then(() => findHelm(timeoutSeconds));
    helmOnPath.catch(() => {});
    return { event, workspace, helmOnPath, idle };
  } catch (error) {
    return error as Error;
  }
}
