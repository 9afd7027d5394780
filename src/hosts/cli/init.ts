import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import type { Git } from '../../adapters/git/git.ts';
import type { Tree } from '../../adapters/git/tree.ts';
import { openWorkspace } from '../../adapters/git/workspace.ts';
import { runHelm } from '../../adapters/helm/binary.ts';
import { readMetadata } from '../../adapters/helm/metadata.ts';
import { readHistory, readInventory } from '../../adapters/helm/storage.ts';
import { inheritedEnv } from '../../adapters/system/process.ts';
import { getMap, getText, type Json, type JsonMap, parseJson } from '../../model/data/json.ts';
import { attempt, UserError } from '../../model/errors.ts';
import { type Flags, flagTable } from '../../model/helm-args.ts';
import { count } from '../../model/prose.ts';
import type { Services } from '../../pipeline.ts';
import { applicationCharts } from '../../sources/cluster.ts';
import { DEFAULT_CONFIG } from '../../sources/config/settings.ts';
import { findTools } from './init-tools.ts';
import { candidateFiles, explain } from './init-values.ts';
import { clusterOf, namespaceOf, openRepository } from './session.ts';

export const initFlags = flagTable('force', 'config');

/** A deploy job has stamped a version that the chart's `Chart.yaml` never had. */
async function isStamped(deployed: JsonMap, folder: string, git: Git, tree: Tree): Promise<boolean> {
  const own = await attempt(readMetadata(tree, folder));
  if (own instanceof UserError) return false;
  for (const key of ['version', 'appVersion']) {
    const version = getText(deployed, key);
    if (!version || version === String(own.raw[key])) continue;
    if (!(await git.optional('log', '-1', '--format=%h', `-S${version}`, '--', path.posix.join(folder, 'Chart.yaml'))))
      return true;
  }
  return false;
}

/** Helm does not store where a chart came from, so this looks in the repositories that the user has added. */
async function repositoryWith(chart: string, version: string, { helm }: Services): Promise<string | undefined> {
  const list = async (...args: string[]) => {
    const output = await attempt(runHelm((await helm()).path, [...args, '--output=json'], { env: inheritedEnv() }));
    return output instanceof UserError ? [] : (parseJson(output) as Json[]);
  };
  const [found, repositories] = await Promise.all([
    list('search', 'repo', `--version=${version}`),
    list('repo', 'list'),
  ]);
  const names = new Set(found.map((entry) => getText(entry, 'name')));
  return getText(
    repositories.find((entry) => names.has(`${getText(entry, 'name')}/${chart}`)),
    'url',
  );
}

/** The cluster's releases that are made from this repository's charts, or from its values alone. */
async function findReleases(flags: Flags, services: Services, git: Git) {
  const cluster = clusterOf(services);
  const { head: tree, chartFiles } = await openWorkspace(git, { type: 'none' });
  const [charts, candidates, inventory] = await Promise.all([
    chartFiles().then((files) => applicationCharts(tree, files)),
    candidateFiles(git, tree),
    readInventory(cluster.client, cluster.namespace, namespaceOf(flags)),
  ]);
  async function describe({ name, namespace, chart }: (typeof inventory.releases)[number]) {
    const revision = (await readHistory(cluster.client, namespace, name))?.baseline;
    const { values, keep } = explain(revision?.config ?? {}, candidates, [name, namespace, cluster.name]);
    const files = { ...(values.length > 0 && { values }), ...(keep.length > 0 && { 'keep-values': keep }) };
    const metadata = getMap(revision?.chart, 'metadata');
    const folder = charts.find((local) => local.name === chart)?.folder;
    if (folder !== undefined) {
      const stamps = await isStamped(metadata, folder, git, tree);
      return [{ name, namespace, chart: folder || '.', ...files, ...(stamps && { 'keep-versions': true }) }];
    }
    // Any two releases may have a value in common, so the file must also be named after it.
    if (!values.some((file) => file.includes(name) || file.includes(chart))) return [];
    const version = getText(metadata, 'version') ?? '';
    const repo = (await repositoryWith(chart, version, services)) ?? UNKNOWN_REPOSITORY;
    return [{ name, namespace, chart, repo, version, ...files }];
  }
  const releases = (await Promise.all(inventory.releases.map(describe))).flat();
  if (!releases.length) {
    throw new UserError(
      `No release in the context "${cluster.name}" uses one of this repository's ${count(charts.length, 'chart')}, or its values files.`,
    );
  }
  const unused = charts.filter(({ folder }) => !releases.some(({ chart }) => chart === (folder || '.')));
  const lacksRepository = releases.some((release) => 'repo' in release && release.repo === UNKNOWN_REPOSITORY);
  const notes = [
    'Check each entry against the job that deploys it.',
    'keep-values lists what the deployed release sets and no file does. Remove what the next deploy will not set.',
    ...(lacksRepository
      ? [`Helm does not store where a chart came from. Replace ${UNKNOWN_REPOSITORY} with its address.`]
      : []),
    ...unused.map(({ folder }) => `No release uses ${JSON.stringify(folder)}.`),
    ...(inventory.limitedTo ? [`The account may list only the releases in ${inventory.limitedTo}.`] : []),
  ];
  return { notes, config: { releases }, summary: count(releases.length, 'release') };
}

const UNKNOWN_REPOSITORY = 'https://fill-in.invalid';

/** helmfile and Flux list their releases themselves. Undefined if the repository has neither. */
async function findSources(git: Git) {
  const { head } = await openWorkspace(git, { type: 'none' });
  const { helmfiles, flux } = await findTools(git, head);
  if (!helmfiles.length && !flux.length) return undefined;
  const named = [...new Set(flux.flatMap(({ environment }) => environment ?? []))];
  const config = {
    ...(named.length > 0 && {
      environments: Object.fromEntries(named.map((name) => [name, { 'kube-context': name }])),
    }),
    ...(helmfiles.length > 0 && { helmfiles }),
    ...(flux.length > 0 && { flux }),
  };
  const notes = [
    named.length ? "Put each cluster's own context under kube-context." : 'Check each entry against how you deploy.',
  ];
  const found = [
    helmfiles.length ? count(helmfiles.length, 'helmfile') : [],
    flux.length ? count(flux.length, 'Flux cluster') : [],
  ];
  return { notes, config, summary: found.flat().join(' and ') };
}

/** Returns what to print. The config names keys and files, never a value. */
export async function init(flags: Flags, services: Services): Promise<string> {
  const git = await openRepository(services);
  const target = flags.last('config') ?? path.join(git.root, DEFAULT_CONFIG);
  if (target !== '-' && existsSync(target) && !flags.has('force')) {
    throw new UserError(
      `${path.relative('.', target)} exists. Pass --force to replace it, or --config - to print a new one.`,
    );
  }
  const { notes, config, summary } = (await findSources(git)) ?? (await findReleases(flags, services, git));
  const { stringify } = await import('yaml');
  const text = notes.map((note) => `# ${note}\n`).join('') + stringify(config);
  if (target === '-') return text;
  mkdirSync(path.dirname(target), { recursive: true });
  writeFileSync(target, text);
  return `Wrote ${summary} to ${path.relative('.', target)}. Check it with: helm-plan --all\n`;
}
