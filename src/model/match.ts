import { cached } from './data/collections.ts';

/** Fields that a rule's `when` or an `ignore` entry can name. Each takes one pattern or several. */
export type Matcher = Partial<
  Record<'environment' | 'release' | 'namespace' | 'kind' | 'name' | 'action' | 'cause' | 'path', string | string[]>
>;
export type Subject = Partial<Record<Exclude<keyof Matcher, 'path'>, string>>;

const compiled = new Map<string, RegExp>();

/** Only `*` is special. Globs would not do: paths hold brackets, and label keys hold slashes. */
const wildcard = (pattern: string) => pattern.replace(/[\\^$.+?()[\]{}|]/g, '\\$&').replace(/\*+/g, '.*');

export const matchesName = (pattern: string, name: string): boolean =>
  cached(compiled, `name ${pattern}`, () => new RegExp(`^${wildcard(pattern)}$`, 's')).test(name);

/** `a["b.c"]` may also be written `a.b.c`. */
const plain = (path: string) => path.replace(/\[["']([^\]]*)["']\]/g, '.$1').replace(/^\./, '');

/** Whether `path` is the field that the pattern names, or lies inside it. */
export const matchesPath = (pattern: string, path: string) =>
  cached(compiled, `path ${pattern}`, () => new RegExp(`^${wildcard(plain(pattern))}($|[.[])`, 's')).test(plain(path));

const oneOf = (patterns: string | string[] | undefined, test: (pattern: string) => boolean) =>
  patterns === undefined || [patterns].flat().some(test);

/** `paths` is called only if the matcher names a path. */
export function matches({ path, ...names }: Matcher, subject: Subject, paths: () => string[]): boolean {
  return (
    Object.entries(names).every(([key, patterns]) =>
      oneOf(patterns, (pattern) => matchesName(pattern, subject[key as keyof Subject] ?? '')),
    ) && oneOf(path, (pattern) => paths().some((candidate) => matchesPath(pattern, candidate)))
  );
}
