import type { Checkout } from '../adapters/engine.ts';
import { type Chart, crdFiles, defaultValues, ownValues, subchartDefaults } from '../adapters/helm/chart.ts';
import type { Revision } from '../adapters/helm/record.ts';
import type { RenderInput } from '../adapters/helm/render.ts';
import type { Decrypt } from '../adapters/helm/sops.ts';
import { traitsOf } from '../adapters/helm/traits.ts';
import { loadValues } from '../adapters/helm/values.ts';
import { decodeText } from '../model/bytes.ts';
import {
  equal,
  get,
  getList,
  getMap,
  getText,
  type JsonMap,
  type Maybe,
  mapValues,
  toJson,
  without,
} from '../model/data/json.ts';
import { isCrd, kindsDefinedBy } from '../model/objects/kinds.ts';
import { type Doc, parseManifest } from '../model/objects/manifest.ts';
import type { Release } from '../model/release.ts';
import type { Snapshot } from '../model/snapshot.ts';
import { mergeValues } from '../model/values.ts';
import { asDeployed } from './chart-edits.ts';
import type { Sides } from './observation.ts';

export interface Side extends RenderInput {
  /** The config file that lists the release. */
  config?: Buffer;
  defaults: JsonMap;
  crds: Doc[];
}

/** All that one side of a release takes from the repository. */
export async function loadSide(
  release: Release,
  { tree, charts, config }: Checkout,
  { revision, decrypt, parsed }: { revision?: Revision; decrypt: Decrypt; parsed: Map<string, Doc[]> },
): Promise<Side> {
  const chart = await asDeployed(await charts.load(release), release, tree, revision);
  const defaults = defaultValues(chart);
  const values = await loadValues(release, { tree, deployed: revision?.config ?? {}, defaults, decrypt });
  const files = release.args.skipCrds ? [] : crdFiles(chart, mergeValues(defaults, values.merged));
  const crds = files.flatMap(([name, content]) => parseManifest(decodeText(content), name, parsed));
  const traits = traitsOf(chart, toJson(values.merged));
  const { postRenderer, enableDns } = release.args.privileged;
  return {
    release,
    tree,
    config,
    chart,
    defaults,
    values,
    crds,
    traits: { ...traits, random: traits.random || postRenderer !== undefined || enableDns },
    ownKinds: crds.filter(isCrd).flatMap((crd) => kindsDefinedBy(crd.body)),
  };
}

/** Whether a chart's own files are those that a revision was made from. */
function hasStoredFiles({ files }: Chart, revision: Revision): boolean {
  const stored = [...getList(revision.chart, 'templates'), ...getList(revision.chart, 'files')];
  const own = [...files.keys()].filter((file) => !/^(Chart\.(yaml|lock)|values\.(yaml|schema\.json))$/.test(file));
  return (
    stored.length === own.length &&
    stored.every((file) => files.get(getText(file, 'name') ?? '')?.toString('base64') === get(file, 'data'))
  );
}

/** Whether it is the chart of a revision. Subcharts are not stored, so only downloaded ones can be told, by version. */
export function isDeployedChart(chart: Chart, revision: Revision): boolean {
  const versionsIn = (metadata: Maybe) => [
    get(metadata, 'version'),
    get(metadata, 'appVersion'),
    ...getList(metadata, 'dependencies').map((dependency) => get(dependency, 'version')),
  ];
  const known = versionsIn(chart.raw).map(String);
  return (
    chart.subcharts.every((subchart) => subchart.folder === undefined) &&
    versionsIn(revision.chart.metadata).every((version) => known.includes(String(version))) &&
    hasStoredFiles(chart, revision)
  );
}

/** Whether rendering this source could only repeat the stored manifest. */
export function reproduces({ chart, traits, values, release }: RenderInput, revision: Revision): boolean {
  if (release.postRender) return false;
  if (traits.needsCluster || traits.random || traits.usesContext || chart.subcharts.length) return false;
  return (
    hasStoredFiles(chart, revision) &&
    equal(chart.raw, revision.chart.metadata) &&
    equal(values.merged, revision.config) &&
    equal(ownValues(chart), getMap(revision.chart, 'values'))
  );
}

/**
 * The chart defaults of a stored revision. Helm stores them mixed with imports and globals, and without disabled
 * subcharts, so for subcharts the given source's stand in.
 */
function storedDefaults(revision: Revision, { chart, defaults }: Side): JsonMap {
  const stored = getMap(revision.chart, 'values');
  const dependencies = getList(revision.chart, 'metadata', 'dependencies');
  if (dependencies.some((dependency) => get(dependency, 'import-values'))) return defaults;
  const keys = [
    ...Object.keys(subchartDefaults(chart)),
    ...dependencies.map((dependency) => String(get(dependency, 'name'))),
  ];
  return { ...without(stored, keys), ...mapValues(defaults, (value, key) => (keys.includes(key) ? value : undefined)) };
}

/** Each version of a release's values. With `--reuse-values`, the deployed chart's defaults stay too. */
export function valuesOf(revision: Revision | undefined, { head, base }: Sides): Snapshot['values'] {
  const nearest = base ?? head;
  const stored = revision && {
    defaults: nearest ? storedDefaults(revision, nearest) : getMap(revision.chart, 'values'),
    user: revision.config,
  };
  const layersOf = ({ defaults, values, release, chart }: Side) => ({
    defaults: stored && release.args.reuse === 'reuse-values' ? stored.defaults : defaults,
    user: values.merged,
    authored: chart.folder === undefined ? undefined : ownValues(chart),
    offered: subchartDefaults(chart),
  });
  return { stored, base: base && layersOf(base), head: head && layersOf(head) };
}
