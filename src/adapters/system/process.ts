import { type ChildProcessWithoutNullStreams, spawn } from 'node:child_process';
import { existsSync } from 'node:fs';
import path from 'node:path';
import { UserError } from '../../model/errors.ts';
import { inMiB, limits } from '../../model/limits.ts';
import { cleanUpOnExit, running } from './cleanup.ts';
import { describeCommand, timed } from './debug.ts';

export interface RunOptions {
  cwd?: string;
  env?: NodeJS.ProcessEnv;
  input?: string;
  timeoutSeconds?: number;
  maxBytes?: number;
}

export interface Result {
  ok: boolean;
  status: number | null;
  out: Buffer;
  err: string;
}

const MOST_STDERR = 1 << 20;

/** Starts a program without a shell, in its own process group, so that stopping it stops what it started. */
export function start(
  program: string,
  args: string[],
  { cwd, env }: RunOptions,
): [ChildProcessWithoutNullStreams, () => void] {
  cleanUpOnExit();
  const detached = process.platform !== 'win32';
  const child = spawn(program, args, { cwd, env, detached, windowsHide: true });
  const stop = () => {
    try {
      if (child.pid) process.kill(detached ? -child.pid : child.pid, 'SIGKILL');
    } catch {
      // It has ended by itself.
    }
  };
  running.add(stop);
  child.on('close', () => running.delete(stop));
  child.stdin.on('error', () => {});
  return [child, stop];
}

function runToEnd(program: string, args: string[], options: RunOptions): Promise<Result> {
  const { timeoutSeconds = limits.timeoutSeconds, maxBytes = limits.replyBytes } = options;
  const name = path.basename(program);
  return new Promise((resolve, reject) => {
    const [child, stop] = start(program, args, options);
    const abort = (error: Error) => {
      stop();
      clearTimeout(timer);
      reject(error);
    };
    const timer = setTimeout(
      () =>
        abort(
          new UserError(
            `${name} did not finish within ${timeoutSeconds} seconds. Raise \`timeout\` if it needs longer.`,
          ),
        ),
      timeoutSeconds * 1000,
    );
    const out: Buffer[] = [];
    const err: Buffer[] = [];
    let outBytes = 0;
    let errBytes = 0;
    child.stdout.on('data', (chunk: Buffer) => {
      outBytes += chunk.length;
      if (outBytes > maxBytes) abort(new UserError(`The output of ${name} is over the limit of ${inMiB(maxBytes)}.`));
      else out.push(chunk);
    });
    child.stderr.on('data', (chunk: Buffer) => {
      errBytes += chunk.length;
      if (errBytes <= MOST_STDERR) err.push(chunk);
    });
    child.on('error', (error: NodeJS.ErrnoException) =>
      abort(
        error.code === 'ENOENT'
          ? new UserError(`${name} is not installed, or not on PATH.`)
          : new UserError(`${name} cannot be started: ${error.code}.`),
      ),
    );
    child.on('close', (code) => {
      clearTimeout(timer);
      resolve({ ok: code === 0, status: code, out: Buffer.concat(out), err: Buffer.concat(err).toString() });
    });
    child.stdin.end(options.input);
  });
}

export function run(program: string, args: string[], options: RunOptions = {}): Promise<Result> {
  const command = describeCommand(path.basename(program), args);
  return timed(
    command,
    () => runToEnd(program, args, options),
    ({ status }) => `exit ${status}`,
  );
}

const filterEnv = (keep: (name: string) => boolean): NodeJS.ProcessEnv =>
  Object.fromEntries(
    Object.keys(process.env)
      .filter(keep)
      .map((name) => [name, process.env[name]]),
  );

/** Without the action's inputs and tokens, and without anything that would lead helm past the gateway. */
export const inheritedEnv = (): NodeJS.ProcessEnv =>
  filterEnv((name) => !/^(INPUT_|ACTIONS_|GITHUB_TOKEN$|KUBECONFIG$|HELM_(KUBE|DRIVER|NAMESPACE|DEBUG))/i.test(name));

/** Only what a program needs to run at all: for anything that a pull request can steer. */
export const scrubbedEnv = (): NodeJS.ProcessEnv =>
  filterEnv((name) =>
    /^(PATH|PATHEXT|HOME|USERPROFILE|APPDATA|SYSTEMROOT|TMPDIR|TEMP|TMP|LANG|TZ|XDG_DATA_HOME|HELM_DATA_HOME|HELM_PLUGINS)$/i.test(
      name,
    ),
  );

/** The full path of a program on PATH. The working directory, which holds a pull request's files, is never searched. */
export function findProgram(name: string): string | undefined {
  const folders = (process.env.PATH ?? '').split(path.delimiter).filter((folder) => path.isAbsolute(folder));
  const files = folders.map((folder) => path.join(folder, process.platform === 'win32' ? `${name}.exe` : name));
  return files.find((file) => existsSync(file));
}
