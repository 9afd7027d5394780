import { posix } from 'node:path';
import type { Tree } from '../adapters/git/tree.ts';
import type { Workspace } from '../adapters/git/workspace.ts';
import { parseValues } from '../adapters/helm/chart.ts';
import { listChartFiles } from '../adapters/helm/chart-files.ts';
import { readMetadata } from '../adapters/helm/metadata.ts';
import { attempt, UserError } from '../model/errors.ts';
import type { Gap } from '../model/gap.ts';
import { limits } from '../model/limits.ts';
import { isRemote, type Release } from '../model/release.ts';
import { type Footprints, withParents } from './footprint.ts';

/** The innermost chart around a file. A subchart under `charts/` counts as part of its parent. */
export function chartAround(tree: Tree, file: string): string | undefined {
  const isChart = (folder: string) => tree.list(folder).has('Chart.yaml');
  const folder = [...withParents([file])].slice(1).find(isChart);
  const parent = folder && /^(?:(.*)\/)?charts\/[^/]+$/.exec(folder);
  return parent && isChart(parent[1] ?? '') ? chartAround(tree, folder) : folder;
}

const isHidden = (file: string) => /(^|\/)\./.test(file);

/** Whether a file's top-level keys are those of a chart's values: of the chart around it, or else of any. */
async function holdsValues(file: string, workspace: Workspace): Promise<boolean> {
  const { head, base } = workspace;
  const keysIn = async (tree: Tree, name: string) => {
    const values = await attempt(tree.read(name, limits.valuesBytes).then((content) => parseValues(content, name)));
    return values instanceof UserError ? [] : Object.keys(values).filter((key) => key !== 'sops');
  };
  const keys = await keysIn(head.typeAt(file) ? head : base, file);
  if (!keys.length || (keys.includes('apiVersion') && keys.includes('kind'))) return false;
  const around = chartAround(head, file);
  if (around !== undefined) return !(await readsFilesLike(file, around, head));
  for (const chartFile of await workspace.chartFiles()) {
    const known = new Set(await keysIn(head, posix.join(chartFile, '../values.yaml')));
    if (keys.filter((key) => known.has(key)).length * 2 >= keys.length) return true;
  }
  return false;
}

/** Whether a chart's templates use `.Files`, and the chart names this file or a folder that it is in. */
async function readsFilesLike(file: string, chart: string, tree: Tree): Promise<boolean> {
  const files = await attempt(listChartFiles(tree, chart));
  const sources =
    files instanceof UserError ? [] : [...files].filter(([name]) => /^templates\/|^values\.yaml$/.test(name));
  const text = (await Promise.all(sources.map(([, real]) => attempt(tree.read(real, limits.chartBytes))))).join();
  const [first = ''] = posix.relative(chart, file).split('/');
  return text.includes('.Files') && (text.includes(first) || /\.Files\.Glob +"\*/.test(text));
}

/** Changed files that look like values and that no release reads. Without any release, deleted ones too. */
export async function unusedValuesFiles(
  workspace: Workspace,
  releases: Release[],
  footprints: Footprints,
): Promise<string[]> {
  const { head, changed } = workspace;
  const candidates = [...changed].filter(
    (file) =>
      /\.(ya?ml|json)(\.gotmpl)?$/.test(file) &&
      !file.startsWith('.github/') &&
      (head.typeAt(file) || !releases.length),
  );
  if (!candidates.length) return [];
  const used = new Set<string>();
  const linked = new Set<string>();
  for (const release of releases) {
    for (const file of await footprints.ofInputs(release)) used.add(file);
    if (!isRemote(release)) for (const file of await footprints.ofChart(release.chart)) linked.add(file);
  }
  // `env/eu/web.yaml` is a values file if `env/us/web.yaml` or `env/eu/db.yaml` is one.
  const shapes = (file: string) =>
    file.split('/').map((_, i, parts) => (parts.length > 1 && i > 0 ? parts.with(i, '*').join('/') : file));
  const knownShapes = new Set([...used].flatMap(shapes));
  const isUnused = async (file: string) => {
    const chart = chartAround(head.typeAt(file) ? head : workspace.base, file);
    const inChart = chart === undefined ? '' : posix.relative(chart, file);
    const isChartsOwn =
      /^(charts\/[^/]+\/)*(templates\/|crds\/|tests\/|ci\/|(values(\.schema)?|Chart|requirements)\.\w+$)/.test(inChart);
    const looksLikeValues = /(^|[/._-])values([/._-]|$)/i.test(file) && !file.endsWith('.json');
    const isSibling =
      shapes(file).some((shape) => knownShapes.has(shape)) &&
      !/^(helmfile|kustomization|\.sops)\./.test(posix.basename(file));
    if (used.has(file) || linked.has(file) || isChartsOwn) return false;
    return looksLikeValues || isSibling || (/\.ya?ml$/.test(file) && !isHidden(file) && holdsValues(file, workspace));
  };
  const verdicts = await Promise.all(candidates.map(isUnused));
  return candidates.filter((_, i) => verdicts[i]);
}

/** Changed charts that no release is made from. */
export async function unplannedCharts(
  { head, changed }: Workspace,
  releases: Release[],
  footprints: Footprints,
): Promise<Gap[]> {
  // A changed submodule stands for all the files inside.
  const files = [...changed].flatMap((file) => (head.typeAt(file) === 'folder' ? head.find(file, 'Chart.yaml') : file));
  const charts = new Set(files.flatMap((file) => chartAround(head, file) ?? []));
  if (!charts.size) return [];
  for (const release of releases.filter((candidate) => !isRemote(candidate))) {
    for (const folder of await footprints.ofChart(release.chart)) charts.delete(folder);
  }
  const gaps: Gap[] = [];
  for (const folder of charts) {
    const metadata = await attempt(readMetadata(head, folder));
    gaps.push({
      type: 'unplanned-chart',
      folder,
      isLibrary: !(metadata instanceof UserError) && metadata.type === 'library',
    });
  }
  return gaps;
}

/** Without a config, only its files can tell whether a changed submodule holds a chart. */
export const unreadSubmodules = ({ head, changed }: Workspace): Gap[] =>
  [...changed]
    .filter((file) => head.typeAt(file) === 'submodule')
    .map((folder) => ({ type: 'unread-submodule', folder }));
