import { posix } from 'node:path';
import { cached, weaklyCached } from '../../model/data/collections.ts';
import { FileError } from '../../model/errors.ts';
import { inMiB, limits } from '../../model/limits.ts';
import { isRemote, type Release } from '../../model/release.ts';
import { Tree } from '../git/tree.ts';
import { type Chart, chartFromArchive, chartFromFiles } from './chart.ts';
import { listChartFiles } from './chart-files.ts';
import type { Access, Downloads } from './downloads.ts';
import { localDependency } from './metadata.ts';

/** A chart whose folders mean nothing to the reader, because they are not the repository's. */
function detached(chart: Chart, isBuilt: boolean): Chart {
  if (chart.folder === undefined) return chart;
  return { ...chart, folder: undefined, isBuilt, subcharts: chart.subcharts.map((sub) => detached(sub, isBuilt)) };
}

const chartsByChartFile = new WeakMap<Buffer, Chart>();

const hasSameParts = (a: Chart, b: Chart) =>
  a.folder === b.folder &&
  a.files.size === b.files.size &&
  [...a.files].every(([file, content]) => b.files.get(file) === content) &&
  a.subcharts.length === b.subcharts.length &&
  a.subcharts.every((subchart, i) => b.subcharts[i] === subchart);

/** Both sides of a change get the same object for an unchanged chart, so that it is analysed and packed once. */
function shared(chart: Chart): Chart {
  const chartFile = chart.files.get('Chart.yaml');
  if (!chartFile || chart.folder === undefined) return chart;
  const own = { ...chart, subcharts: chart.subcharts.map(shared) };
  const known = cached(chartsByChartFile, chartFile, () => own);
  return hasSameParts(known, own) ? known : own;
}

/** Reads charts from one tree and builds their dependencies in memory, as `helm dependency build` would on disk. */
export class ChartLoader {
  readonly #tree: Tree;
  readonly #downloads: Downloads;
  readonly #read = new Map<string, WeakRef<Promise<Chart>>>();

  constructor(tree: Tree, downloads: Downloads) {
    this.#tree = tree;
    this.#downloads = downloads;
  }

  async #readFolder(folder: string): Promise<Chart> {
    const files = new Map<string, Buffer>();
    let size = 0;
    for (const [file, real] of await listChartFiles(this.#tree, folder)) {
      const content = await this.#tree.readResolved(real, limits.chartBytes);
      size += content.length;
      if (size > limits.chartBytes)
        throw new FileError(folder, undefined, `is over the size limit of ${inMiB(limits.chartBytes)}.`);
      files.set(file, content);
    }
    return chartFromFiles(files, folder, folder);
  }

  async #build(chart: Chart, pull: Access, above: string[]): Promise<Chart> {
    const { folder } = chart;
    if (folder === undefined || !(chart.dependencies.length || chart.subcharts.length)) return chart;
    const chartFile = posix.join(folder, 'Chart.yaml');
    if (above.includes(folder)) throw new FileError(chartFile, undefined, 'depends on itself.');
    const { allows, readLock } = await import('./lock.ts');
    const lock = readLock(chart, folder);
    const trail = [...above, folder];

    const resolved = await Promise.all(
      chart.dependencies.map(async (dependency) => {
        const { name, repository } = dependency;
        const version = lock.versionOf(dependency) ?? dependency.version;
        const source = localDependency(folder, dependency);
        const vendored = chart.subcharts.find(
          (sub) => sub.name === name && (!repository || allows(version, sub.version)),
        );
        // A packaged copy of a file:// dependency would hide the change to its source.
        if (vendored && (source === undefined || !this.#tree.isFile(posix.join(source, 'Chart.yaml'))))
          return this.#build(vendored, pull, trail);
        if (!repository)
          throw new FileError(
            chartFile,
            undefined,
            `the dependency "${name}" has no repository, and is not in charts/.`,
          );
        lock.check();
        if (source === undefined) return this.#downloads.pull({ chart: name, repo: repository, version }, pull);
        const local = await this.#local(source, pull, trail);
        if (allows(version, local.version)) return local;
        throw new FileError(
          chartFile,
          undefined,
          `wants "${name}" at ${version}, and ${source} is at ${local.version}. Run \`helm dependency update\` after correcting it.`,
        );
      }),
    );
    const unlisted = chart.subcharts.filter((sub) => !chart.dependencies.some(({ name }) => name === sub.name));
    const distinct = new Map(resolved.map((sub) => [`${sub.name} ${sub.version}`, sub]));
    return {
      ...chart,
      subcharts: [...distinct.values(), ...(await Promise.all(unlisted.map((sub) => this.#build(sub, pull, trail))))],
    };
  }

  #asItIs(where: string): Promise<Chart> {
    const real = this.#tree.resolve(where);
    const type = this.#tree.typeAt(real);
    if (!type)
      throw new FileError(
        where,
        undefined,
        'there is no such chart. If it has moved, correct the `chart` of its release.',
      );
    const read = async () =>
      type === 'file' ? chartFromArchive(await this.#tree.read(real, limits.chartBytes), real) : this.#readFolder(real);
    return weaklyCached(this.#read, real, read);
  }

  async #local(where: string, pull: Access, above: string[]): Promise<Chart> {
    return this.#build(await this.#asItIs(where), pull, above);
  }

  async load(release: Release): Promise<Chart> {
    const pull = { flags: release.args.pull, repositories: release.repositories ?? [] };
    if (release.built) {
      const outside = new ChartLoader(new Tree(release.built.folder, { confined: false }), this.#downloads);
      return detached(await outside.#local('.', pull, []), !release.built.isDownloaded);
    }
    if (isRemote(release)) return this.#downloads.pull(release, pull);
    const chart = await this.#asItIs(release.chart);
    const isComplete = chart.dependencies.every(({ name }) => chart.subcharts.some((sub) => sub.name === name));
    // Where one is missing and stays so, helm says that itself.
    const builds = !release.dependencies || (release.dependencies === 'if-missing' && !isComplete);
    return shared(builds ? await this.#build(chart, pull, []) : chart);
  }
}
