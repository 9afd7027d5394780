import { posix } from 'node:path';
import { isRemote, type Release } from '../config/releases.ts';
import { attempt, UserError } from '../errors.ts';
import { readMetadata } from '../helm/metadata.ts';
import type { Draft } from '../policy/catalog.ts';
import { code } from '../words.ts';
import { type Footprints, withParents } from './footprint.ts';
import type { Tree } from './tree.ts';
import type { Workspace } from './workspace.ts';

/** The innermost chart around a file. A subchart under `charts/` counts as part of its parent. */
export function chartAround(tree: Tree, file: string): string | undefined {
  const isChart = (folder: string) => tree.list(folder).has('Chart.yaml');
  const folder = [...withParents([file])].slice(1).find(isChart);
  const parent = folder && /^(?:(.*)\/)?charts\/[^/]+$/.exec(folder);
  return parent && isChart(parent[1] ?? '') ? chartAround(tree, folder) : folder;
}

/** Changed YAML files that look like values and that no release reads. */
export async function unusedValuesFiles(
  { head, changed }: Workspace,
  releases: Release[],
  footprints: Footprints,
): Promise<string[]> {
  const candidates = [...changed].filter(
    (file) => /\.(ya?ml|json)(\.gotmpl)?$/.test(file) && !file.startsWith('.github/') && head.typeAt(file),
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
  return candidates.filter((file) => {
    const chart = chartAround(head, file);
    const inChart = chart === undefined ? '' : posix.relative(chart, file);
    const isChartsOwn =
      /^(charts\/[^/]+\/)*(templates\/|crds\/|tests\/|(values(\.schema)?|Chart|requirements)\.\w+$)/.test(inChart);
    const looksLikeValues = /(^|[/._-])values([/._-]|$)/i.test(file) && !file.endsWith('.json');
    const isSibling =
      shapes(file).some((shape) => knownShapes.has(shape)) &&
      !/^(helmfile|kustomization|\.sops)\./.test(posix.basename(file));
    return !used.has(file) && !linked.has(file) && !isChartsOwn && (looksLikeValues || isSibling);
  });
}

export const unusedValuesFinding = (file: string): Draft => ({
  rule: 'unused-values-file',
  cause: 'pr',
  file,
  message: `${code(file)} changed, and no release uses it, so its effect is not in this plan. List it under a release's \`values\`.`,
});

/** Changed charts that no release is made from. */
export async function unplannedCharts(
  { head, changed }: Workspace,
  releases: Release[],
  footprints: Footprints,
): Promise<Draft[]> {
  const charts = new Set([...changed].flatMap((file) => chartAround(head, file) ?? []));
  if (!charts.size) return [];
  for (const release of releases.filter((candidate) => !isRemote(candidate))) {
    for (const folder of await footprints.ofChart(release.chart)) charts.delete(folder);
  }
  const drafts: Draft[] = [];
  for (const folder of charts) {
    const metadata = await attempt(readMetadata(head, folder));
    const advice = metadata instanceof UserError || metadata.type !== 'library' ? ' Add it to `releases`.' : '';
    const message = `The chart ${code(folder || '.')} changed, and no release uses it, so it is not in this plan.${advice}`;
    drafts.push({ rule: 'unplanned-chart', cause: 'pr', file: posix.join(folder, 'Chart.yaml'), message });
  }
  return drafts;
}
