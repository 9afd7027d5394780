import { posix } from 'node:path';
import type { Engine } from '../adapters/engine.ts';
import { failureOf } from '../adapters/failure.ts';
import type { Tree } from '../adapters/git/tree.ts';
import type { Workspace } from '../adapters/git/workspace.ts';
import { type Metadata, readMetadata } from '../adapters/helm/metadata.ts';
import { type Inventory, readInventory } from '../adapters/helm/storage.ts';
import { groupBy } from '../model/data/collections.ts';
import { attempt, UserError } from '../model/errors.ts';
import type { Gap } from '../model/gap.ts';
import { parseHelmArgs } from '../model/helm-args.ts';
import { newRelease, type Target } from '../model/release.ts';
import { chartAround } from './coverage.ts';
import type { Footprints } from './footprint.ts';
import { touchTest } from './select.ts';
import type { PlanRequest } from './source.ts';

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
async function changedCharts(workspace: Workspace, footprints: Footprints, all: boolean): Promise<Candidate[]> {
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

interface Matches {
  targets: Target[];
  gaps: Gap[];
}

const nameOf = ({ head, base }: Candidate) => head?.name ?? base?.name ?? '';

function targetAt(place: { name: string; namespace?: string }, { head, base }: Candidate): Target {
  const { name, namespace } = place;
  const releaseOfChart = (chart?: LocalChart) =>
    chart && newRelease({ name, namespace, chart: chart.folder || '.', args: parseHelmArgs(['--create-namespace']) });
  return { head: releaseOfChart(head), base: releaseOfChart(base) } as Target;
}

/** Matches the charts of one name to their releases. Without an inventory there is no cluster. */
function matchCharts(name: string, charts: [Candidate, ...Candidate[]], inventory: Inventory | undefined): Matches {
  const only = (gap: Gap) => ({ targets: [], gaps: [gap] });
  if (charts.length > 1) {
    return only({
      type: 'charts-of-one-name',
      name,
      folders: charts.map(({ head, base }) => (head ?? base)?.folder ?? ''),
    });
  }
  const [chart] = charts;
  for (const wanted of [name, chart.base?.name]) {
    const deployed = inventory?.releases.filter((release) => release.chart === wanted) ?? [];
    if (deployed.length) return { targets: deployed.map((place) => targetAt(place, chart)), gaps: [] };
  }
  if (inventory?.unreadable.length)
    return only({ type: 'unreadable-records', chart: name, releases: inventory.unreadable });
  if (chart.isDependency) return { targets: [], gaps: [] };
  const isFirstInstall = !inventory || (chart.head && chart.changed);
  if (isFirstInstall) return { targets: [targetAt({ name: name.toLowerCase() }, chart)], gaps: [] };
  return chart.head ? only({ type: 'chart-without-release', folder: chart.head.folder }) : { targets: [], gaps: [] };
}

/** Where nothing lists the releases: those in the cluster that are made from a changed chart. */
export async function fromCluster(
  request: PlanRequest,
  footprints: Footprints,
  { clusters }: Engine,
): Promise<Matches> {
  const charts = await changedCharts(request.workspace, footprints, request.all);
  const readReleases = async () => {
    const cluster = clusters?.open(undefined);
    return cluster && readInventory(cluster.client, cluster.namespace);
  };
  const inventory = charts.length ? await attempt(readReleases()) : undefined;
  if (inventory instanceof UserError)
    return { targets: [], gaps: [{ type: 'failure', failure: failureOf(inventory) }] };

  const matches = [...groupBy(charts, nameOf)].map(([name, group]) => matchCharts(name, group, inventory));
  const gaps = matches.flatMap((match) => match.gaps);
  if (inventory?.limitedTo) gaps.push({ type: 'one-namespace-searched', namespace: inventory.limitedTo });
  const { trust } = request.settings;
  const withDefaults = ({ head, base }: Target) =>
    ({ head: head && trust.withDefaults(head), base: base && trust.withDefaults(base) }) as Target;
  return { targets: matches.flatMap((match) => match.targets).map(withDefaults), gaps };
}
