import { HIDDEN } from '../../model/prose.ts';
import { withoutScratchPaths } from './cleanup.ts';

/* Debug output: steps, programs and requests, with their timings. No line holds a value, a body or a query. */

/** Lines wait here until the host knows whether they are wanted, and can hide them. */
let waiting: string[] = [];
let sink: ((line: string) => void) | undefined | 'undecided' = 'undecided';

export function sendDebugTo(print: ((line: string) => void) | undefined): void {
  sink = print;
  for (const line of waiting) print?.(line);
  waiting = [];
}

/** Does some work, and notes when it began and how long it took. */
export async function timed<T>(
  what: string,
  work: () => T | Promise<T>,
  outcomeOf?: (result: T) => unknown,
): Promise<T> {
  if (!sink) return work();
  const start = performance.now();
  let outcome: unknown = 'failed';
  try {
    const result = await work();
    outcome = outcomeOf?.(result) ?? 'done';
    return result;
  } finally {
    const line = `${start.toFixed(0).padStart(6)} ms +${(performance.now() - start).toFixed(0)}  ${what} → ${outcome}`;
    if (sink === 'undecided') waiting.push(line);
    else sink?.(line);
  }
}

/** Flags whose values name no more than a place or a mode. */
const PLAIN_FLAGS = [
  'namespace',
  'dry-run',
  'output',
  'kube-version',
  'api-versions',
  'version',
  'depth',
  'environment',
  'file',
];

/** A command without the values that it passes on. The arguments of other programs come from a kubeconfig. */
export function describeCommand(name: string, args: string[]): string {
  if (!/^(helm|helmfile|git|sops)(\.exe)?$/.test(name)) return name;
  const describe = (arg: string) => {
    const flag = /^--([\w-]+)=/.exec(arg)?.[1];
    if (flag) return PLAIN_FLAGS.includes(flag) ? arg : `--${flag}=${HIDDEN}`;
    // An address may carry a token anywhere.
    return arg.includes('://') ? HIDDEN : withoutScratchPaths(arg);
  };
  return [name, ...args.map(describe)].join(' ');
}
