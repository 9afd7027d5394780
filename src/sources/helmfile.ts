import { posix } from 'node:path';
import picomatch from 'picomatch';
import type { Engine } from '../adapters/engine.ts';
import { failureOf } from '../adapters/failure.ts';
import { isInside, type Tree } from '../adapters/git/tree.ts';
import { once } from '../model/data/collections.ts';
import { attempt, UserError } from '../model/errors.ts';
import type { Gap } from '../model/gap.ts';
import { nothingKnown } from '../model/privacy/provenance.ts';
import type { Release } from '../model/release.ts';
import type { LoadedConfig } from './config/load.ts';
import { listed } from './config/schema.ts';
import {
  buildHelmfile,
  type Helmfile,
  type HelmfileTools,
  helmfileReleases,
  passedVariables,
  rootHelmfile,
} from './helmfile-build.ts';
import { placeKey } from './select.ts';
import { isInScope, type Listing, type PlanRequest, type Source } from './source.ts';

type Entry = Helmfile & { watch: string[] };

/** Each configured helmfile in each of its environments or, where nothing is configured, the one at the root. */
function entriesOf(config: LoadedConfig | undefined, tree: Tree, { settings, environments }: PlanRequest): Entry[] {
  const root = config?.expanded.length ? undefined : rootHelmfile(tree);
  const named = Object.keys(config?.environments ?? {});
  const implicit = root ? [{ path: root, environment: named.length ? named : environments }] : [];
  const entries: NonNullable<LoadedConfig['helmfiles']> = config?.helmfiles ?? implicit;
  return entries.flatMap((entry) => {
    const own = listed(entry.environment);
    return (own.length ? own : [undefined]).map((environment) => ({
      path: entry.path,
      environment,
      watch: listed(entry.watch),
      passEnv: settings.trust.passEnv(entry.path, environment),
      context: environment && config?.environments?.[environment]?.['kube-context'],
    }));
  });
}

const isSame = (a: Entry, b: Entry) => a.path === b.path && a.environment === b.environment;

function isAffected(entry: Entry, baseEntries: Entry[], { all, workspace }: PlanRequest): boolean {
  if (all || !baseEntries.some((old) => JSON.stringify(old) === JSON.stringify(entry))) return true;
  const isWatched = entry.watch.length ? picomatch(entry.watch, { dot: true }) : () => true;
  return [...workspace.changed].some((file) => isWatched(file) || isInside(file, posix.normalize(entry.path)));
}

/** helmfile may quote its variables, and whatever a template has read. */
async function gapOf(error: UserError, entries: Entry[], { committed }: Engine): Promise<Gap> {
  const { words } = await (await committed()).text();
  const variables = entries.flatMap((entry) => Object.values(passedVariables(entry.passEnv)).map(String));
  const provenance = { ...nothingKnown, publicWords: [words], privateTexts: variables };
  return { type: 'failure', failure: failureOf(error), echo: { provenance } };
}

async function readSide(entries: Entry[], tree: Tree, tools: HelmfileTools) {
  const results = await Promise.all(entries.map((entry) => attempt(helmfileReleases(tree, entry, tools))));
  return {
    releases: results.flatMap((result) => (result instanceof UserError ? [] : result)),
    errors: results.filter((result) => result instanceof UserError),
  };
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
  const holds = async (file: string) => entries.some(({ path }) => isInside(file, path));
  const listing: Listing = {
    head: [],
    base: [],
    isInUse: entries.length > 0,
    environments: entries.flatMap((entry) => entry.environment ?? []),
    unassigned: entries.filter((entry) => !entry.environment && !inScope(entry)).map(({ path }) => path),
    isIncomplete: !entries.every(inScope),
    reads: holds,
  };
  if (!running.length && !runningOnBase.length) return listing;

  const [helm, helmfile] = await Promise.all([engine.helm(), request.helmfile()]);
  const tools = { helm: helm.path, helmfile, timeoutSeconds: engine.timeoutSeconds };
  const reading = readSide(running, workspace.head, tools);
  const [head, base] = await Promise.all([
    reading,
    workspace.hasBase ? readSide(runningOnBase, workspace.base, tools) : reading,
  ]);
  const hasFailed = head.errors.length > 0;
  const stays = (release: Release) => head.releases.some((other) => placeKey(other) === placeKey(release));
  // Without embedded values, the output names the files that they come from.
  const mentions = once(async () => {
    const outputs = await Promise.all(
      running.map((entry) => attempt(buildHelmfile(workspace.head, entry, tools, false))),
    );
    return outputs.join();
  });
  return {
    ...listing,
    head: head.releases,
    // Releases of a helmfile that failed have not left the repository.
    base: hasFailed ? base.releases.filter(stays) : base.releases,
    isIncomplete: listing.isIncomplete || hasFailed,
    gaps: await Promise.all(head.errors.map((error) => gapOf(error, running, engine))),
    async reads(file) {
      const text = await mentions();
      return (
        (await holds(file)) || entries.some(({ path }) => text.includes(posix.relative(posix.dirname(path), file)))
      );
    },
  };
};
