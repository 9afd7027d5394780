import path from 'node:path';
import type { Git } from '../../adapters/git/git.ts';
import type { Tree } from '../../adapters/git/tree.ts';
import { parseValues } from '../../adapters/helm/chart.ts';
import { unseal } from '../../adapters/helm/encrypted.ts';
import { equal, type Json, type JsonMap } from '../../model/data/json.ts';
import { at, forEachLeaf, keysBeforeList } from '../../model/data/path.ts';
import { attempt, UserError } from '../../model/errors.ts';
import { limits } from '../../model/limits.ts';
import { mergeValues } from '../../model/values.ts';

/* Finds the values files that a release was deployed with. */

/** Every YAML file that could be a values file. */
export async function candidateFiles(git: Git, tree: Tree): Promise<Map<string, JsonMap>> {
  const listed = await git.files('*.yaml', '*.yml');
  const files = new Map<string, JsonMap>();
  for (const file of listed.filter((name) => !/(^|\/)(\.github|templates|crds)\/|(^|\/)Chart\.yaml$/.test(name))) {
    if (path.basename(file) === 'values.yaml' && tree.isFile(path.posix.join(file, '../Chart.yaml'))) continue;
    const values = await attempt(tree.read(file, limits.valuesBytes).then((content) => parseValues(content, file)));
    if (!(values instanceof UserError) && !('apiVersion' in values && 'kind' in values)) files.set(file, values);
  }
  return files;
}

/** The keys of a values tree with their values. A list counts as one value, as it does for Helm. */
function entriesOf(values: JsonMap): Map<string, [string[], Json | undefined]> {
  const entries = new Map<string, [string[], Json | undefined]>();
  forEachLeaf(values, (_, steps) => {
    const keys = keysBeforeList(steps);
    if (keys.length) entries.set(keys.map((key) => key.replaceAll('.', '\\.')).join('.'), [keys, at(values, keys)]);
  });
  return entries;
}

/** The files that best explain a release's stored values, in the order in which to apply them, and the keys that none does. */
export function explain(
  deployed: JsonMap,
  candidates: Map<string, JsonMap>,
  words: string[],
): { values: string[]; keep: string[] } {
  const hints = (file: string) => words.filter((word) => file.includes(word)).length;
  const possible = [...candidates]
    .map(([file, values]) => ({ file, values: unseal(values, { deployed }).values }))
    // A release that was deployed with a file has nearly all of that file's keys.
    .filter(({ values }) => {
      const entries = [...entriesOf(values).values()];
      return entries.filter(([keys]) => at(deployed, keys) === undefined).length <= entries.length / 5;
    })
    .sort((a, b) => hints(b.file) - hints(a.file));
  const wanted = [...entriesOf(deployed)];
  const missing = (files: typeof possible) => {
    const merged = files.map(({ values }) => values).reduce(mergeValues, {});
    return wanted.filter(([, [keys, value]]) => !equal(at(merged, keys), value)).map(([key]) => key);
  };
  let chosen: typeof possible = [];
  for (;;) {
    const options = possible.flatMap((file) => [
      [...chosen, file],
      [file, ...chosen],
    ]);
    const best = options.reduce((a, b) => (missing(b).length < missing(a).length ? b : a), chosen);
    if (best === chosen) return { values: chosen.map(({ file }) => file), keep: missing(chosen) };
    chosen = best;
  }
}
