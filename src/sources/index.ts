import { posix } from 'node:path';
import picomatch from 'picomatch';
import type { Engine } from '../adapters/engine.ts';
import { isInside, type Tree } from '../adapters/git/tree.ts';
import type { Workspace } from '../adapters/git/workspace.ts';
import { readInventory } from '../adapters/helm/storage.ts';
import { groupBy } from '../model/data/collections.ts';
import { attempt, UserError } from '../model/errors.ts';
import type { Draft } from '../model/finding.ts';
import { nothingKnown } from '../model/privacy/provenance.ts';
import { codeList } from '../model/prose.ts';
import { releaseLabel } from '../model/report.ts';
import { errorFinding } from '../observe/observe.ts';
import { changedCharts, matchReleases } from './cluster.ts';
import type { LoadedConfig } from './config/load.ts';
import type { Release } from './config/releases.ts';
import { listed } from './config/schema.ts';
import type { Trust } from './config/trust.ts';
import { unplannedCharts, unreadSubmodules, unusedValuesFiles, unusedValuesFinding } from './coverage.ts';
import { Footprints } from './footprint.ts';
import { buildHelmfile, type Helmfile, helmfileReleases, passedVariables, rootHelmfile } from './helmfile-build.ts';
import { affected, pairReleases, placeKey, releaseOf, type Target } from './select.ts';

export interface Selection {
  workspace: Workspace;
  config: { head: LoadedConfig; base: LoadedConfig | undefined };
  trust: Trust;
  /** Empty: all of them. */
  environments: string[];
  all: boolean;
  shard?: unknown;
  helmfile(): Promise<string>;
}

type Entry = Helmfile & { watch: string[] };

/** Each configured helmfile in each of its environments or, where nothing is configured, the one at the root. */
function helmfilesOf(config: LoadedConfig | undefined, tree: Tree, { trust, environments }: Selection): Entry[] {
  const root = config?.expanded.length ? undefined : rootHelmfile(tree);
  const named = Object.keys(config?.environments ?? {});
  const entries = config?.helmfiles ?? (root ? [{ path: root, environment: named.length ? named : environments }] : []);
  return entries.flatMap((entry) => {
    const own = listed(entry.environment);
    return (own.length ? own : [undefined]).map((environment) => ({
      path: entry.path,
      environment,
      watch: listed(entry.watch),
      passEnv: trust.passEnv(entry.path, environment),
      context: environment && config?.environments?.[environment]?.['kube-context'],
    }));
  });
}

/** The environments that have anything to plan. */
export const environmentsIn = (config: LoadedConfig): string[] => [
  ...new Set([
    ...config.expanded.flatMap(({ environment }) => environment ?? []),
    ...(config.helmfiles ?? []).flatMap(({ environment }) => listed(environment)),
  ]),
];

function checkEnvironments({ config, environments }: Selection, helmfiles: Entry[]): void {
  const known = new Set([
    ...Object.keys(config.head.environments ?? {}),
    ...environmentsIn(config.head),
    ...helmfiles.flatMap((file) => file.environment ?? []),
  ]);
  const unknown = environments.find((name) => !known.has(name));
  if (unknown)
    throw new UserError(
      `The environment "${unknown}" is unknown. The config has ${known.size ? [...known].join(', ') : 'none'}.`,
    );
}

/** Where a release lives, with the defaults filled in. Without a cluster, only its environment tells that. */
const placeOf =
  ({ clusters }: Engine) =>
  (release: Release) =>
    placeKey({
      ...release,
      context: clusters ? clusters.nameOf(release.context) : release.environment,
      namespace: release.namespace ?? clusters?.namespaceOf(release.context),
    });

function checkDistinct(releases: Release[], engine: Engine): void {
  const twice = [...groupBy(releases, placeOf(engine)).values()].find((group) => group.length > 1);
  if (!twice) return;
  const entries = codeList(twice.map(releaseLabel));
  throw new UserError(
    `The same release is listed twice: ${entries} are in one cluster and namespace. Give each environment its own kube-context or namespace.`,
  );
}

/** helmfile may quote its variables, and whatever a template has read. */
async function helmfileFailure(error: UserError, variables: string[], { committed }: Engine): Promise<Draft> {
  const { words } = await (await committed()).text();
  const provenance = { ...nothingKnown, publicWords: [words], privateTexts: variables };
  return { ...errorFinding(error), echo: { provenance } };
}

