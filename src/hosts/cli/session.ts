import path from 'node:path';
import { Clusters } from '../../adapters/cluster/cluster.ts';
import { Kubeconfig } from '../../adapters/cluster/kubeconfig.ts';
import { Committed } from '../../adapters/git/committed.ts';
import { Git } from '../../adapters/git/git.ts';
import { findHelm, isSupported } from '../../adapters/helm/binary.ts';
import { sendDebugTo } from '../../adapters/system/debug.ts';
import { once } from '../../model/data/collections.ts';
import { attempt, describeError, UserError } from '../../model/errors.ts';
import { type Flags, flagTable } from '../../model/helm-args.ts';
import { limits } from '../../model/limits.ts';
import { visible } from '../../model/prose.ts';
import type { Services } from '../../pipeline.ts';
import { Secrets } from '../../report/secrets.ts';
import { splitList, wholeNumber } from '../options.ts';

export const commonFlags = flagTable(
  'help:h detailed-exitcode color no-color reveal debug full',
  'kubeconfig kube-context namespace:n output:o context:C mask render-timeout',
);

/** Most CI systems set the first. Jenkins, Azure Pipelines, TeamCity, CodeBuild and Bamboo may not. */
const CI_VARIABLES = [
  'CI',
  'GITHUB_ACTIONS',
  'JENKINS_URL',
  'TF_BUILD',
  'TEAMCITY_VERSION',
  'CODEBUILD_BUILD_ID',
  'bamboo_planKey',
];

/** Progress is for runs that take long enough to wonder about. */
const QUIET_MILLISECONDS = 2000;

function progressReporter(): Services['onProgress'] {
  let last = performance.now();
  let shown = false;
  return (done, total) => {
    const { stderr } = process;
    if (done === total && shown && stderr.isTTY) stderr.write('\r\x1b[K');
    if (done === total || performance.now() - last < (shown && stderr.isTTY ? 100 : QUIET_MILLISECONDS)) return;
    last = performance.now();
    shown = true;
    stderr.write(stderr.isTTY ? `\rPlanned ${done} of ${total} releases` : `Planned ${done} of ${total} releases\n`);
  };
}

function kubeconfigFrom(flag: string | undefined, isOptional: boolean): Kubeconfig | undefined {
  if (flag === 'none') return undefined;
  const kubeconfig = Kubeconfig.forHelm(flag ? Kubeconfig.fromInput(flag) : Kubeconfig.fromEnvironment());
  if (kubeconfig || isOptional) return kubeconfig;
  throw new UserError(
    'There is no kubeconfig. Set KUBECONFIG, or pass --kubeconfig none to compare with the base branch.',
  );
}

/** Sets up what a command hides, and its debug output. */
export function secretsFor(flags: Flags): Secrets {
  const secrets = new Secrets(revealsPrivateText(flags));
  const print = (line: string) => process.stderr.write(`debug: ${visible(secrets.hide(line))}\n`);
  sendDebugTo(flags.has('debug') ? print : undefined);
  return secrets;
}

export const errorText = (error: unknown, secrets = new Secrets()): string =>
  secrets.hide(describeError(error)).split('\n').map(visible).join('\n');

/** What the flags that all commands share give to the engine. */
export function servicesFor(flags: Flags, secrets: Secrets, isLocal = false): Services {
  const { last, all } = flags;
  const timeoutSeconds = wholeNumber('--render-timeout', last('render-timeout'), 1) ?? limits.timeoutSeconds;
  const onSecret = (value: string) => secrets.add(value, 'always');
  for (const value of all('mask')) onSecret(value);
  const kubeconfig = kubeconfigFrom(last('kubeconfig'), isLocal);
  const helm = once(async () => {
    const found = await findHelm(timeoutSeconds, process.env.HELM_BIN || undefined);
    if (found && isSupported(found.version)) return found;
    throw new UserError(`helm-plan needs Helm 3.17 or newer on PATH${found ? `, and found ${found.version}` : ''}.`);
  });
  const context = last('kube-context') ?? (process.env.HELM_KUBECONTEXT || undefined);
  return {
    helm,
    secrets,
    mayDecrypt: true,
    timeoutSeconds,
    onProgress: progressReporter(),
    offline: kubeconfig ? undefined : { reason: '`--kubeconfig` is `none`', isChosen: true },
    clusters:
      kubeconfig && new Clusters(kubeconfig, context, { timeoutSeconds, onSecret, namespace: namespaceOf(flags) }),
    contextLines: last('context') === '-1' ? Infinity : wholeNumber('--context', last('context')),
  };
}

export const namespaceOf = ({ last }: Flags): string | undefined =>
  last('namespace') ?? (process.env.HELM_NAMESPACE || undefined);

export function clusterOf({ clusters }: Services) {
  if (!clusters) throw new UserError('This command needs a cluster, and there is no kubeconfig.');
  return clusters.open(undefined);
}

export async function openRepository({ timeoutSeconds }: Services): Promise<Git> {
  const root = await new Git(process.cwd()).optional('rev-parse', '--show-toplevel');
  if (!root)
    throw new UserError('This is not a git repository. To plan one chart, use: helm-plan upgrade RELEASE CHART');
  return new Git(root, { timeoutSeconds });
}

/** What git tracks in the repositories that these folders lie in, if any. */
export async function committedAround(folders: string[]): Promise<Committed> {
  const rootOf = (folder: string) => attempt(new Git(path.resolve(folder)).optional('rev-parse', '--show-toplevel'));
  const roots = (await Promise.all(folders.map(rootOf))).filter((root) => typeof root === 'string');
  return Committed.read([...new Set(roots)].map((root) => new Git(root)));
}

export const publicValuesOf = ({ all }: Flags): string[] => splitList(all('public-values').join());

/** By default only a person at a terminal sees private text: a pipe, a file or a CI log may be read by anyone. */
function revealsPrivateText({ last, has }: Flags): boolean {
  if (last('reveal') !== undefined) return has('reveal');
  return process.stdout.isTTY === true && !CI_VARIABLES.some((name) => process.env[name]);
}

export const usesColor = ({ has }: Flags): boolean =>
  has('color') || (!has('no-color') && process.stdout.isTTY === true && process.stdout.hasColors());
