import { promisify } from 'node:util';
import { gzip } from 'node:zlib';
import { escapeLikeGo, type JsonMap, toJson } from '../../model/data/json.ts';
import { MOST_RECORD_BYTES, type RecordSize } from '../../model/facts.ts';
import type { Chart } from './chart.ts';
import { fullManifest, type Revision, storesFile } from './record.ts';

/** Helm keeps these in fields of their own. */
const PARSED_FILE = /^(Chart\.(yaml|lock)|values\.yaml)$/;

/** Text that stays can pack a little worse beside new text. */
const SAFE_SHARE = 0.9;

const inBase64 = (bytes: number) => Math.ceil((bytes * 4) / 3);
const packedSize = async (text: string, level: number) => inBase64((await promisify(gzip)(text, { level })).length);

/** What the deployed record has, and all that is new as if it did not pack at all. */
function boundFrom(deployed: Revision, files: [string, Buffer][], valuesText: string, manifest: string): number {
  const known = new Set(fullManifest(deployed).split('\n---\n'));
  const added = [
    valuesText.length,
    ...files.map(([name, content]) => (storesFile(deployed, name, content) ? 0 : inBase64(content.length))),
    ...manifest.split('\n---\n').map((text) => (known.has(text) ? 0 : Buffer.byteLength(text))),
  ];
  return (deployed.bytes ?? Infinity) + inBase64(added.reduce((sum, bytes) => sum + bytes));
}

/** The size of the record that an upgrade would store: base64 of gzipped JSON, in which each file is base64 too. */
export async function recordSize(
  chart: Chart,
  defaults: JsonMap,
  values: JsonMap,
  manifest: string,
  deployed?: Revision,
): Promise<RecordSize> {
  const files = [...chart.files].filter(([name]) => !PARSED_FILE.test(name));
  const valuesText = escapeLikeGo(toJson([chart.raw, defaults, values]));
  const unpacked = files.reduce(
    (sum, [, content]) => sum + inBase64(content.length),
    valuesText.length + manifest.length,
  );
  if (inBase64(unpacked) < MOST_RECORD_BYTES) return { bytes: inBase64(unpacked), largest: [] };
  const fromDeployed = deployed ? boundFrom(deployed, files, valuesText, manifest) : Infinity;
  if (fromDeployed < MOST_RECORD_BYTES * SAFE_SHARE) return { bytes: fromDeployed, largest: [] };

  const parts: [name: string, text: string][] = [
    ...files
      .sort(([a], [b]) => Number(a > b) - Number(a < b))
      .map(([name, content]): [string, string] => [name, toJson({ name, data: content.toString('base64') })]),
    ['the values', valuesText],
    ['the manifest', escapeLikeGo(toJson(manifest))],
  ];
  const whole = parts.map(([, text]) => text).join();
  // The fastest level packs less well than Helm's, so what fits there fits.
  const bound = await packedSize(whole, 1);
  const bytes = bound <= MOST_RECORD_BYTES ? bound : await packedSize(whole, 9);
  if (bytes <= MOST_RECORD_BYTES) return { bytes, largest: [] };

  const candidates = parts.sort((a, b) => b[1].length - a[1].length).slice(0, 20);
  const sizes = await Promise.all(
    candidates.map(async ([name, text]): Promise<[string, number]> => [name, await packedSize(text, 6)]),
  );
  return { bytes, largest: sizes.sort((a, b) => b[1] - a[1]).slice(0, 3) };
}
