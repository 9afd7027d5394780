import path from 'node:path';
import { Tree } from '../../adapters/git/tree.ts';
import type { Workspace } from '../../adapters/git/workspace.ts';
import { decodeText } from '../../model/bytes.ts';
import { attempt, FileError, UserError } from '../../model/errors.ts';
import { limits } from '../../model/limits.ts';
import { type LoadedConfig, loadConfig } from './load.ts';
import { listed } from './schema.ts';
import { Trust } from './trust.ts';

/** The config of both sides, and which of it counts. */
export interface Settings {
  head: LoadedConfig;
  base: LoadedConfig | undefined;
  trust: Trust;
  /** The files that list the releases, unless an input does. */
  files: { head?: Buffer; base?: Buffer };
}

export const DEFAULT_CONFIG = '.github/helm-plan.yaml';
const DEFAULT_NAMES = [DEFAULT_CONFIG, DEFAULT_CONFIG.replace(/\.yaml$/, '.yml')];

async function readConfig(side: Tree, given: string) {
  // A file outside the repository was put there by the workflow, and is the same for both sides.
  const inRepository = path.relative(side.root, path.resolve(side.root, given));
  const tree = inRepository.startsWith('..') ? new Tree(side.root, { confined: false }) : side;
  const [file, other] = (given === DEFAULT_CONFIG ? DEFAULT_NAMES : [inRepository]).filter((name) => tree.isFile(name));
  if (file === undefined) return undefined;
  const content = await tree.read(file, limits.valuesBytes);
  return { name: given === DEFAULT_CONFIG ? file : given, content, text: decodeText(content), other };
}

/** A policy must not be passed over because the workflow plans a subfolder. */
async function refuseConfigAbove({ git }: Workspace): Promise<void> {
  if (git.top === git.root) return;
  for (const name of DEFAULT_NAMES) {
    if (!(await git.object(`HEAD:${name}`))) continue;
    throw new UserError(
      `The checkout has ${name} at its root, and \`working-directory\` names a subfolder that has none. Leave that input out, or move the config there.`,
    );
  }
}

/** `isChange`: the base side is a branch that the change's author does not control. */
export async function readSettings(
  workspace: Workspace,
  { config, releases, failOn }: { config: string; releases?: string; failOn: string[] },
  isChange: boolean,
): Promise<Settings> {
  const inline = releases === undefined ? undefined : { name: 'The input releases', text: releases };
  const read = (side: Tree) => readConfig(side, config);
  const [now, old] = await Promise.all([read(workspace.head), read(workspace.base)]);
  if (!now && config !== DEFAULT_CONFIG) throw new FileError(config, undefined, 'there is no such config file.');
  if (now?.other) throw new FileError(now.other, undefined, `exists beside ${now.name}. Keep one of them.`);
  if (!now && !old) await refuseConfigAbove(workspace);
  const own = await loadConfig(now, inline);
  const earlier = old?.text === now?.text ? own : await attempt(loadConfig(old, inline));
  // A broken config on the base branch has to be fixable, and must not hand the gate to the change that fixes it.
  const strict = {
    expanded: [],
    rules: own.rules,
    'fail-on': listed(own['fail-on']).filter((name) => name !== 'never'),
  };
  const fallback = earlier instanceof UserError ? strict : earlier;
  return {
    head: own,
    base: earlier instanceof UserError ? undefined : earlier,
    trust: new Trust(own, isChange && old ? fallback : undefined, failOn),
    files: inline ? {} : { head: now?.content, base: old?.content },
  };
}
