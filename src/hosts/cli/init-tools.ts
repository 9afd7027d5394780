import { posix } from 'node:path';
import type { Git } from '../../adapters/git/git.ts';
import type { Tree } from '../../adapters/git/tree.ts';
import { decodeText } from '../../model/bytes.ts';
import { getMap, getText, type Json } from '../../model/data/json.ts';
import { parseYaml } from '../../model/data/yaml.ts';
import { attempt, UserError } from '../../model/errors.ts';
import { limits } from '../../model/limits.ts';

/* Finds the helmfiles and Flux clusters of a repository. */

async function textsOf(git: Git, tree: Tree): Promise<Map<string, string>> {
  const texts = new Map<string, string>();
  for (const file of await git.files('*.yaml', '*.yml', '*.gotmpl')) {
    const content = await attempt(tree.read(file, limits.valuesBytes));
    if (!(content instanceof UserError)) texts.set(file, decodeText(content).replaceAll('\r\n', '\n'));
  }
  return texts;
}

/** The names under `environments:`. A helmfile may be a template, so it is read as text. */
function environmentsIn(text: string): string[] {
  const block = /^environments:\n((?:[ #].*\n|\n)*)/m.exec(text)?.[1] ?? '';
  const indent = /^ +(?=\w)/m.exec(block)?.[0] ?? '';
  return [...block.matchAll(new RegExp(`^${indent}([\\w-]+):`, 'gm'))]
    .map(([, name = '']) => name)
    .filter((name) => name !== 'default');
}

function helmfilesIn(texts: Map<string, string>) {
  const byName = (file: string) => /^(.*\/)?(helmfile\.d(?=\/)|helmfile\.ya?ml(\.gotmpl)?$)/.exec(file)?.[0];
  const byContent = (file: string) => {
    const text = texts.get(file) ?? '';
    return !file.startsWith('.github/') && /^releases:\n/m.test(text) && /^[ -]+chart: /m.test(text) ? file : undefined;
  };
  const rootOf = [...texts.keys()].some(byName) ? byName : byContent;
  const roots = [...new Set([...texts.keys()].flatMap((file) => rootOf(file) ?? []))];
  const textOf = (root: string) => [...texts].flatMap(([file, text]) => (rootOf(file) === root ? text : [])).join('\n');
  // One with `helmfiles:` is taken to include those below it.
  const parents = roots.filter((root) => /^helmfiles:/m.test(textOf(root)));
  const isIncluded = (root: string) =>
    parents.some(
      (parent) =>
        posix.dirname(parent) !== posix.dirname(root) && !posix.relative(posix.dirname(parent), root).startsWith('..'),
    );
  return roots
    .filter((root) => !isIncluded(root))
    .map((path) => {
      const environment = [...new Set(environmentsIn(textOf(path)))];
      return { path, ...(environment.length > 0 && { environment }) };
    });
}

function documentsIn(text: string): Json[] {
  try {
    return parseYaml(text, '');
  } catch {
    return [];
  }
}

/** The folders that `flux bootstrap` or a FluxInstance syncs, or else those with Kustomizations that no other leads to. */
function clustersIn(texts: Map<string, string>): string[] {
  const clean = (path: string | undefined) => posix.normalize(path ?? '.').replace(/^\/|(?<=.)\/$/g, '');
  const synced = new Set<string>();
  const applied = new Set<string>();
  const holders = new Set<string>();
  for (const [file, text] of texts) {
    if (!/kustomize\.toolkit\.fluxcd\.io|FluxInstance|flux-instance/.test(text)) continue;
    for (const document of documentsIn(text)) {
      const spec = getMap(document, 'spec');
      const instance = getText(spec, 'sync', 'path') ?? getText(spec, 'values', 'instance', 'sync', 'path');
      if (instance) synced.add(clean(instance));
      if (!getText(document, 'apiVersion')?.startsWith('kustomize.toolkit.fluxcd.io/')) continue;
      (getText(document, 'metadata', 'name') === 'flux-system' ? synced : applied).add(clean(getText(spec, 'path')));
      holders.add(posix.dirname(file));
    }
  }
  if (synced.size) return [...synced];
  return [...holders].filter((folder) => ![...applied].some((other) => `${folder}/`.startsWith(`${other}/`)));
}

export async function findTools(git: Git, tree: Tree) {
  const texts = await textsOf(git, tree);
  const clusters = clustersIn(texts);
  const flux = clusters.map((path) => ({ path, ...(clusters.length > 1 && { environment: posix.basename(path) }) }));
  return { helmfiles: helmfilesIn(texts), flux };
}
