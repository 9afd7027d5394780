import path from 'node:path';
import * as core from '@actions/core';
import { Clusters } from '../../adapters/cluster/cluster.ts';
import { Kubeconfig } from '../../adapters/cluster/kubeconfig.ts';
import { findHelm } from '../../adapters/helm/binary.ts';
import { provideHelm, provideProgram } from '../../adapters/helm/install.ts';
import { sendDebugTo } from '../../adapters/system/debug.ts';
import { judge } from '../../gate/gate.ts';
import { cached, once } from '../../model/data/collections.ts';
import { describeError, FileError, UserError } from '../../model/errors.ts';
import { visible } from '../../model/prose.ts';
import type { Report } from '../../model/report.ts';
import { joinReports, planRepository, type Services } from '../../pipeline.ts';
import { Secrets } from '../../report/secrets.ts';
import { environmentsIn } from '../../sources/config/load.ts';
import { readSettings, type Settings } from '../../sources/config/settings.ts';
import type { PlanRequest } from '../../sources/source.ts';
import { splitList } from '../options.ts';
import { readReports } from './files.ts';
import { type Inputs, readInputs } from './inputs.ts';
import { inert } from './log.ts';
import { Publisher } from './publish.ts';
import type { Start } from './start.ts';

function chooseCluster(
  inputs: Inputs,
  { event }: Start,
  settings: Settings,
  onSecret: (value: string) => void,
): Pick<Services, 'clusters' | 'offline'> {
  const none = (reason: string, isChosen = false) => ({ clusters: undefined, offline: { reason, isChosen } });
  const from = event.pull?.from;
  if (from === 'fork') return none("a fork's code is never rendered with cluster credentials");
  if (inputs.kubeconfig === 'none') return none('`kubeconfig` is `none`', true);
  const kubeconfig =
    inputs.kubeconfig === 'auto'
      ? Kubeconfig.fromEnvironment()
      : inputs.kubeconfig && Kubeconfig.fromInput(inputs.kubeconfig);
  if (kubeconfig)
    return {
      clusters: new Clusters(kubeconfig, inputs.kubeContext, { timeoutSeconds: inputs.timeoutSeconds, onSecret }),
    };
  if (from === 'dependabot') return none("Dependabot's runs get none of the repository's secrets");
  if (kubeconfig === '') {
    throw new UserError(
      'The input kubeconfig is empty, which usually means a missing secret. To plan without a cluster, set it to none.',
    );
  }
  const contexts = [settings.head, settings.base].flatMap((config) =>
    Object.values(config?.environments ?? {}).map((entry) => entry?.['kube-context']),
  );
  const context = [inputs.kubeContext, ...contexts].find(Boolean);
  if (context)
    throw new UserError(
      `The context "${context}" is configured, and there is no kubeconfig. Set the input kubeconfig.`,
    );
  return none('the runner has no kubeconfig');
}

async function planOrMerge(
  inputs: Inputs,
  start: Start,
  secrets: Secrets,
  hide: (value: string) => void,
  onWait: () => void,
): Promise<Report> {
  const { isChange, commit } = start.event;
  // Not sooner: beside git's fetch it would take the core on which our code loads. `helm` below gets the error.
  const helmOnPath = inputs.mergeReports ? undefined : findHelm(inputs.timeoutSeconds);
  helmOnPath?.catch(() => {});
  const workspace = await start.workspace;
  const settings = await readSettings(workspace, inputs, isChange);
  if (inputs.mergeReports) {
    const expected = inputs.environments.length ? inputs.environments : environmentsIn(settings.head);
    const merged = joinReports(await readReports(splitList(inputs.mergeReports, /\n|,(?![^{]*\})/)), commit, expected, {
      secrets,
    });
    return judge(merged, settings.trust.policy, isChange);
  }
  const helm = once(async () => {
    const found = await provideHelm(inputs.helmVersion, await helmOnPath, inputs.helmMirror);
    core.info(`Using Helm ${found.version} at ${found.path}`);
    return found;
  });
  const programs = new Map<string, Promise<string>>();
  const program: PlanRequest['program'] = (name) =>
    cached(programs, name, () => provideProgram(name, inputs.mirrors[name]));
  const services = {
    ...inputs,
    helm,
    onWait,
    secrets,
    mayDecrypt: start.event.pull?.from !== 'fork',
    ...chooseCluster(inputs, start, settings, hide),
  };
  return planRepository({ ...inputs, workspace, settings, isChange, program }, services);
}

export async function main(start: Start | Error): Promise<void> {
  const secrets = new Secrets();
  const hide = (value: string) => {
    secrets.add(value, 'always');
    // The runner masks each line by itself, and the frame of a key would mask too much.
    for (const line of splitList(value, /\n/)) if (!line.startsWith('-----')) core.setSecret(line);
  };
  let publisher: Publisher | undefined;
  try {
    if (start instanceof Error) throw start;
    const inputs = readInputs(core.getInput);
    for (const value of [...inputs.mask, inputs.token]) hide(value);
    sendDebugTo(core.isDebug() ? (line) => core.debug(inert(visible(secrets.hide(line)))) : undefined);
    publisher = new Publisher(inputs, start.event);
    const { connect } = publisher;
    const report = await planOrMerge(inputs, start, secrets, hide, () => void connect().catch(() => {}));
    const { git, changed } = await start.workspace;
    await publisher.publish(report, { changed, folder: path.relative(git.top, git.root).replaceAll(path.sep, '/') });
  } catch (error) {
    const reason = secrets.hide(describeError(error));
    core.error(
      inert(reason),
      error instanceof FileError && !error.file.includes(' ') ? { file: inert(error.file), startLine: error.line } : {},
    );
    core.setOutput('gate', 'fail');
    process.exitCode = 1;
    await publisher?.retract(
      error instanceof UserError ? reason : 'Helm Plan failed. The log of the job has the details.',
    );
  }
}
