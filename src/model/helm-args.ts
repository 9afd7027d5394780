import { parseArgs } from 'node:util';
import { UserError } from './errors.ts';

/** In the order in which Helm applies them, whatever their order on the command line. */
export const setFlags = ['set-json', 'set', 'set-string', 'set-file', 'set-literal'] as const;

export interface SetFlag {
  flag: (typeof setFlags)[number];
  text: string;
}

/** The flags of `helm upgrade` that change its result. */
export interface HelmArgs {
  valueFiles: string[];
  sets: SetFlag[];
  reuse?: 'reset-values' | 'reuse-values' | 'reset-then-reuse-values';
  takeOwnership: boolean;
  forceReplace: boolean;
  forceConflicts: boolean;
  serverSide?: boolean;
  createNamespace: boolean;
  noHooks: boolean;
  skipCrds: boolean;
  skipSchemaValidation: boolean;
  /** Flags for downloading charts. */
  pull: string[];
  /** Flags that let a render run programs or reach the network. On a pull request they come from the base branch. */
  privileged: { postRenderer?: string; postRendererArgs: string[]; enableDns: boolean };
}

export type FlagTable = Record<string, { type: 'boolean' | 'string'; short?: string }>;

const table = (type: 'boolean' | 'string', names: string): FlagTable =>
  Object.fromEntries(
    names
      .split(' ')
      .map((entry) => entry.split(':'))
      .map(([name, short]) => [name, short ? { type, short } : { type }]),
  );

export const flagTable = (booleans: string, strings: string): FlagTable => ({
  ...table('boolean', booleans),
  ...table('string', strings),
});

const pullSwitches = ['plain-http', 'insecure-skip-tls-verify', 'devel', 'pass-credentials'];

export const helmFlags: FlagTable = {
  ...flagTable(
    `reset-values reuse-values reset-then-reuse-values take-ownership force force-replace force-conflicts create-namespace no-hooks skip-crds skip-schema-validation enable-dns ${pullSwitches.join(' ')}`,
    `values:f ${setFlags.join(' ')} server-side post-renderer post-renderer-args`,
  ),
  // These change how the deploy waits or reports, and not what it writes, so a deploy job's flags can be pasted whole.
  ...flagTable(
    'install:i wait wait-for-jobs atomic rollback-on-failure cleanup-on-fail dependency-update disable-openapi-validation hide-notes render-subchart-notes',
    'timeout history-max description labels:l',
  ),
};

export interface Flags {
  positionals: string[];
  all(name: string): string[];
  last(name: string): string | undefined;
  has(name: string): boolean;
}

const NO_FLAGS: Flags = { positionals: [], all: () => [], last: () => undefined, has: () => false };

/** Reads flags as Go programs do: a switch may be given as `--switch=false`. */
export function readFlags(args: string[], options: FlagTable, refusal: (flag: string) => string): Flags {
  if (!args.length) return NO_FLAGS;
  const { tokens, positionals } = parseArgs({ args, options, strict: false, tokens: true, allowPositionals: true });
  const given = tokens.filter((token) => token.kind === 'option');
  for (const { name, rawName, value } of given) {
    if (!Object.hasOwn(options, name)) throw new UserError(refusal(rawName));
    if (options[name]?.type === 'string' && value === undefined) throw new UserError(`${rawName} needs a value.`);
  }
  // parseArgs keeps the `=` of `-f=file`.
  const textOf = ({ rawName, value, inlineValue }: (typeof given)[number]) =>
    inlineValue && !rawName.startsWith('--') ? value?.replace(/^=/, '') : value;
  const all = (name: string) => given.filter((token) => token.name === name).map((token) => textOf(token) ?? 'true');
  const last = (name: string) => all(name).at(-1);
  return { positionals, all, last, has: (name) => !/^(false|0|f)$/i.test(last(name) ?? 'false') };
}

/** helm-secrets' scheme only says that the file is encrypted. */
export const withoutSecretsScheme = (file: string): string => file.replace(/^secrets:\/\//, '');

export function helmArgsFrom({ all, last, has }: Flags): HelmArgs {
  const serverSide = last('server-side') ?? 'auto';
  if (!['true', 'false', 'auto'].includes(serverSide))
    throw new UserError('--server-side must be true, false or auto.');
  return {
    valueFiles: all('values').flatMap((files) => files.split(',').map(withoutSecretsScheme)),
    sets: setFlags.flatMap((flag) => all(flag).map((text) => ({ flag, text }))),
    reuse: (['reset-values', 'reuse-values', 'reset-then-reuse-values'] as const).find(has),
    takeOwnership: has('take-ownership'),
    forceReplace: has('force') || has('force-replace'),
    forceConflicts: has('force-conflicts'),
    serverSide: serverSide === 'auto' ? undefined : serverSide === 'true',
    createNamespace: has('create-namespace'),
    noHooks: has('no-hooks'),
    skipCrds: has('skip-crds'),
    skipSchemaValidation: has('skip-schema-validation'),
    pull: pullSwitches.filter(has).map((name) => `--${name}`),
    privileged: {
      postRenderer: last('post-renderer'),
      postRendererArgs: all('post-renderer-args'),
      enableDns: has('enable-dns'),
    },
  };
}

/** `helm-args`. A flag and its value may share one entry. */
export function parseHelmArgs(entries: (string | number)[]): HelmArgs {
  const args = entries.map(String).flatMap((entry) => /^(--?[a-z-]+) +(.*)$/s.exec(entry)?.slice(1) ?? entry);
  const flags = readFlags(
    args,
    helmFlags,
    (flag) => `${flag} makes no sense in a plan, or has a key of its own in the config.`,
  );
  if (flags.positionals.length) throw new UserError(`"${flags.positionals[0]}" is not a flag.`);
  return helmArgsFrom(flags);
}
