import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import type { Git } from '../../adapters/git/git.ts';
import type { Tree } from '../../adapters/git/tree.ts';
import { openWorkspace } from '../../adapters/git/workspace.ts';
import { parseValues } from '../../adapters/helm/chart.ts';
import { unseal } from '../../adapters/helm/encrypted.ts';
import { readHistory, readInventory } from '../../adapters/helm/storage.ts';
import { equal, type Json, type JsonMap } from '../../model/data/json.ts';
import { at, forEachLeaf, keysBeforeList } from '../../model/data/path.ts';
import { attempt, UserError } from '../../model/errors.ts';
import { type Flags, flagTable } from '../../model/helm-args.ts';
import { limits } from '../../model/limits.ts';
import { count } from '../../model/prose.ts';
import { mergeValues } from '../../model/values.ts';
import type { Services } from '../../pipeline.ts';
import { applicationCharts } from '../../sources/cluster.ts';
import { DEFAULT_CONFIG } from '../../sources/config/settings.ts';
import { clusterOf, namespaceOf, openRepository } from './session.ts';

export const initFlags = flagTable('force', 'config');

/** Every YAML file that could be a values file. */
async function candidateFiles(git: Git, tree: Tree): Promise<Map<string, JsonMap>> {
  const listed = await git.files('*.yaml', '*.yml');
  const files = new Map<string, JsonMap>();
  for (const file of listed.filter((name) => !/(^|\/)(\.github|templates|crds)\/|(^|\/)Chart\.yaml$/.test(name))) {
    if (path.basename(file) === 'values.yaml' && tree.isFile(path.posix.join(file, '../Chart.yaml'))) continue;
    const values = await attempt(tree.read(file, limits.valuesBytes).then((content) => parseValues(content, file)));
    if (!(values instanceof UserError) && !('apiVersion' in values && 'kind' in values)) files.set(file, values);
  }
  return files;
}

/** The keys of a values tree with their values. A list counts as one value, as it does for Helm. */
function entriesOf(values: JsonMap): Map<string, [string[], Json | undefined]> {
  const entries = new Map<string, [string[], Json | undefined]>();
  forEachLeaf(values, (_, steps) => {
    const keys = keysBeforeList(steps);
    if (keys.length) entries.set(keys.map((key) => key.replaceAll('.', '\\.')).join('.'), [keys, at(values, keys)]);
  });
  return entries;
}

/** The files that best explain a release's stored values, in the order in which to apply them, and the keys that none does. */
function explain(
  deployed: JsonMap,
  candidates: Map<string, JsonMap>,
  words: string[],
): { values: string[]; keep: string[] } {
  const hints = (file: string) => words.filter((word) => file.includes(word)).length;
  const possible = [...candidates]
    .map(([file, values]) => ({ file, values: unseal(values, { deployed }).values }))
    // A release that was deployed with a file has nearly all of that file's keys.
    .filter(({ values }) => {
      const entries = [...entriesOf(values).values()];
      return entries.filter(([keys]) => at(deployed, keys) === undefined).length <= entries.length / 5;
    })
    .sort((a, b) => hints(b.file) - hints(a.file));
  const wanted = [...entriesOf(deployed)];
  const missing = (files: typeof possible) => {
    const merged = files.map(({ values }) => values).reduce(mergeValues, {});
    return wanted.filter(([, [keys, value]]) => !equal(at(merged, keys), value)).map(([key]) => key);
  };
  let chosen: typeof possible = [];
  for (;;) {
    const options = possible.flatMap((file) => [
      [...chosen, file],
      [file, ...chosen],
    ]);
    const best = options.reduce((a, b) => (missing(b).length < missing(a).length ? b : a), chosen);
    if (best === chosen) return { values: chosen.map(({ file }) => file), keep: missing(chosen) };
    chosen = best;
  }
}

/** Returns what to print. The config names keys and files, never a value. */
export async function init(flags: Flags, services: Services): Promise<string> {
  const git = await openRepository(services);
  const cluster = clusterOf(services);
  const target = flags.last('config') ?? path.join(git.root, DEFAULT_CONFIG);
  if (target !== '-' && existsSync(target) && !flags.has('force')) {
    throw new UserError(
      `${path.relative('.', target)} exists. Pass --force to replace it, or --config - to print a new one.`,
    );
  }
  const { head: tree, chartFiles } = await openWorkspace(git, { type: 'none' });
  const [charts, candidates, inventory] = await Promise.all([
    chartFiles().then((files) => applicationCharts(tree, files)),
    candidateFiles(git, tree),
    readInventory(cluster.client, cluster.namespace, namespaceOf(flags)),
  ]);
  const releases = await Promise.all(
    inventory.releases.flatMap(({ name, namespace, chart: chartName }) => {
      const chart = charts.find((local) => local.name === chartName);
      const describe = async (folder: string) => {
        const deployed = (await readHistory(cluster.client, namespace, name))?.baseline.config ?? {};
        const { values, keep } = explain(deployed, candidates, [name, namespace, cluster.name]);
        return {
          name,
          namespace,
          chart: folder || '.',
          ...(values.length > 0 && { values }),
          ...(keep.length > 0 && { 'keep-values': keep }),
        };
      };
      return chart ? [describe(chart.folder)] : [];
    }),
  );
  if (!releases.length)
    throw new UserError(
      `No release in the context "${cluster.name}" uses one of this repository's ${count(charts.length, 'chart')}.`,
    );

  const unused = charts.filter(({ folder }) => !releases.some(({ chart }) => chart === (folder || '.')));
  const notes = [
    'Check each entry against the job that deploys it.',
    'keep-values lists what the deployed release sets and no file does. Remove what the next deploy will not set.',
    ...unused.map(({ folder }) => `No release uses ${JSON.stringify(folder)}.`),
    ...(inventory.limitedTo ? [`The account may list only the releases in ${inventory.limitedTo}.`] : []),
  ];
  const { stringify } = await import('yaml');
  const text = notes.map((note) => `# ${note}\n`).join('') + stringify({ releases });
  if (target === '-') return text;
  mkdirSync(path.dirname(target), { recursive: true });
  writeFileSync(target, text);
  return `Wrote ${count(releases.length, 'release')} to ${path.relative('.', target)}. Check it with: helm-plan --all\n`;
}