/** Runs the helmfiles that this change can affect, on both sides. */
async function fromHelmfiles(files: { head: Entry[]; base: Entry[] }, selection: Selection, engine: Engine) {
  const { workspace, all } = selection;
  const isSame = (a: Entry, b: Entry) => a.path === b.path && a.environment === b.environment;
  const isWatched = (file: Entry) => {
    const matches = picomatch(file.watch, { dot: true });
    const isEdited = !files.base.some((old) => JSON.stringify(old) === JSON.stringify(file));
    return (
      all ||
      isEdited ||
      [...workspace.changed].some(
        (name) => !file.watch.length || matches(name) || isInside(name, posix.normalize(file.path)),
      )
    );
  };
  const running = files.head.filter(isWatched);
  const before = files.base.filter(
    (old) => running.some((file) => isSame(file, old)) || !files.head.some((file) => isSame(file, old)),
  );
  if (!running.length && !before.length) return { head: [], base: [], findings: [], mentions: async () => '' };

  const variables = running.flatMap((file) => Object.values(passedVariables(file.passEnv)).map(String));
  const [helm, helmfile] = await Promise.all([engine.helm(), selection.helmfile()]);
  const tools = { helm: helm.path, helmfile, timeoutSeconds: engine.timeoutSeconds };
  const read = (entries: Entry[], tree: Tree) =>
    Promise.all(entries.map((file) => attempt(helmfileReleases(tree, file, tools))));
  const reading = read(running, workspace.head);
  const [now, old] = await Promise.all([reading, workspace.hasBase ? read(before, workspace.base) : reading]);
  const errors = now.filter((result) => result instanceof UserError);
  const releases = (results: typeof now) => results.flatMap((result) => (result instanceof UserError ? [] : result));
  return {
    head: releases(now),
    // Releases of a helmfile that failed have not left the repository.
    base: releases(old).filter(
      (release) => !errors.length || releases(now).some((other) => placeKey(other) === placeKey(release)),
    ),
    findings: await Promise.all(errors.map((error) => helmfileFailure(error, variables, engine))),
    mentions: async () =>
      (await Promise.all(running.map((file) => attempt(buildHelmfile(workspace.head, file, tools, false))))).join(),
  };
}

async function fromCluster({ workspace, all }: Selection, footprints: Footprints, { clusters }: Engine) {
  const charts = await changedCharts(workspace, footprints, all);
  const read = async (cluster = clusters?.open(undefined)) =>
    cluster && readInventory(cluster.client, cluster.namespace);
  const inventory = charts.length ? await attempt(read()) : undefined;
  return inventory instanceof UserError
    ? { targets: [], findings: [errorFinding(inventory)] }
    : matchReleases(charts, inventory);
}

const unassignedFinding = (names: string[]): Draft => ({
  rule: 'uncovered-release',
  cause: 'pr',
  partial: true,
  message: `This job plans only some environments, and ${codeList(names)} is in none, so it is not in this plan. Give it an \`environment\` in the config.`,
});

/** The releases that this run plans, and what it has to say about changes that no release covers. */
export async function selectTargets(selection: Selection, engine: Engine) {
  const { workspace, config, trust, environments, all } = selection;
  const inScope = ({ environment }: { environment?: string }) =>
    !environments.length || environments.includes(environment ?? '');
  const files = {
    head: helmfilesOf(config.head, workspace.head, selection),
    base: helmfilesOf(config.base, workspace.base, selection),
  };
  checkEnvironments(selection, files.head);
  const helmfiles = await fromHelmfiles(
    { head: files.head.filter(inScope), base: files.base.filter(inScope) },
    selection,
    engine,
  );
  const configured = [...config.head.expanded, ...helmfiles.head];
  checkDistinct(
    configured.filter((release) => inScope(release) && !release.uninstall),
    engine,
  );

  const footprints = new Footprints(workspace.head);
  const earlier = [...(config.base?.expanded ?? []), ...helmfiles.base];
  const pairs = pairReleases(configured, earlier, placeOf(engine));
  const homeOf = (release: Release) => placeOf(engine)({ ...release, name: '' });
  const homes = new Set(earlier.map(homeOf));
  const selected = all ? pairs : await affected(pairs, workspace, footprints);
  const restrict = (target: Target): Target =>
    target.head
      ? { ...target, head: trust.restrict(target.head, target.base, homes.has(homeOf(target.head))) }
      : target;
  const isConfigured = config.head.expanded.length > 0 || files.head.length > 0;
  const found = isConfigured ? { targets: [], findings: [] } : await fromCluster(selection, footprints, engine);
  const isFound = ({ head, base }: Target) => !head && found.targets.some((target) => target.head?.name === base?.name);

  // What a helmfile covers is known only if it has run.
  const knowsCoverage = files.head.every(inScope) && !helmfiles.findings.length;
  const unused = knowsCoverage ? await unusedValuesFiles(workspace, configured, footprints) : [];
  const mentions = unused.length ? await helmfiles.mentions() : '';
  const isHelmfiles = (file: string) =>
    files.head.some(({ path }) => isInside(file, path) || mentions.includes(posix.relative(posix.dirname(path), file)));
  const unassigned = [...selected.map(releaseOf), ...files.head]
    .filter((entry) => !entry.environment && !inScope(entry))
    .map((entry) => ('name' in entry ? entry.name : entry.path));
  const findings: Draft[] = [
    ...helmfiles.findings,
    ...found.findings,
    ...(isConfigured ? [] : unreadSubmodules(workspace)),
    // For a shard, the job that merges the reports judges this.
    ...(unassigned.length && !selection.shard ? [unassignedFinding(unassigned)] : []),
    ...unused.filter((file) => !isHelmfiles(file)).map(unusedValuesFinding),
    ...(isConfigured && knowsCoverage ? await unplannedCharts(workspace, configured, footprints) : []),
  ];
  return {
    targets: [
      ...selected.filter((target) => inScope(releaseOf(target)) && !isFound(target)).map(restrict),
      ...found.targets.map((target) => (target.head ? { ...target, head: trust.withDefaults(target.head) } : target)),
    ],
    findings,
    skippedUnassigned: unassigned.length > 0,
  };
}
