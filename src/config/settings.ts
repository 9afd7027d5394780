import path from 'node:path';
import { attempt, FileError, UserError } from '../errors.ts';
import { limits } from '../limits.ts';
import { Tree } from '../repo/tree.ts';
import type { Workspace } from '../repo/workspace.ts';
import { decodeText } from '../text.ts';
import { DEFAULT_CONFIG } from './inputs.ts';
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

/** `isChange`: the base side is a branch that the change's author does not control. */
export async function readSettings(
  { head, base }: Pick<Workspace, 'head' | 'base'>,
  { config, releases, failOn }: { config: string; releases?: string; failOn: string[] },
  isChange: boolean,
): Promise<Settings> {
  const inline = releases === undefined ? undefined : { name: 'The input releases', text: releases };
  // A file outside the repository was put there by the workflow, and is the same for both sides.
  const inRepository = path.relative(head.root, path.resolve(head.root, config));
  const outside = inRepository.startsWith('..') ? new Tree(head.root, { confined: false }) : undefined;
  const read = async (side: Tree, tree = outside ?? side) => {
    if (!tree.isFile(inRepository)) return undefined;
    const content = await tree.read(inRepository, limits.valuesBytes);
    return { name: config, content, text: decodeText(content) };
  };
  const [now, old] = await Promise.all([read(head), read(base)]);
  if (!now && config !== DEFAULT_CONFIG) throw new FileError(config, undefined, 'there is no such config file.');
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
