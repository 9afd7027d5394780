import { UserError } from '../../model/errors.ts';
import { type Flags, type FlagTable, flagTable, readFlags } from '../../model/helm-args.ts';
import { upgradeFlags } from '../cli/upgrade.ts';

/* helm-diff's command line and variables. */

/** Why each cannot be honoured. */
const REFUSED: Record<string, string> = {
  'show-secrets': "a Secret's data is never shown",
  'show-secrets-decoded': "a Secret's data is never shown",
  'include-tests': 'an upgrade does not run test hooks',
};

const FLAGS: FlagTable = {
  ...upgradeFlags,
  ...flagTable(
    `help:h detailed-exitcode color no-color debug reveal full strip-trailing-cr include-crds ${Object.keys(REFUSED).join(' ')}`,
    'kubeconfig kube-context namespace:n output context:C find-renames:D suppress suppress-output-line-regex release mask render-timeout',
  ),
};

/** As Go's flag library does it, an unknown flag takes a following word with it. */
function withoutUnknownFlags(args: string[]): string[] {
  const names = new Set(Object.entries(FLAGS).flatMap(([name, { short }]) => [`--${name}`, `-${short}`]));
  const isUnknown = (arg = '') => /^--?[a-z]/i.test(arg) && !names.has(/^(--[^=]+|-.)/.exec(arg)?.[0] ?? '');
  return args.filter(
    (arg, i) => !isUnknown(arg) && !(isUnknown(args[i - 1]) && !args[i - 1]?.includes('=') && !arg.startsWith('-')),
  );
}

/** Each variable stands in for a flag that is not given. */
function flagsFromVariables({ env }: NodeJS.Process): string[] {
  const color = /^(1|t|true)$/i.test(env.HELM_DIFF_COLOR ?? '') ? '--color' : '--no-color';
  return [
    ...(env.HELM_DIFF_COLOR ? [color] : []),
    ...(env.HELM_DIFF_OUTPUT?.trim() ? [`--output=${env.HELM_DIFF_OUTPUT}`] : []),
    ...(env.HELM_DIFF_OUTPUT_CONTEXT ? [`--context=${env.HELM_DIFF_OUTPUT_CONTEXT}`] : []),
    ...(env.HELM_DEBUG === 'true' ? ['--debug'] : []),
  ];
}

export function readPluginFlags(args: string[]): Flags {
  const known = process.env.HELM_DIFF_IGNORE_UNKNOWN_FLAGS === 'true' ? withoutUnknownFlags(args) : args;
  const hasColor = known.some((arg) => /^--(no-)?color/.test(arg));
  const defaults = flagsFromVariables(process).filter((flag) => !(hasColor && flag.endsWith('color')));
  const flags = readFlags([...defaults, ...known], FLAGS, (flag) => `${flag} is not a flag of helm diff.`);
  for (const [name, reason] of Object.entries(REFUSED)) {
    if (flags.has(name)) throw new UserError(`--${name} cannot be honoured: ${reason}.`);
  }
  return flags;
}

/** With `--dry-run`, helm-diff uses no cluster, and shows a first install. */
export const isOffline = (flags: Flags): boolean => /^(true|client)$/.test(flags.last('dry-run') ?? '');
