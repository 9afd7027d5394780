import { findHelm, type Helm } from '../helm/binary.ts';
import { Git } from '../repo/git.ts';
import { openWorkspace, type Workspace } from '../repo/workspace.ts';
import { type Event, readEvent } from './event.ts';

/** Work in other processes that begins before most of our own code is loaded. */
export interface Start {
  event: Event;
  workspace: Promise<Workspace>;
  helmOnPath: Promise<Helm | undefined>;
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
    const git = new Git(root, { timeoutSeconds, auth: serverUrl && token ? { serverUrl, token } : undefined });
    const [workspace, helmOnPath] = [openWorkspace(git, event.base), findHelm(timeoutSeconds)];
    // Whoever needs them awaits them and gets the error.
    Promise.allSettled([workspace, helmOnPath]);
    return { event, workspace, helmOnPath, idle: Promise.resolve() };
  } catch (error) {
    return error as Error;
  }
}
