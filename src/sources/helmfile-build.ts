import path, { posix } from 'node:path';
import type { Tree } from '../adapters/git/tree.ts';
import { scratchFolder, withoutScratchPaths } from '../adapters/system/cleanup.ts';
import { inheritedEnv, run, scrubbedEnv } from '../adapters/system/process.ts';
import { get, getList, getMap, getText, isMap, type Json, type JsonMap, type Maybe } from '../model/data/json.ts';
import { parseYaml } from '../model/data/yaml.ts';
import { FileError, messageOf } from '../model/errors.ts';
import { parseHelmArgs } from '../model/helm-args.ts';
import { matchesName } from '../model/match.ts';
import { newRelease, type Release } from '../model/release.ts';

export interface Helmfile {
  path: string;
  environment?: string;
  /** The context of the config's environment of that name. It wins over helmfile's own. */
  context?: string;
  passEnv: string[];
}

export interface HelmfileTools {
  helm: string;
  helmfile: string;
  timeoutSeconds: number;
}

export const rootHelmfile = (tree: Tree): string | undefined =>
  ['helmfile.yaml', 'helmfile.yaml.gotmpl', 'helmfile.d'].find((name) => tree.list('').has(name));

export const passedVariables = (patterns: string[]): NodeJS.ProcessEnv =>
  Object.fromEntries(
    Object.entries(inheritedEnv()).filter(([name]) => patterns.some((pattern) => matchesName(pattern, name))),
  );

/** Runs `helmfile build` in a copy of the tree. Without `embed`, the output names values files instead of holding them. */
export async function buildHelmfile(tree: Tree, file: Helmfile, tools: HelmfileTools, embed: boolean): Promise<string> {
  const real = tree.resolve(file.path);
  if (!tree.typeAt(real)) throw new FileError(file.path, undefined, 'there is no such helmfile.');
  const env = {
    ...scrubbedEnv(),
    HOME: scratchFolder('home'),
    ...passedVariables(file.passEnv),
    HELMFILE_UPGRADE_NOTICE_DISABLED: '1',
  };
  const args = [
    `--file=${real || '.'}`,
    `--environment=${file.environment ?? 'default'}`,
    `--helm-binary=${tools.helm}`,
    '--allow-no-matching-release',
  ];
  const options = { cwd: await tree.checkOut(), env, timeoutSeconds: tools.timeoutSeconds };
  const { ok, out, err } = await run(tools.helmfile, [...args, 'build', ...(embed ? ['--embed-values'] : [])], options);
  // What follows "---" is the rendered file, values and all.
  if (!ok)
    throw new FileError(
      file.path,
      undefined,
      `helmfile failed:\n${withoutScratchPaths(err)
        .split(/\n\s*(?:---|\d+: )/)[0]
        ?.trim()}`,
    );
  return out.toString();
}

/** These make helmfile build a chart of its own, which cannot be reproduced. */
const unsupported = ['dependencies', 'jsonPatches', 'strategicMergePatches', 'transformers', 'forceNamespace'];

const switches = {
  takeOwnership: '--take-ownership',
  force: '--force',
  forceConflicts: '--force-conflicts',
  skipCRDs: '--skip-crds',
  skipSchemaValidation: '--skip-schema-validation',
  enableDNS: '--enable-dns',
  devel: '--devel',
  plainHttp: '--plain-http',
  insecureSkipTLSVerify: '--insecure-skip-tls-verify',
};

