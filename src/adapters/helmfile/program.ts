import { realpathSync } from 'node:fs';
import path from 'node:path';
import { once } from '../../model/data/collections.ts';
import { FileError } from '../../model/errors.ts';
import { folderWith, scratchFolder, withoutScratchPaths } from '../system/cleanup.ts';
import { run, scrubbedEnv } from '../system/process.ts';
import { withRecorder } from './recorder.ts';
import type { StandInHelm } from './stand-in-helm.ts';

/** One way to start helmfile. */
export interface Program {
  helmfile: string;
  /** The helmfile in the repository, for errors. */
  label: string;
  environment?: string;
  variables: NodeJS.ProcessEnv;
  timeoutSeconds: number;
}

/** helmfile looks for this plugin before it calls `helm secrets`. */
const plugins = once(() => folderWith('plugins', { 'secrets/plugin.yaml': 'name: secrets\nversion: 4.6.0\n' }));

/** helmfile's own cause, without the rendered files, command lines and repeats that it prints around it. */
function causeIn(log: string): string {
  return withoutScratchPaths(log)
    .replace(/^(PATH|ARGS|ERROR|EXIT STATUS|COMBINED OUTPUT|STDOUT):?\n(?: {2}.*\n?)*/gm, '')
    .replace(/\n(Offending YAML:|\s*---).*/s, '')
    .replace(/^ *\d+: .*\n?/gm, '')
    .replace(/\.?\/?\.helm-plan-\d+\.yaml/g, 'helmfile')
    .replace(/\n\s*\n/g, '\n')
    .trim();
}

/** Runs helmfile with a scrubbed environment, and with `helm` as its helm. */
export async function runHelmfile(program: Program, cwd: string, args: string[], helm: string | StandInHelm) {
  const home = realpathSync(scratchFolder('home'));
  const env = {
    ...scrubbedEnv(),
    ...program.variables,
    HOME: home,
    TMPDIR: home,
    HELM_PLUGINS: typeof helm === 'string' ? home : plugins(),
    HELMFILE_UPGRADE_NOTICE_DISABLED: '1',
    GOGC: '400',
  };
  const start = (binary: string) => {
    const flags = [
      `--environment=${program.environment ?? 'default'}`,
      `--helm-binary=${binary}`,
      '--no-color',
      '--log-level=error',
    ];
    // For an environment's secrets, helmfile ignores the flag and takes the helm on PATH.
    const PATH = [path.dirname(binary), process.env.PATH, path.dirname(process.execPath)].join(path.delimiter);
    return run(program.helmfile, [...flags, ...args], {
      cwd,
      env: { ...env, PATH },
      timeoutSeconds: program.timeoutSeconds,
    });
  };
  const { ok, out, err } = await (typeof helm === 'string'
    ? start(helm)
    : withRecorder((call) => helm.answer(call, home), start));
  if (!ok) throw new FileError(program.label, undefined, `helmfile failed:\n${causeIn(err)}`);
  return out.toString();
}
