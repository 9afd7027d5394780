import { posix } from 'node:path';
import type { Tree } from '../adapters/git/tree.ts';
import { listChartFiles } from '../adapters/helm/chart-files.ts';
import { localDependency, readMetadata } from '../adapters/helm/metadata.ts';
import { setFiles } from '../adapters/helm/set-flags.ts';
import { cached } from '../model/data/collections.ts';
import { attempt } from '../model/errors.ts';
import { isRemote, type Release } from '../model/release.ts';

/** The files and folders that charts and releases are made from. What cannot be read is left for the plan to report. */
export class Footprints {
  readonly #tree: Tree;
  readonly #charts = new Map<string, Promise<Set<string>>>();

  constructor(tree: Tree) {
    this.#tree = tree;
  }

  async #addPath(file: string, paths: Set<string>): Promise<string> {
    paths.add(posix.normalize(file.replaceAll('\\', '/')).replace(/^\.$|\/$/, ''));
    const real = this.#tree.resolve(file, paths);
    paths.add(real);
    return real;
  }

  async #addChart(folder: string, paths: Set<string>, visited: Set<string>): Promise<void> {
    const real = await this.#addPath(folder, paths);
    if (visited.has(real) || this.#tree.typeAt(real) !== 'folder') return;
    visited.add(real);
    const files = await listChartFiles(this.#tree, real, paths);
    const subcharts = [...files.keys()]
      .filter((file) => /^charts\/[^/]+\/Chart\.yaml$/.test(file))
      .map((file) => posix.join(real, file, '..'));
    const { dependencies } = await readMetadata(this.#tree, real);
    for (const next of [
      ...subcharts,
      ...dependencies.flatMap((dependency) => localDependency(real, dependency) ?? []),
    ]) {
      await attempt(this.#addChart(next, paths, visited));
    }
  }

  /** The chart's folder, its `file://` dependencies, and whatever symbolic links lead to. */
  ofChart(folder: string): Promise<Set<string>> {
    return cached(this.#charts, folder, async () => {
      const paths = new Set<string>();
      await attempt(this.#addChart(folder, paths, new Set()));
      return paths;
    });
  }

  /** Values files, `--set-file` files, the post-renderer, and what its tool reads for it. */
  async ofInputs({ values, args, listed }: Release): Promise<Set<string>> {
    const { postRenderer } = args.privileged;
    const files = [
      ...values,
      ...(listed?.inputs ?? []),
      ...setFiles(args.sets),
      ...(postRenderer?.includes('/') ? [postRenderer] : []),
    ];
    const paths = new Set<string>();
    for (const file of files) await attempt(this.#addPath(file, paths));
    return paths;
  }

  async of(release: Release): Promise<string[]> {
    return [...(isRemote(release) ? [] : await this.ofChart(release.chart)), ...(await this.ofInputs(release))];
  }
}

/** The changed files and every folder above them, so that "did anything in here change?" is one look-up. */
export function withParents(files: Iterable<string>): Set<string> {
  const paths = new Set<string>();
  for (const file of files) {
    for (let at = file; !paths.has(at); at = at.slice(0, Math.max(0, at.lastIndexOf('/')))) paths.add(at);
  }
  return paths;
}