function flagsOf(
  entry: Json,
  state: JsonMap,
  repository: Json | undefined,
  inRepo: (file: string) => string,
): string[] {
  const setting = (key: string) => get(entry, key) ?? get(repository, key) ?? get(state, 'helmDefaults', key);
  const escaped = (text: unknown) => String(text ?? '').replace(/[{},]/g, '\\$&');
  const sets = (key: string, flag: string) =>
    getList(entry, key).map((item) => {
      const name = escaped(get(item, 'name'));
      const file = getText(item, 'file');
      const values = getList(item, 'values');
      if (file) return `--set-file=${name}=${inRepo(file)}`;
      return `${flag}=${name}=${values.length ? `{${values.map(escaped).join(',')}}` : escaped(get(item, 'value'))}`;
    });
  const postRenderer = setting('postRenderer');
  return [
    ...[...getList(state, 'helmDefaults', 'args'), ...getList(state, 'helmDefaults', 'syncArgs')].map(String),
    ...Object.entries(switches).flatMap(([key, flag]) => (setting(key) === true ? flag : [])),
    setting('reuseValues') === true ? '--reuse-values' : '--reset-values',
    ...(setting('createNamespace') === false ? [] : ['--create-namespace']),
    ...(setting('serverSide') === undefined ? [] : [`--server-side=${setting('serverSide')}`]),
    ...(typeof postRenderer === 'string'
      ? [`--post-renderer=${postRenderer.startsWith('.') ? `./${inRepo(postRenderer)}` : postRenderer}`]
      : []),
    ...[setting('postRendererArgs') ?? []].flat().map((arg) => `--post-renderer-args=${arg}`),
    ...sets('set', '--set'),
    ...sets('setString', '--set-string'),
  ];
}

function whereIs(chart: string, repository: Maybe, inRepo: (file: string) => string): Pick<Release, 'chart' | 'repo'> {
  const url = getText(repository, 'url')?.replace(/\/$/, '');
  if (!url) return { chart: chart.includes('://') ? chart : inRepo(chart) };
  const name = chart.slice(`${getText(repository, 'name')}/`.length);
  return get(repository, 'oci') === true ? { chart: `oci://${url}/${name}` } : { chart: name, repo: url };
}

function toRelease(entry: Json, state: JsonMap, source: string, file: Helmfile): Release {
  const name = getText(entry, 'name') ?? '';
  const chart = getText(entry, 'chart') ?? '';
  const refuse = (reason: string) =>
    new FileError(source, undefined, `the release "${name}" cannot be planned: ${reason}`);
  const feature = unsupported.find((key) => get(entry, key) !== undefined);
  if (feature) throw refuse(`${feature} is not supported.`);

  const inRepo = (relative: string) =>
    posix.isAbsolute(relative) ? withoutScratchPaths(relative) : posix.join(posix.dirname(source), relative);
  const repository = getList(state, 'repositories').find((item) => chart.startsWith(`${getText(item, 'name')}/`));
  let args: Release['args'];
  try {
    args = parseHelmArgs(flagsOf(entry, state, repository, inRepo));
  } catch (error) {
    throw refuse(messageOf(error));
  }
  return newRelease({
    name,
    namespace: getText(entry, 'namespace'),
    environment: file.environment,
    context: file.context ?? getText(entry, 'kubeContext'),
    ...whereIs(chart, repository, inRepo),
    version: get(entry, 'version')?.toString(),
    values: [...getList(entry, 'values'), ...getList(entry, 'secrets')].filter(isMap),
    variables: Object.values(passedVariables(file.passEnv)).flatMap((value) => value?.trim() || []),
    args,
    uninstall: get(entry, 'installed') === false,
  });
}

/** The releases that `helmfile apply` would work on. */
export async function helmfileReleases(tree: Tree, file: Helmfile, tools: HelmfileTools): Promise<Release[]> {
  const output = await buildHelmfile(tree, file, tools, true);
  const copy = await tree.checkOut();
  return output.split(/^---\n(?=# {2}Source: )/m).flatMap((text) => {
    const absolute = /^# {2}Source: (.+)/.exec(text)?.[1] ?? '';
    const source = path.relative(copy, path.resolve(copy, absolute)).replaceAll(path.sep, '/');
    return parseYaml(text, source)
      .filter(isMap)
      .flatMap((state) => {
        const isEnabled = (entry: Json) => {
          const condition = getText(entry, 'condition');
          return !condition || get(getMap(state, 'renderedvalues'), ...condition.split('.')) === true;
        };
        return getList(state, 'releases')
          .filter(isEnabled)
          .map((entry) => toRelease(entry, state, source, file));
      });
  });
}
