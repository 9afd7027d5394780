import fs from 'node:fs';
import path from 'node:path';
import { parse, stringify } from 'yaml';
import { readTree } from '../test/support/system.mjs';

/** The values that give every pod of a chart one annotation. */
function annotating(defaults, text) {
  const entries = Object.entries(defaults ?? {}).flatMap(([key, value]) => {
    if (key === 'podAnnotations') return [[key, { bench: text }]];
    const inner = value?.constructor === Object ? annotating(value, text) : {};
    return Object.keys(inner).length ? [[key, inner]] : [];
  });
  return Object.fromEntries(entries);
}

/** A workload for an unpacked chart with its dependencies. The change is one annotation of its pods. */
export function workloadOf(folder) {
  const files = Object.entries(readTree(folder)).map(([file, text]) => [
    `charts/web/${file}`,
    Buffer.from(text, 'latin1'),
  ]);
  const defaults = parse(fs.readFileSync(path.join(folder, 'values.yaml'), 'utf8'), { uniqueKeys: false });
  const values = (text) => ({ 'prod.yaml': stringify(annotating(defaults, text)) });
  const make = () => ({
    base: { ...Object.fromEntries(files), ...values('old') },
    head: values('new'),
    values: ['prod.yaml'],
    isPublic: true,
  });
  return [path.basename(folder), { sizes: [1], make }];
}
