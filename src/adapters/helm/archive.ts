import { posix } from 'node:path';
import { gzipSync } from 'node:zlib';
import { type ContentSource, packTar } from 'modern-tar/fs';
import { cached } from '../../model/data/collections.ts';
import { cutSchemas } from '../../model/objects/schema-text.ts';
import { CANARY_TEMPLATE } from '../cluster/gateway.ts';
import { scratchFile } from '../system/cleanup.ts';
import type { Chart } from './chart.ts';
import { codeOf, shiftClock } from './traits.ts';

/** A chart as helm gets it. As a folder, its `.helmignore` would also apply to the dependencies that were built. */
export interface Archive {
  file: string;
  /** The schemas that were cut out of its templates, and that belong back in the manifest. */
  schemas: string[];
}

export interface Packing {
  /** For a render against the gateway. */
  hasCanary: boolean;
  shiftsClock: boolean;
  /** A post-renderer must see everything. */
  isWhole: boolean;
  codeInValues: string;
}

async function pack(chart: Chart, { hasCanary, shiftsClock, isWhole, codeInValues }: Packing): Promise<Archive> {
  const code = codeOf(chart) + codeInValues;
  // A render does not take `crds/`, unless a template reads it.
  const readsCrds = /"crds\b[^".]*[/"]|\.Files\b(?!\.\w+\s+"[\w.-]+[/"])/.test(code);
  const schemas: string[] = [];
  function contentOf(file: string, content: Buffer): Buffer | undefined {
    if (file.startsWith('crds/') && !readsCrds) return undefined;
    const edited = shiftsClock ? shiftClock(content) : content;
    const isTemplate = /^templates\/(.*\/)?[^_/][^/]*$/.test(file);
    if (isWhole || !isTemplate || !content.includes('openAPIV3Schema')) return edited;
    // Text that is included elsewhere may be indented or hashed.
    const text = edited.toString();
    const isIncluded = code.includes(posix.basename(file)) || /\{\{-?\s*(define|block)\b/.test(text);
    return isIncluded ? edited : Buffer.from(cutSchemas(text, schemas));
  }
  const entryOf = (target: string, content: Buffer | undefined): ContentSource[] =>
    content ? [{ type: 'content', target, content }] : [];
  const entriesOf = ({ files, subcharts }: Chart, folder: string): ContentSource[] => [
    ...[...files].flatMap(([file, content]) => entryOf(`${folder}/${file}`, contentOf(file, content))),
    ...subcharts.flatMap((subchart, i) => entriesOf(subchart, `${folder}/charts/sub${i}`)),
  ];
  const canary = entryOf('chart/templates/helm-plan-canary.yaml', hasCanary ? Buffer.from(CANARY_TEMPLATE) : undefined);
  const tar = Buffer.concat(await packTar([...entriesOf(chart, 'chart'), ...canary], { concurrency: 1 }).toArray());
  return { file: scratchFile('chart.tgz', gzipSync(tar, { level: 0 })), schemas };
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
