import { posix } from 'node:path';
import { gzipSync } from 'node:zlib';
import { type ContentSource, packTar } from 'modern-tar/fs';
import { cached } from '../../model/data/collections.ts';
import { cutSchemas } from '../../model/objects/schema-text.ts';
import { CANARY_TEMPLATE } from '../cluster/gateway.ts';
import { callGraphOf } from './call-graph.ts';
import { type Chart, usesOf } from './chart.ts';
import { codeOf, shiftClock } from './template-code.ts';

/** A chart as helm gets it. As a folder, its `.helmignore` would also apply to the dependencies that were built. */
export interface Archive {
  bytes: Buffer;
  /** The schemas that were cut out of its templates, and that belong back in the manifest. */
  schemas: string[];
}

export interface Packing {
  /** For a render against the gateway. */
  hasCanary: boolean;
  shiftsClock: boolean;
  /** A post-renderer must see everything. */
  isWhole: boolean;
  codeInData: string;
}

const isInCrds = (file: string) => file.startsWith('crds/');
const mayReadCrds = (code: string) => /"crds\b[^".]*[/"]|\.Files\b(?!\.\w+\s+"[\w.-]+[/"])/.test(code);

/** The chart and subcharts whose `crds/` a template may read. No other render takes that folder, which can be megabytes. */
function readersOfCrds(top: Chart, codeInData: string): Set<Chart> {
  const placesIn = (chart: Chart, prefix: string): { chart: Chart; prefix: string }[] => [
    { chart, prefix },
    ...usesOf(chart).flatMap((use) => placesIn(use.chart, `${prefix}charts/${use.key}/`)),
  ];
  const places = placesIn(top, '/').filter(({ chart }) => [...chart.files.keys()].some(isInCrds));
  if (!places.length) return new Set();
  const readers = [...callGraphOf(top, codeInData).reaching(mayReadCrds)];
  // A template has the files of its own chart, and through `.Subcharts` those of others.
  const crossesCharts = /Subcharts\b/.test(codeOf(top) + codeInData);
  const isRead = (prefix: string) => readers.some((name) => crossesCharts || name.startsWith(`${prefix}templates/`));
  return new Set(places.filter(({ prefix }) => isRead(prefix)).map(({ chart }) => chart));
}

async function pack(chart: Chart, { hasCanary, shiftsClock, isWhole, codeInData }: Packing): Promise<Archive> {
  const code = codeOf(chart) + codeInData;
  const readers = readersOfCrds(chart, codeInData);
  const schemas: string[] = [];
  function contentOf(file: string, content: Buffer): Buffer {
    const edited = shiftsClock ? shiftClock(content) : content;
    const isTemplate = /^templates\/(.*\/)?[^_/][^/]*$/.test(file);
    if (isWhole || !isTemplate || !content.includes('openAPIV3Schema')) return edited;
    // Text that is included elsewhere may be indented or hashed.
    const text = edited.toString();
    const isIncluded = code.includes(posix.basename(file)) || /\{\{-?\s*(define|block)\b/.test(text);
    return isIncluded ? edited : Buffer.from(cutSchemas(text, schemas));
  }
  const entryOf = (target: string, content: Buffer): ContentSource => ({ type: 'content', target, content });
  const entriesOf = (part: Chart, folder: string): ContentSource[] => [
    ...[...part.files]
      .filter(([file]) => readers.has(part) || !isInCrds(file))
      .map(([file, content]) => entryOf(`${folder}/${file}`, contentOf(file, content))),
    ...part.subcharts.flatMap((subchart, i) => entriesOf(subchart, `${folder}/charts/sub${i}`)),
  ];
  const canary = hasCanary ? [entryOf('chart/templates/helm-plan-canary.yaml', Buffer.from(CANARY_TEMPLATE))] : [];
  const tar = Buffer.concat(await packTar([...entriesOf(chart, 'chart'), ...canary], { concurrency: 1 }).toArray());
  // Not compressed, and in one piece.
  return { bytes: gzipSync(tar, { level: 0, chunkSize: tar.length + 4096 }), schemas };
}

const archives = new WeakMap<Chart, Map<string, Promise<Archive>>>();

/** All renders of a chart share it. */
export function archiveOf(chart: Chart, packing: Packing): Promise<Archive> {
  return cached(
    cached(archives, chart, () => new Map()),
    JSON.stringify(packing),
    () => pack(chart, packing),
  );
}
