import { posix } from 'node:path';
import { decodeText } from '../../model/bytes.ts';
import { FileError } from '../../model/errors.ts';
import { limits } from '../../model/limits.ts';
import { isInside, type Tree } from '../git/tree.ts';
import { parseHelmIgnore } from './helm-ignore.ts';

/**
 * The files that Helm loads from a chart's folder, each with the path that it really has. `trail` gets the symbolic
 * links on the way and their targets.
 */
export async function listChartFiles(
  tree: Tree,
  folder: string,
  trail = new Set<string>(),
): Promise<Map<string, string>> {
  const ignoreFile = posix.join(folder, '.helmignore');
  const ignores = parseHelmIgnore(
    tree.isFile(ignoreFile) ? decodeText(await tree.read(ignoreFile, limits.valuesBytes)) : '',
    ignoreFile,
  );
  const files = new Map<string, string>();
  const add = (file: string, real: string) => {
    if (files.set(file, real).size > limits.chartFiles)
      throw new FileError(folder, undefined, `has more than ${limits.chartFiles} files.`);
  };
  const walk = (real: string, inChart: string, above: string[]) => {
    for (const [name, type] of tree.list(real)) {
      const file = inChart ? `${inChart}/${name}` : name;
      const here = real ? `${real}/${name}` : name;
      if (type === 'file') {
        if (!ignores(file, false)) add(file, here);
        continue;
      }
      // Helm follows a link before it looks at the rules, so even an ignored one must lead somewhere.
      if (type !== 'link' && ignores(file, true)) continue;
      if (type === 'link' && ignores(file, true) && ignores(file, false) && !tree.isBrokenLink(here)) continue;
      const target = type === 'link' || type === 'submodule' ? tree.resolve(here, trail) : here;
      if (type === 'link') trail.add(target);
      const targetType = tree.typeAt(target);
      if (!targetType) throw new FileError(here, undefined, 'is a symbolic link to nothing.');
      if (ignores(file, targetType !== 'file')) continue;
      if (targetType === 'file') add(file, target);
      else if ([...above, real].some((folder) => isInside(folder, target)) && type === 'link') {
        throw new FileError(here, undefined, 'is a symbolic link to a folder that contains it.');
      } else walk(target, file, [...above, real]);
    }
  };
  walk(folder, '', []);
  return files;
}
