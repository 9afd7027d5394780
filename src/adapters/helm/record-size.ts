import { promisify } from 'node:util';
import { gzip } from 'node:zlib';
import { escapeLikeGo, type JsonMap, toJson } from '../../model/data/json.ts';
import { MOST_RECORD_BYTES, type RecordSize } from '../../model/facts.ts';
import type { Chart } from './chart.ts';

/** Helm keeps these in fields of their own. */
const PARSED_FILE = /^(Chart\.(yaml|lock)|values\.yaml)$/;

const inBase64 = (bytes: number) => Math.ceil((bytes * 4) / 3);
const packedSize = async (text: string, level: number) => inBase64((await promisify(gzip)(text, { level })).length);

/** The size of the record that an upgrade would store: base64 of gzipped JSON, in which each file is base64 too. */
export async function recordSize(
  chart: Chart,
  defaults: JsonMap,
  values: JsonMap,
  manifest: string,
): Promise<RecordSize> {
  const files = [...chart.files].filter(([name]) => !PARSED_FILE.test(name));
  const valuesText = escapeLikeGo(toJson([chart.raw, defaults, values]));
  const unpacked = files.reduce(
    (sum, [, content]) => sum + inBase64(content.length),
    valuesText.length + manifest.length,
  );
  if (inBase64(unpacked) < MOST_RECORD_BYTES) return { bytes: inBase64(unpacked), largest: [] };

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
