import path, { posix } from 'node:path';
import type { Engine } from '../../adapters/engine.ts';
import type { Helm } from '../../adapters/helm/binary.ts';
import type { Copies } from '../../adapters/helmfile/copies.ts';
import { type Program, runHelmfile } from '../../adapters/helmfile/program.ts';
import { type Secrecy, StandInHelm } from '../../adapters/helmfile/stand-in-helm.ts';
import { folderWith } from '../../adapters/system/cleanup.ts';
import { once } from '../../model/data/collections.ts';
import { get, getList, getMap, getText, isMap, type JsonMap, without } from '../../model/data/json.ts';
import { parseYaml } from '../../model/data/yaml.ts';
import { attempt, FileError, UserError } from '../../model/errors.ts';
import type { Repository } from '../../model/release.ts';
import { MARK } from '../../model/values.ts';
import type { Entry } from '../helmfile.ts';

/** One helmfile in one environment, on one side of the change. */
export interface Job {
  entry: Entry;
  copies: Copies;
  program: Program;
  engine: Engine;
  helm: Helm;
  kustomize(): Promise<string>;
}

/** One file as `helmfile build` prints it: with its templates, bases and environment applied. */
export interface State {
  /** From the repository's root, unless helmfile downloaded it. */
  file: string;
  body: JsonMap;
}

export interface Built {
  states: State[];
  standIn: StandInHelm;
  /** The copy that it ran in. */
  folder: string;
}

/** One release of a state. */
export interface Spec {
  key: string;
  state: State;
  body: JsonMap;
}

/** With this in place of every chart, helmfile downloads and renders nothing. */
const emptyChart = once(() =>
  folderWith('empty', {
    'Chart.yaml': 'apiVersion: v2\nname: empty\nversion: 1.0.0\n',
    'templates/empty.yaml': 'apiVersion: v1\nkind: ConfigMap\nmetadata: {name: empty}\n',
  }),
);

function parseStates(output: string, folder: string): State[] {
  return output.split(/^---\n(?=# {2}Source: )/m).flatMap((text) => {
    const source = /^# {2}Source: (.+)/.exec(text)?.[1] ?? '';
    return parseYaml(text, 'the output of helmfile')
      .filter(isMap)
      .map((body) => {
        // For a file in a folder of helmfiles, the comment has the working directory twice.
        const own = getText(body, 'filepath') ?? '';
        const absolute = path.resolve(folder, path.isAbsolute(own) ? own : source);
        return { file: absolute.startsWith(folder) ? path.relative(folder, absolute) : absolute, body };
      });
  });
}

export async function buildStates(
  job: Job,
  secrecy: Secrecy,
  flags: string[] = [],
  selectors = job.entry.selectors,
): Promise<Built> {
  const { entry, copies, program } = job;
  const real = copies.tree.resolve(entry.path);
  if (!copies.tree.typeAt(real)) throw new FileError(entry.path, undefined, 'there is no such helmfile.');
  const folder = await copies.shared(secrecy);
  const args = [
    `--file=${real || '.'}`,
    `--chart=${emptyChart()}`,
    '--allow-no-matching-release',
    ...selectors.map((selector) => `--selector=${selector}`),
    'build',
    ...flags,
  ];
  const repositories: Repository[] = [];
  for (;;) {
    const standIn = new StandInHelm(job.engine, job.helm, secrecy, repositories);
    const output = await attempt(runHelmfile(program, folder, args, standIn));
    if (!(output instanceof UserError)) return { states: parseStates(output, folder), standIn, folder };
    // An ad-hoc dependency needs its repository to exist, which `build` does not see to.
    const name = /no helm list entry found for repository "([^"]+)"/.exec(output.message)?.[1];
    if (!name || repositories.some((known) => known.name === name)) throw output;
    repositories.push({ name, url: 'https://unused.invalid' });
  }
}

/** helmfile passes over a file that lacks the environment, so a mistyped one would have no releases. */
export async function checkEnvironment(job: Job, { states, standIn, folder }: Built): Promise<void> {
  const { path: file, environment } = job.entry;
  if (states.length || !environment) return;
  const args = [`--file=${job.copies.tree.resolve(file) || '.'}`, 'print-env'];
  const output = await attempt(runHelmfile(job.program, folder, args, standIn));
  if (output instanceof UserError || !output.trim())
    throw new FileError(file, undefined, `does not define the environment "${environment}".`);
}

export function specsOf(states: State[]): Spec[] {
  return states.flatMap((state) => {
    const isEnabled = (body: JsonMap) => {
      const condition = getText(body, 'condition');
      return !condition || get(getMap(state.body, 'renderedvalues'), ...condition.split('.')) === true;
    };
    // A downloaded file lies in another scratch folder in each run.
    const origin = path.isAbsolute(state.file) ? path.basename(state.file) : state.file;
    return getList(state.body, 'releases')
      .filter(isMap)
      .filter(isEnabled)
      .map((body) => ({
        state,
        body: without(body, ['chartPath']),
        key: JSON.stringify([origin, body.kubeContext, body.namespace, body.name]),
      }));
  });
}

/** Those of every file, because `helm repo add` in one serves the next. */
export function repositoriesIn(states: State[], own: State): JsonMap[] {
  const all = [...states, own].flatMap(({ body }) => getList(body, 'repositories')).filter(isMap);
  return [...new Map(all.map((repository) => [repository.name, repository])).values()];
}

export function addressesOf(repositories: JsonMap[]): Repository[] {
  return repositories.map(({ name, url, oci, plainHttp }) => ({
    name: String(name),
    url: oci === true ? `oci://${url}` : String(url),
    flags: plainHttp === true ? ['--plain-http'] : [],
  }));
}

/** A path as a state spells it, from the repository's root. Undefined if it leads elsewhere. */
export function inRepository(given: string, state: State, folder: string): string | undefined {
  const absolute = path.resolve(folder, posix.dirname(state.file), given);
  const isInside = !given.includes('://') && !given.includes(MARK) && `${absolute}/`.startsWith(`${folder}/`);
  return isInside ? path.relative(folder, absolute) || '.' : undefined;
}
