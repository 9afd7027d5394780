import { cpSync, existsSync, mkdirSync, readdirSync, readFileSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { type Helm, runHelm } from '../../adapters/helm/binary.ts';
import { parseMap } from '../../adapters/helm/metadata.ts';
import { inheritedEnv } from '../../adapters/system/process.ts';
import { toYaml } from '../../model/data/yaml.ts';
import { UserError } from '../../model/errors.ts';

/** The helm-diff whose interface this is. helmfile and Ansible choose their flags by it. */
export const DIFF_VERSION = '3.15.11';
const FOLDER = 'helm-plan';

function pluginsNamedDiff(folder: string): string[] {
  const isDiff = (plugin: string) => {
    const file = path.join(plugin, 'plugin.yaml');
    return existsSync(file) && parseMap(readFileSync(file), file).name === 'diff';
  };
  return existsSync(folder)
    ? readdirSync(folder)
        .map((name) => path.join(folder, name))
        .filter(isDiff)
    : [];
}

/** In the format that Helm 3 and 4 both read. */
function manifest(): string {
  // Helm splits the command at spaces. A full path still works where PATH is another, as under Ansible.
  const node = /\s/.test(process.execPath) ? 'node' : process.execPath;
  const description = 'Helm Plan: shows what helm will really do, including failing';
  const platformCommand = [{ command: node, args: ['$HELM_PLUGIN_DIR/cli/index.js', 'diff'] }];
  return toYaml({ name: 'diff', version: DIFF_VERSION, usage: description, description, platformCommand });
}

/** Copies this very program among helm's plugins, so that nothing is downloaded. Returns what to print. */
export async function installPlugin(helm: Helm, replace: boolean): Promise<string> {
  const folders = (await runHelm(helm.path, ['env', 'HELM_PLUGINS'], { env: inheritedEnv() }))
    .trim()
    .split(path.delimiter);
  const target = path.resolve(folders[0] ?? '', FOLDER);
  const others = folders
    .flatMap((folder) => pluginsNamedDiff(path.resolve(folder)))
    .filter((plugin) => plugin !== target);
  if (others.length && !replace)
    throw new UserError(`Another plugin named diff is in ${others[0]}. Pass --replace to remove it.`);

  const program = path.dirname(realpathSync(process.argv[1] ?? ''));
  if (program.startsWith(target))
    throw new UserError('This is the installed plugin. Run the helm-plan that should take its place.');
  rmSync(target, { recursive: true, force: true });
  mkdirSync(target, { recursive: true });
  cpSync(program, path.join(target, 'cli'), { recursive: true });
  for (const other of others) rmSync(other, { recursive: true, force: true });
  writeFileSync(path.join(target, 'plugin.yaml'), `${manifest()}\n`);
  return `Installed the helm plugin diff in ${target}.\n`;
}
