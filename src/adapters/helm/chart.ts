import { posix } from 'node:path';
import { decodeText } from '../../model/bytes.ts';
import { cached, groupBy } from '../../model/data/collections.ts';
import { buildMap, equal, get, getList, getMap, getText, isMap, type JsonMap } from '../../model/data/json.ts';
import { parseYaml, toYaml } from '../../model/data/yaml.ts';
import { FileError, messageOf } from '../../model/errors.ts';
import { inMiB, limits } from '../../model/limits.ts';
import { mergeValues } from '../../model/values.ts';
import { gunzip } from '../system/gzip.ts';
import { type Metadata, parseMetadata } from './metadata.ts';

/** A chart in memory, with its dependencies unpacked. */
export interface Chart extends Metadata {
  /** Its own files, without those under `charts/`. */
  files: Map<string, Buffer>;
  subcharts: Chart[];
  /** Its folder in the repository, if it has one. */
  folder?: string;
  /** A tool made it from the repository, and perhaps from private inputs. */
  isBuilt?: boolean;
  /** Of its manifest in an OCI registry. */
  digest?: string;
}

/** The chart with other fields in its `Chart.yaml`, as `helm package --version` makes it. */
export function withMetadata(chart: Chart, fields: JsonMap): Chart {
  const raw = { ...chart.raw, ...fields };
  if (equal(raw, chart.raw)) return chart;
  const files = new Map(chart.files).set('Chart.yaml', Buffer.from(toYaml(raw)));
  return { ...chart, raw, files, version: String(raw.version) };
}

const unpacked = new WeakMap<Buffer, Promise<Chart>>();

export async function chartFromFiles(all: Map<string, Buffer>, label: string, folder?: string): Promise<Chart> {
  const chartFile = all.get('Chart.yaml');
  if (!chartFile) throw new FileError(label || '.', undefined, 'is not a chart: it has no Chart.yaml.');
  const parts = groupBy(all, ([file]) => /^charts\/([^/]+)/.exec(file)?.[1] ?? '');
  const subcharts: Chart[] = [];
  for (const [name, files] of parts) {
    if (!name || /^[._]|\.prov$/.test(name)) continue;
    const where = posix.join(label, 'charts', name);
    const inner = new Map(files.map(([file, content]) => [file.slice(`charts/${name}/`.length), content]));
    subcharts.push(
      await (name.endsWith('.tgz')
        ? cached(unpacked, files[0][1], () => chartFromArchive(files[0][1], where))
        : chartFromFiles(inner, where, folder === undefined ? folder : where)),
    );
  }
  return {
    ...parseMetadata(chartFile, all.get('requirements.yaml'), label),
    files: new Map(parts.get('')),
    subcharts,
    folder,
  };
}

export async function chartFromArchive(archive: Buffer, label: string): Promise<Chart> {
  const { unpackTar } = await import('modern-tar');
  const files = new Map<string, Buffer>();
  try {
    for (const { header, data } of await unpackTar(gunzip(archive, limits.chartBytes))) {
      const file = posix.normalize(header.name.replaceAll('\\', '/').split('/').slice(1).join('/'));
      if (/^(\.\.(\/|$)|\/|\w:)/.test(file)) throw new Error('it holds a path that leaves the chart');
      if (header.type === 'file') files.set(file, Buffer.from(data ?? []));
    }
  } catch (error) {
    throw new FileError(
      label,
      undefined,
      `is not a chart archive of at most ${inMiB(limits.chartBytes)}: ${messageOf(error)}.`,
    );
  }
  return chartFromFiles(files, label);
}

/** Helm merges the documents of a values file, and lets a repeated key win. */
export function parseValues(content: Buffer, file: string): JsonMap {
  return parseYaml(decodeText(content), file, { onDuplicate() {} }).reduce<JsonMap>((merged, document) => {
    if (!isMap(document)) throw new FileError(file, undefined, 'must hold a map of values.');
    return mergeValues(merged, document);
  }, {});
}

const parsedValues = new WeakMap<Buffer, JsonMap>();

export function ownValues(chart: Chart): JsonMap {
  const content = chart.files.get('values.yaml') ?? Buffer.alloc(0);
  const file = posix.join(chart.folder ?? chart.name, 'values.yaml');
  return cached(parsedValues, content, () => parseValues(content, file));
}

/** Each use of a subchart, under the name that values and template paths know it by. */
export function usesOf({ subcharts, dependencies }: Chart) {
  return subcharts.flatMap((chart) => {
    const named = dependencies.filter(({ name }) => name === chart.name);
    const uses = named.map(({ alias, raw }) => ({ key: alias ?? chart.name, chart, raw }));
    return uses.length ? uses : [{ key: chart.name, chart, raw: null }];
  });
}

/** The defaults of the subcharts, each under its key. */
export function subchartDefaults(chart: Chart): JsonMap {
  const uses = new Map(usesOf(chart).map((use) => [use.key, use.chart]));
  return buildMap(uses.keys(), (key) => defaultValues(uses.get(key) as Chart));
}

const mergedValues = new WeakMap<Chart, JsonMap>();

export const defaultValues = (chart: Chart): JsonMap =>
  cached(mergedValues, chart, () => mergeValues(subchartDefaults(chart), ownValues(chart)));

/** The files in `crds/` of the chart and of its enabled subcharts, by the name that Helm gives them. */
export function crdFiles(
  chart: Chart,
  values: JsonMap,
  prefix = chart.name,
  tags = getMap(values, 'tags'),
): [string, Buffer][] {
  const own = [...chart.files].filter(([file]) => /^crds\/.*\.(ya?ml|json)$/i.test(file));
  const enabled = usesOf(chart).filter(({ raw }) => {
    const conditions = (getText(raw, 'condition') ?? '')
      .split(',')
      .map((condition) => get(values, ...condition.trim().split('.')));
    const tagged = getList(raw, 'tags').map((tag) => get(tags, String(tag)));
    return conditions.find((value) => typeof value === 'boolean') ?? (tagged.includes(true) || !tagged.includes(false));
  });
  return [
    ...own.map(([file, content]): [string, Buffer] => [`${prefix}/${file}`, content]),
    ...enabled.flatMap(({ key, chart: subchart }) => {
      const inner = {
        ...getMap(values, key),
        global: mergeValues(getMap(values, key, 'global'), getMap(values, 'global')),
      };
      return crdFiles(subchart, inner, `${prefix}/charts/${key}`, tags);
    }),
  ];
}

/** The repository's file for a name such as `app/charts/db/templates/x.yaml`. For a downloaded subchart, its parent's Chart.yaml. */
export function fileOfSource(chart: Chart, source: string): string | undefined {
  const inChart = source.slice(source.indexOf('/') + 1);
  if (chart.folder === undefined) return undefined;
  if (chart.files.has(inChart)) return posix.join(chart.folder, inChart);
  const use = usesOf(chart).find(({ key }) => inChart.startsWith(`charts/${key}/`));
  return use && (fileOfSource(use.chart, inChart.slice('charts/'.length)) ?? posix.join(chart.folder, 'Chart.yaml'));
}
