import { posix } from 'node:path';
import picomatch from 'picomatch';
import { isInside, type Tree } from '../adapters/git/tree.ts';
import { type LoadedConfig, toolEntries } from './config/load.ts';
import { listed } from './config/schema.ts';
import { contextOf, emptyListing, isInScope, type PlanRequest, type Source } from './source.ts';

/** One helmfile in one environment. */
export interface Entry {
  path: string;
  environment?: string;
  /** From the config. It wins over helmfile's own. */
  context?: string;
  selectors: string[];
  passEnv: string[];
  watch: string[];
}

const rootHelmfile = (tree: Tree) =>
  ['helmfile.yaml', 'helmfile.yaml.gotmpl', 'helmfile.d'].find((name) => tree.list('').has(name));

/** Each configured helmfile in each of its environments or, where nothing is configured, the one at the root. */
function entriesOf(config: LoadedConfig | undefined, tree: Tree, { settings, environments }: PlanRequest): Entry[] {
  const root = config && (config.expanded.length || toolEntries(config).length) ? undefined : rootHelmfile(tree);
  const named = Object.keys(config?.environments ?? {});
  const implicit = root ? [{ path: root, environment: named.length ? named : environments }] : [];
  const entries: NonNullable<LoadedConfig['helmfiles']> = config?.helmfiles ?? implicit;
  return entries.flatMap((entry) => {
    const own = listed(entry.environment);
    return (own.length ? own : [undefined]).map((environment) => ({
      path: entry.path,
      environment,
      selectors: listed(entry.selectors),
      watch: listed(entry.watch),
      passEnv: settings.trust.passEnv(entry.path, environment),
      context: entry['kube-context'] ?? contextOf(config, environment),
    }));
  });
}

const isSame = (a: Entry, b: Entry) => a.path === b.path && a.environment === b.environment;

function isAffected(entry: Entry, baseEntries: Entry[], { all, workspace }: PlanRequest): boolean {
  if (all || !baseEntries.some((old) => JSON.stringify(old) === JSON.stringify(entry))) return true;
  const isWatched = entry.watch.length ? picomatch(entry.watch, { dot: true }) : () => true;
  return [...workspace.changed].some((file) => isWatched(file) || isInside(file, posix.normalize(entry.path)));
}

/** Runs the helmfiles that this change can affect, on both sides. */
export const fromHelmfiles: Source = async (request, engine) => {
  const { workspace, settings } = request;
  const inScope = (entry: Entry) => isInScope(request, entry);
  const entries = entriesOf(settings.head, workspace.head, request);
  const baseEntries = entriesOf(settings.base, workspace.base, request).filter(inScope);
  const running = entries.filter((entry) => inScope(entry) && isAffected(entry, baseEntries, request));
  const hasLeft = (old: Entry) => !entries.some((entry) => isSame(entry, old));
  const runningOnBase = baseEntries.filter((old) => hasLeft(old) || running.some((entry) => isSame(entry, old)));
  const listing = {
    ...emptyListing(entries, request),
    reads: async (file: string) => entries.some(({ path }) => isInside(file, path)),
  };
  if (!running.length && !runningOnBase.length) return listing;
  const { readHelmfiles } = await import('./helmfile/read.ts');
  return readHelmfiles({ head: running, base: runningOnBase }, listing, request, engine);
};
