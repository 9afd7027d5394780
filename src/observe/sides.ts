import type { Checkout } from '../adapters/engine.ts';
import { type Chart, crdFiles, defaultValues, ownValues, subchartDefaults } from '../adapters/helm/chart.ts';
import { type Revision, storesFile } from '../adapters/helm/record.ts';
import type { RenderInput } from '../adapters/helm/render-input.ts';
import type { Decrypt } from '../adapters/helm/sops.ts';
import { traitsOf } from '../adapters/helm/traits.ts';
import { loadValues } from '../adapters/helm/values.ts';
import { decodeText } from '../model/bytes.ts';
import { cached } from '../model/data/collections.ts';
import {
  equal,
  get,
  getList,
  getMap,
  isEmpty,
  type JsonMap,
  type Maybe,
  mapValues,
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
  /** Those that the deployed chart has too. */
  storedCrds: Doc[];
}

/** Whether the deployed chart has a file. Subcharts are not stored, so for theirs the versions have to tell. */
function isAsStored(name: string, content: Buffer, chart: Chart, revision: Revision): boolean {
  const file = name.slice(name.indexOf('/') + 1);
  if (file.startsWith('charts/')) return hasStoredVersions(chart, revision);
  return storesFile(revision, file, content);
}

const parsedFiles = new WeakMap<Map<string, Doc[]>, Map<Buffer, Doc[]>>();

interface Loading {
  revision?: Revision;
  decrypt: Decrypt;
  /** The release's chart, if it is loaded already. */
  loaded?: Chart;
}

/** What a render takes from the repository, apart from the kinds in `crds/`. */
export async function loadInput(
  release: Release,
  { tree, charts }: Checkout,
  { revision, decrypt, loaded }: Loading,
): Promise<RenderInput & { defaults: JsonMap }> {
  const chart = loaded ?? (await asDeployed(await charts.load(release), release, tree, revision));
  const defaults = defaultValues(chart);
  const values = await loadValues(release, { tree, deployed: revision?.config ?? {}, defaults, decrypt });
  const traits = traitsOf(chart, values.merged);
  const { postRenderer, enableDns } = release.args.privileged;
  const random = traits.random || postRenderer !== undefined || enableDns;
  return { release, tree, chart, defaults, values, traits: { ...traits, random }, ownKinds: [] };
}

/** All that one side of a release takes from the repository. */
export async function loadSide(
  release: Release,
  checkout: Checkout,
  loading: Loading & { parsed: Map<string, Doc[]> },
): Promise<Side> {
  const { revision, parsed } = loading;
  const input = await loadInput(release, checkout, loading);
  const { chart, defaults, values } = input;
  const files = release.args.skipCrds ? [] : crdFiles(chart, mergeValues(defaults, values.merged));
  const inFiles = files.map(([name, content]) => {
    const isStored = revision !== undefined && isAsStored(name, content, chart, revision);
    const parse = () => parseManifest(decodeText(content), name, parsed, isStored);
    return {
      isStored,
      docs: cached(
        cached(parsedFiles, parsed, () => new Map()),
        content,
        parse,
      ),
    };
  });
  const crds = inFiles.flatMap(({ docs }) => docs);
  return {
    ...input,
    config: checkout.config,
    crds,
    storedCrds: inFiles.flatMap(({ isStored, docs }) => (isStored ? docs : [])),
    ownKinds: crds.filter(isCrd).flatMap((crd) => kindsDefinedBy(crd.body)),
  };
}

/** Whether a chart's own files are those that a revision was made from. */
function hasStoredFiles({ files }: Chart, revision: Revision): boolean {
  const stored = [...getList(revision.chart, 'templates'), ...getList(revision.chart, 'files')];
  const own = [...files].filter(([file]) => !/^(Chart\.(yaml|lock)|values\.(yaml|schema\.json))$/.test(file));
  return stored.length === own.length && own.every(([file, content]) => storesFile(revision, file, content));
}

function hasStoredVersions(chart: Chart, revision: Revision): boolean {
  const versionsIn = (metadata: Maybe) => [
    get(metadata, 'version'),
    get(metadata, 'appVersion'),
    ...getList(metadata, 'dependencies').map((dependency) => get(dependency, 'version')),
  ];
  const known = versionsIn(chart.raw).map(String);
  return versionsIn(revision.chart.metadata).every((version) => known.includes(String(version)));
}

/** Whether it is the chart of a revision. Subcharts are not stored, so only downloaded ones can be told, by version. */
export function isDeployedChart(chart: Chart, revision: Revision): boolean {
  return (
    chart.subcharts.every((subchart) => subchart.folder === undefined) &&
    hasStoredVersions(chart, revision) &&
    hasStoredFiles(chart, revision)
  );
}

/** As Helm stores a `Chart.yaml`. */
const withoutEmpty = (metadata: JsonMap) =>
  mapValues(metadata, (value) => (!value || isEmpty(value) ? undefined : value));

/** Whether a render could differ from the stored manifest only in what is looked up, generated or asked of the cluster. */
export function reproduces({ chart, traits, values, release }: RenderInput, revision: Revision): boolean {
  const { postRenderer, enableDns } = release.args.privileged;
  if (release.postRender || postRenderer || enableDns) return false;
  if (traits.needsDryRun || chart.subcharts.length) return false;
  return (
    hasStoredFiles(chart, revision) &&
    equal(withoutEmpty(chart.raw), revision.chart.metadata) &&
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
