import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { constants, tmpdir } from 'node:os';
import path from 'node:path';
import { once } from '../../model/data/collections.ts';

/** Stoppers of the processes that are running now. */
export const running = new Set<() => void>();

let scratchRoot: string | undefined;

/** Removes a scratch file or folder. */
export const discard = (scratch: string): void => rmSync(scratch, { recursive: true, force: true, maxRetries: 3 });

/** However the run ends, no child process and no scratch file outlives it. */
export const cleanUpOnExit = once(() => {
  process.on('exit', () => {
    for (const stop of running) stop();
    if (scratchRoot) discard(scratchRoot);
  });
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP'] as const) {
    process.on(signal, () => process.exit(128 + constants.signals[signal]));
  }
});

let serial = 0;

/** A new path in a folder that only this user can read. */
export function scratchPath(name: string): string {
  cleanUpOnExit();
  scratchRoot ??= mkdtempSync(path.join(process.env.RUNNER_TEMP || tmpdir(), 'helm-plan-work-'));
  return path.join(scratchRoot, `${++serial}-${name}`);
}

export function scratchFolder(name: string): string {
  const folder = scratchPath(name);
  mkdirSync(folder);
  return folder;
}

export function scratchFile(name: string, content: string | Buffer): string {
  const file = scratchPath(name);
  writeFileSync(file, content, { mode: 0o600 });
  return file;
}

/** Scratch paths mean nothing to a reader, and would make every run's comment differ. */
export const withoutScratchPaths = (text: string): string =>
  text.replace(/[^\s"']*helm-plan-work-\w+[\\/]\d+-(tree[\\/])?/g, '');

/** Ends the process without waiting for idle connections and helpers, but not before its output is written. */
export function exitWhenFlushed(): void {
  process.stdout.write('', () => process.stderr.write('', () => process.exit()));
}

/** A new scratch folder with these files. */
export function folderWith(name: string, files: Record<string, string>): string {
  const folder = scratchFolder(name);
  for (const [file, content] of Object.entries(files)) {
    mkdirSync(path.dirname(path.join(folder, file)), { recursive: true });
    writeFileSync(path.join(folder, file), content);
  }
  return folder;
}
