import { gzipSync } from 'node:zlib';
import { cached } from '../../model/data/collections.ts';
import {
  get,
  getList,
  getMap,
  getText,
  isMap,
  type JsonMap,
  type Maybe,
  parseJson,
  toJson,
} from '../../model/data/json.ts';
import { ClusterError } from '../../model/errors.ts';
import { limits } from '../../model/limits.ts';
import { type Doc, parseManifest } from '../../model/objects/manifest.ts';
import { gunzip } from '../system/gzip.ts';

/** One stored revision of a release. */
export interface Revision {
  name: string;
  namespace: string;
  version: number;
  status: string;
  /** When it got that status, in milliseconds. */
  since: number;
  serverSide: boolean;
  /** The values that it was deployed with. */
  config: JsonMap;
  chart: JsonMap;
  manifest: string;
  hooks: { source: string; manifest: string }[];
  /** The size of its record. */
  bytes?: number;
}

const corrupt = (object: JsonMap) =>
  new ClusterError(
    `The release record \`${getText(object, 'metadata', 'namespace')}/${getText(object, 'metadata', 'name')}\` is corrupt. Restore or delete it.`,
  );

/** The JSON in a release's Secret or ConfigMap. */
export function recordText(object: JsonMap): string {
  try {
    const data = getText(object, 'data', 'release') ?? '';
    const packed = Buffer.from(object.type ? Buffer.from(data, 'base64').toString('latin1') : data, 'base64');
    return (packed[0] === 0x1f ? gunzip(packed, limits.replyBytes) : packed).toString();
  } catch {
    throw corrupt(object);
  }
}

export function revisionFrom(record: JsonMap): Revision {
  return {
    name: getText(record, 'name') ?? '',
    namespace: getText(record, 'namespace') ?? '',
    version: Number(record.version),
    status: getText(record, 'info', 'status') ?? 'unknown',
    since: Math.max(...['last_deployed', 'deleted'].map((key) => Date.parse(getText(record, 'info', key) ?? '') || 0)),
    serverSide: record.apply_method === 'ssa',
    config: getMap(record, 'config'),
    chart: getMap(record, 'chart'),
    manifest: getText(record, 'manifest') ?? '',
    hooks: getList(record, 'hooks').map((hook) => ({
      source: getText(hook, 'path') ?? '',
      manifest: getText(hook, 'manifest') ?? '',
    })),
  };
}

export function decodeRevision(object: JsonMap): Revision {
  const text = recordText(object);
  try {
    const record = parseJson(text);
    // A Secret's data is in base64 once more.
    const bytes = (getText(object, 'data', 'release')?.length ?? 0) * (object.type ? 3 / 4 : 1);
    if (isMap(record) && get(record, 'chart', 'metadata') && record.version) return { ...revisionFrom(record), bytes };
  } catch {
    // Reported below.
  }
  throw corrupt(object);
}

/** The manifest and hooks in one text, as `helm template` prints them. */
export const fullManifest = ({ manifest, hooks }: Pick<Revision, 'manifest' | 'hooks'>): string =>
  manifest + hooks.map((hook) => `---\n# Source: ${hook.source}\n${hook.manifest.replace(/\n$/, '')}\n`).join('');

export const docsOf = (revision: Revision, cache?: Map<string, Doc[]>): Doc[] =>
  parseManifest(fullManifest(revision), `revision ${revision.version}`, cache, true);

/**
 * The one record that a dry run sees: deployed, with the newest revision's number and the baseline's values. It has no
 * manifest, so that helm neither parses the old one nor trips over a kind that is no longer served.
 */
export function standInRecord(baseline: Revision, version: number): JsonMap {
  const { name, namespace, config, chart } = baseline;
  const record = {
    name,
    namespace,
    version,
    info: { status: 'deployed' },
    config,
    chart: { metadata: chart.metadata, values: chart.values },
  };
  const labels = { owner: 'helm', name, status: 'deployed', version: String(version) };
  return {
    metadata: { name: `sh.helm.release.v1.${name}.v${version}`, namespace, labels },
    type: 'helm.sh/release.v1',
    data: { release: btoa(gzipSync(toJson(record), { level: 1 }).toString('base64')) },
  };
}

const encoded = new WeakMap<Buffer, string>();
const fileTexts = new WeakMap<Revision, Map<Maybe, Maybe>>();

/** Whether a revision's chart has a file with this content. */
export function storesFile(revision: Revision, name: string, content: Buffer): boolean {
  const entries = () => [...getList(revision.chart, 'templates'), ...getList(revision.chart, 'files')];
  const texts = cached(
    fileTexts,
    revision,
    () => new Map(entries().map((file) => [get(file, 'name'), get(file, 'data')])),
  );
  return texts.get(name) === cached(encoded, content, () => content.toString('base64'));
}
