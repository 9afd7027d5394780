import { posix } from 'node:path';
import type { Tree } from '../adapters/git/tree.ts';
import type { Workspace } from '../adapters/git/workspace.ts';
import { type Metadata, readMetadata } from '../adapters/helm/metadata.ts';
import type { Inventory } from '../adapters/helm/storage.ts';
import { groupBy } from '../model/data/collections.ts';
import { attempt, UserError } from '../model/errors.ts';
import type { Draft } from '../model/finding.ts';
import { parseHelmArgs } from '../model/helm-args.ts';
import { code, codeList } from '../model/prose.ts';
import { newRelease } from './config/releases.ts';
import { chartAround } from './coverage.ts';
import type { Footprints } from './footprint.ts';
import { type Target, touchTest } from './select.ts';

export interface LocalChart {
  folder: string;
  name: string;
}

/** The application charts among some `Chart.yaml` files, without subcharts. */
export async function applicationCharts(tree: Tree, files: Iterable<string>): Promise<LocalChart[]> {
  const charts: LocalChart[] = [];
  for (const file of files) {
    const folder = posix.dirname(file).replace(/^\.$/, '');
    if (posix.basename(file) !== 'Chart.yaml' || !tree.typeAt(file) || chartAround(tree, file) !== folder) continue;
    // A broken Chart.yaml is still planned, which reports it.
    const metadata: Partial<Metadata> = await attempt(readMetadata(tree, folder)).then((read) =>
      read instanceof UserError ? {} : read,
    );
    if (metadata.type !== 'library')
      charts.push({ folder, name: metadata.name ?? (posix.basename(folder) || 'chart') });
  }
  return charts;
}

interface Candidate {
  head?: LocalChart;
  base?: LocalChart;
  changed: boolean;
  isDependency: boolean;
}

/** Without a config: the charts that changed, each with its counterpart on the base side. */
export async function changedCharts(workspace: Workspace, footprints: Footprints, all: boolean): Promise<Candidate[]> {
  const files = await workspace.chartFiles();
  const [now, old] = await Promise.all([
    applicationCharts(workspace.head, files),
    applicationCharts(workspace.base, new Set([...files, ...workspace.changed])),
  ]);
  const touches = touchTest(workspace);
  const paths = await Promise.all(now.map((chart) => footprints.ofChart(chart.folder)));
  const gone = old.filter(({ folder }) => !now.some((chart) => chart.folder === folder));
  const present = now.map((head, i) => ({
    head,
    base: old.find(({ folder }) => folder === head.folder) ?? gone.find(({ name }) => name === head.name),
    changed: touches(paths[i] ?? []),
    isDependency: paths.some((other, j) => j !== i && other.has(head.folder)),
  }));
  const deleted = gone.filter(({ name }) => !now.some((chart) => chart.name === name));
  return [
    ...present.filter(({ changed }) => changed || all),
    ...deleted.map((base) => ({ base, changed: true, isDependency: false })),
  ];
}

/** Matches charts by name to the releases of a cluster. Without an inventory there is no cluster. */
export function matchReleases(
  candidates: Candidate[],
  inventory: Inventory | undefined,
): { targets: Target[]; findings: Draft[] } {
  const findings: Draft[] = [...(inventory?.findings ?? [])];
  const byChart = groupBy(inventory?.releases ?? [], (release) => release.chart);
  const nameOf = ({ head, base }: Candidate) => head?.name ?? base?.name ?? '';

  const targets = [...groupBy(candidates, nameOf)].flatMap(([name, group]): Target[] => {
    const [{ head, base, changed, isDependency }] = group;
    const deployed = byChart.get(name) ?? byChart.get(base?.name ?? '') ?? [];
    const error = (rule: Draft['rule'], message: string) => {
      findings.push({ rule, message });
      return [];
    };
    if (group.length > 1) {
      const folders = codeList(group.map((chart) => (chart.head ?? chart.base)?.folder ?? ''));
      return error(
        'render-error',
        `${folders} are all named ${code(name)}, so their releases cannot be told apart. List them under \`releases\`.`,
      );
    }
    if (!deployed.length && inventory?.unreadable.length) {
      return error(
        'cluster-error',
        `The chart ${code(name)} may belong to ${codeList(inventory.unreadable)}, whose stored record cannot be read.`,
      );
    }
    const isFirstInstall = !inventory || (head && changed);
    const places = deployed.length
      ? deployed
      : isFirstInstall && !isDependency
        ? [{ name: name.toLowerCase(), namespace: undefined }]
        : [];
    if (!places.length && head && !isDependency) {
      findings.push({
        rule: 'not-verified',
        message: `No release in the cluster uses the chart ${code(head.folder || '.')}.`,
      });
    }
    return places.map((place) => {
      const release = (chart?: LocalChart) =>
        chart &&
        newRelease({
          name: place.name,
          namespace: place.namespace,
          chart: chart.folder || '.',
          args: parseHelmArgs(['--create-namespace']),
        });
      return { head: release(head), base: release(base) } as Target;
    });
  });
  return { targets, findings };
}
