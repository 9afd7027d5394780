import { availableParallelism } from 'node:os';
import { resolve } from 'node:path';
import pLimit from 'p-limit';
import { UserError } from '../../model/errors.ts';
import { scratchPath, withoutScratchPaths } from '../system/cleanup.ts';
import { findProgram, type RunOptions, run, scrubbedEnv } from '../system/process.ts';

export interface Helm {
  path: string;
  /** Without the `v`. */
  version: string;
  major: number;
}

/** Helm's own error, without its log lines. */
export class HelmError extends UserError {}

/** Most of a short helm run is start-up, and most of that is garbage collection. */
const goTuning = { GOGC: 'off', GOMEMLIMIT: '400MiB' };

/**
 * Helm loads kubectl's help texts at every start, and never shows them. The English ones take a third of a short run, and
 * hardly any exist in this language. Helm's own messages have no translations.
 */
const SHORTEST_CATALOG = 'zh_TW.UTF-8';

/** For a helm that starts no other program. A broken plugin must not break a plan that does not need one. */
export const withoutPlugins = (): NodeJS.ProcessEnv => ({
  ...scrubbedEnv(),
  HELM_PLUGINS: scratchPath('no-plugins'),
  LC_MESSAGES: SHORTEST_CATALOG,
});

/** Rendering is bound by the processor, so more processes than cores only cost memory. */
export const renderSlot = pLimit(availableParallelism() + 1);

/** `withLog` adds what helm wrote to standard error. */
export async function runHelm(
  path: string,
  args: string[],
  options: RunOptions & { withLog?: boolean },
): Promise<string> {
  const { ok, out, err } = await run(path, args, { ...options, env: { ...options.env, ...goTuning } });
  if (ok) return out.toString() + (options.withLog ? err : '');
  const message = err
    .slice(Math.max(0, err.search(/^Error: /m)))
    .replace(/^Error: ((UPGRADE|INSTALLATION) FAILED: )?|\s*Use --debug flag.*/g, '');
  throw new HelmError(withoutScratchPaths(message).trim() || 'helm ended without a message.');
}

export async function probeHelm(path: string, timeoutSeconds?: number): Promise<Helm> {
  const text = await runHelm(path, ['version', '--short'], { env: withoutPlugins(), timeoutSeconds });
  const [, version = '', major] = /v((\d+)\.\d+(?:\.\d+)?(?:-[\w.]+)?)/.exec(text) ?? [];
  if (!version) throw new UserError(`${path} does not report a Helm version.`);
  return { path, version, major: Number(major) };
}

export async function findHelm(timeoutSeconds?: number, name = 'helm'): Promise<Helm | undefined> {
  const path = /[\\/]/.test(name) ? resolve(name) : findProgram(name);
  // Helm 2 fails here, looking for its server.
  return path
    ? probeHelm(path, timeoutSeconds).catch((error) => (error instanceof HelmError ? undefined : Promise.reject(error)))
    : undefined;
}

export const isSupported = (version: string): boolean => /^(4\.|3\.(1[7-9]|[2-9]\d)(\.|$))/.test(version);
