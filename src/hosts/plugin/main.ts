import { UserError } from '../../model/errors.ts';
import type { Flags } from '../../model/helm-args.ts';
import type { Report } from '../../model/report.ts';
import { planUpgrade, type Services } from '../../pipeline.ts';
import { DIFF_FORMATS, renderHelmDiff } from '../../render/helm-diff.ts';
import type { Secrets } from '../../report/secrets.ts';
import { release, revision, rollback } from '../cli/compare.ts';
import { errorText, secretsFor, servicesFor, usesColor } from '../cli/session.ts';
import { committedFor, releaseFrom } from '../cli/upgrade.ts';
import { oneOf } from '../options.ts';
import { isOffline, readPluginFlags } from './flags.ts';
import { DIFF_VERSION } from './install.ts';

const HELP = `helm diff, by Helm Plan: shows what helm will really do, including failing.

  helm diff upgrade RELEASE CHART     helm diff rollback RELEASE REVISION     helm diff local CHART CHART
  helm diff revision RELEASE A [B]    helm diff release [NS/]A [NS/]B         helm diff version

It takes helm-diff's flags and HELM_DIFF_* variables, apart from --show-secrets, --show-secrets-decoded,
--include-tests and the outputs dyff and template. It also takes --reveal, --public-values and --full.
`;

async function upgrade(flags: Flags, services: Services): Promise<Report> {
  services.helm().catch(() => {});
  const [name = '', chart = ''] = flags.positionals;
  const given = await releaseFrom(name, chart, flags, services);
  // No caller passes --create-namespace on. The credentials are the user's own, so a chart may look up what helm would.
  const head = { ...given, args: { ...given.args, createNamespace: true }, lookupNamespaces: ['*'] };
  const report = await planUpgrade({ head }, committedFor(chart), services);
  const mayInstall = flags.has('allow-unreleased') || flags.has('install') || isOffline(flags);
  if (report.releases[0]?.status === 'install' && !mayInstall)
    throw new UserError(`release: not found. Pass --allow-unreleased to plan the install of "${name}".`);
  return report;
}

async function local(flags: Flags, services: Services): Promise<Report> {
  const [before = '', after = ''] = flags.positionals;
  const base = await releaseFrom(flags.last('release') ?? 'release', before, flags, services);
  // A base that cannot be rendered would otherwise count as unknown.
  const alone = await planUpgrade({ head: base }, committedFor(before), services);
  if (alone.releases[0]?.status === 'error') return alone;
  return planUpgrade({ base, head: { ...base, chart: after } }, committedFor(before, after), services);
}

/** Each with the least and the most operands. */
const COMMANDS = new Map<string, [(flags: Flags, services: Services) => Promise<Report>, number, number]>([
  ['upgrade', [upgrade, 2, 2]],
  ['rollback', [rollback, 1, 2]],
  ['revision', [revision, 2, 3]],
  ['release', [release, 2, 2]],
  ['local', [local, 2, 2]],
]);

/** Go's regular expressions, as helm-diff takes them. */
async function lineFilter(patterns: string[]): Promise<((line: string) => boolean) | undefined> {
  if (!patterns.length) return undefined;
  const { RE2JS } = await import('@bufbuild/re2');
  try {
    const compiled = patterns.map((pattern) => RE2JS.compile(pattern));
    return (line) => compiled.some((pattern) => pattern.test(line));
  } catch (error) {
    throw new UserError(`--suppress-output-line-regex is not valid: ${(error as Error).message}`);
  }
}

async function execute(given: Flags, secrets: Secrets): Promise<number> {
  const [first = '', ...rest] = given.positionals;
  // `helm diff RELEASE CHART` is an old spelling of `upgrade`.
  const [name, positionals] = COMMANDS.has(first) ? [first, rest] : ['upgrade', given.positionals];
  const [run, least = 0, most = 0] = COMMANDS.get(name) ?? [];
  if (!run || positionals.length < least || positionals.length > most)
    throw new UserError(`helm diff ${name} has the wrong number of operands. See helm diff --help.`);
  const offline = name === 'local' || isOffline(given);
  const flags = {
    ...given,
    positionals,
    last: (flag: string) => (offline && flag === 'kubeconfig' ? 'none' : given.last(flag)),
  };
  const options = {
    format: oneOf('--output', flags.last('output') ?? 'diff', DIFF_FORMATS),
    color: usesColor(flags),
    whole: flags.has('full'),
    suppressedKinds: [...flags.all('suppress'), ...(flags.has('suppress-secrets') ? ['Secret'] : [])],
    isSuppressedLine: await lineFilter(flags.all('suppress-output-line-regex')),
    includesCrds: flags.has('include-crds'),
  };
  const report = await run(flags, servicesFor(flags, secrets));
  const { out, err, outcome } = renderHelmDiff(report, options);
  process.stdout.write(out);
  process.stderr.write(err);
  if (outcome === 'no plan') return 1;
  return outcome === 'changes' && flags.has('detailed-exitcode') ? 2 : 0;
}

/** `helm diff`. Returns the exit status. */
export async function main(args: string[]): Promise<number> {
  let secrets: Secrets | undefined;
  try {
    const flags = readPluginFlags(args);
    if (flags.has('help') || !flags.positionals.length || flags.positionals.join() === 'version') {
      process.stdout.write(flags.positionals.join() === 'version' ? `${DIFF_VERSION}\n` : HELP);
      return 0;
    }
    secrets = secretsFor(flags);
    return await execute(flags, secrets);
  } catch (error) {
    process.stderr.write(`Error: ${errorText(error, secrets)}\n`);
    // Ansible reads only standard output, and takes silence there for "no changes".
    if (!process.stdout.isTTY) process.stdout.write('No plan could be made.\n');
    return 1;
  }
}
