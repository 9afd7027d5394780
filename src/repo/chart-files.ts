import { posix } from 'node:path';
import picomatch from 'picomatch';
import { FileError } from '../errors.ts';
import { limits } from '../limits.ts';
import { decodeText } from '../text.ts';
import { isInside, type Tree } from './tree.ts';

type Ignores = (file: string, isFolder: boolean) => boolean;

/** `.helmignore`, with Helm's own reading of `!`: it ignores everything that the pattern does not match. */
function parseHelmIgnore(text: string): Ignores {
  const lines = text
    .split('\n')
    .map((line) => line.trim())
    .filter((line) => line && !line.startsWith('#'));
  const rules = lines.map((line): Ignores => {
    const [negated, foldersOnly] = [line.startsWith('!'), line.endsWith('/')];
    const pattern = line.replace(/^!|\/$/g, '');
    const isMatch = picomatch(pattern.replace(/^\//, '') || '/', {
      dot: true,
      nobrace: true,
      noextglob: true,
      nonegate: true,
    });
    return (file, isFolder) =>
      negated !== ((isFolder || !foldersOnly) && isMatch(pattern.includes('/') ? file : posix.basename(file)));
  });
  return (file, isFolder) => /^templates\/\.[^/]+$/.test(file) || rules.some((rule) => rule(file, isFolder));
}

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
  );
  const files = new Map<string, string>();
  const walk = (real: string, inChart: string, above: string[]) => {
    for (const [name, type] of tree.list(real)) {
      const [file, here] = [posix.join(inChart, name), posix.join(real, name)];
      if (ignores(file, type === 'folder')) continue;
      const target = type === 'link' || type === 'submodule' ? tree.resolve(here, trail) : here;
      if (type === 'link') trail.add(target);
      const targetType = tree.typeAt(target);
      if (!targetType) throw new FileError(here, undefined, 'is a symbolic link to nothing.');
      if (targetType === 'file') files.set(file, target);
      else if ([...above, real].some((folder) => isInside(folder, target)) && type === 'link') {
        throw new FileError(here, undefined, 'is a symbolic link to a folder that contains it.');
      } else if (!ignores(file, true)) walk(target, file, [...above, real]);
      if (files.size > limits.chartFiles)
        throw new FileError(folder, undefined, `has more than ${limits.chartFiles} files.`);
    }
  };
  walk(folder, '', []);
  return files;
}
