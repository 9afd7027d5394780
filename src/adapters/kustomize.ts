import { posix } from 'node:path';
import { getList, getText, type JsonMap } from '../model/data/json.ts';
import { FileError } from '../model/errors.ts';
import { limits } from '../model/limits.ts';
import type { Tree } from './git/tree.ts';
import { parseMap } from './helm/metadata.ts';
import { scratchPath, withoutScratchPaths } from './system/cleanup.ts';
import { run, scrubbedEnv } from './system/process.ts';

const NAMES = ['kustomization.yaml', 'kustomization.yml', 'Kustomization'];

/** The kustomization of a folder, if it has one. `folder` must be a resolved path. */
export const kustomizationIn = (tree: Tree, folder: string): string | undefined =>
  NAMES.filter((name) => tree.list(folder).has(name)).map((name) => posix.join(folder, name))[0];

export const readKustomization = async (tree: Tree, file: string): Promise<JsonMap> =>
  parseMap(await tree.read(file, limits.valuesBytes), file);

export const isAddress = (entry: string): boolean => /^(\w+:\/\/|git@|github\.com\/)/.test(entry);

const PLUGINS = ['generators', 'transformers', 'validators'];
const LISTS = [
  'resources',
  'bases',
  'components',
  'crds',
  'configurations',
  'patchesStrategicMerge',
  'paths',
  ...PLUGINS,
];

/** The paths in a kustomization, or in the settings of one of its built-in plugins. */
function pathsIn(settings: JsonMap): string[] {
  const generators = [settings, ...getList(settings, 'configMapGenerator'), ...getList(settings, 'secretGenerator')];
  const holders = [
    settings,
    settings.openapi,
    ...['patches', 'patchesJson6902', 'replacements'].flatMap((key) => getList(settings, key)),
  ];
  const entries = [
    ...LISTS.flatMap((key) => getList(settings, key)),
    ...holders.map((holder) => getText(holder, 'path')),
    ...generators.flatMap((generator) => [
      ...getList(generator, 'files').map((entry) => String(entry).replace(/^[^=]*=/, '')),
      ...getList(generator, 'envs'),
      getText(generator, 'env'),
    ]),
  ];
  return entries
    .filter((entry) => typeof entry === 'string')
    .filter((entry) => !entry.includes('\n') && !isAddress(entry));
}

/** All that building a folder reads from the repository. A path that leaves the repository is an error. */
export async function filesOfKustomization(tree: Tree, folder: string, found = new Set<string>()): Promise<string[]> {
  const real = tree.resolve(folder, found);
  const file = tree.typeAt(real) === 'folder' ? kustomizationIn(tree, real) : undefined;
  if (found.has(file ?? real)) return [];
  found.add(file ?? real);
  if (!file) return [...found];
  const kustomization = await readKustomization(tree, file);
  const plugins = PLUGINS.flatMap((key) => getList(kustomization, key)).map((entry) => posix.join(real, String(entry)));
  const settings = await Promise.all(
    plugins
      .filter((entry) => !entry.includes('\n') && tree.isFile(entry))
      .map((entry) => readKustomization(tree, entry)),
  );
  for (const entry of [kustomization, ...settings].flatMap(pathsIn)) {
    await filesOfKustomization(tree, posix.isAbsolute(entry) ? entry : posix.join(real, entry), found);
  }
  return [...found];
}

export interface Kustomize {
  path: string;
  timeoutSeconds: number;
}

/** As Flux builds: without plugins, and with files from outside the folder. `label` is for errors. */
export async function runKustomize(
  { path, timeoutSeconds }: Kustomize,
  folder: string,
  label: string,
): Promise<string> {
  const env = { ...scrubbedEnv(), HOME: scratchPath('home'), GOGC: '400' };
  const args = ['build', '--load-restrictor=LoadRestrictionsNone', '.'];
  const { ok, out, err } = await run(path, args, { cwd: folder, env, timeoutSeconds, maxBytes: limits.manifestBytes });
  if (ok) return out.toString();
  const cause = withoutScratchPaths(err.slice(Math.max(0, err.search(/^Error: /m)))).replace(/^Error: /, '');
  throw new FileError(label, undefined, `kustomize failed:\n${cause.trim()}`);
}
