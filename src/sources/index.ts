import type { Engine } from '../adapters/engine.ts';
import { groupBy } from '../model/data/collections.ts';
import { UserError } from '../model/errors.ts';
import type { Gap } from '../model/gap.ts';
import { codeList } from '../model/prose.ts';
import { type Release, releaseOf, type Target } from '../model/release.ts';
import { releaseLabel } from '../model/report.ts';
import { fromCluster } from './cluster.ts';
import { fromConfig } from './config.ts';
import { unplannedCharts, unreadSubmodules, unusedValuesFiles } from './coverage.ts';
import { fromFlux } from './flux.ts';
import { Footprints } from './footprint.ts';
import { fromHelmfiles } from './helmfile.ts';
import { affected, pairReleases, placeKey } from './select.ts';
import { isInScope, type Listing, type PlanRequest, type Source } from './source.ts';
import { fromTerraform } from './terraform.ts';
import { unlistedReleases } from './unlisted.ts';

/** Every way in which a repository can list its releases. */
const SOURCES: Source[] = [fromConfig, fromHelmfiles, fromFlux, fromTerraform];

/** The releases that a run plans, and the changes that none of them covers. */
export interface Selection {
  targets: Target[];
  gaps: Gap[];
}

function checkEnvironments({ environments }: PlanRequest, listings: Listing[]): void {
  const known = [...new Set(listings.flatMap((listing) => listing.environments))];
  const unknown = environments.find((name) => !known.includes(name));
  if (unknown)
    throw new UserError(`The environment "${unknown}" is unknown. The config has ${known.join(', ') || 'none'}.`);
}

/** Where a release lives, with the defaults filled in. Without a cluster, only its environment tells that. */
const placeOf =
  ({ clusters }: Engine) =>
  (release: Release) =>
    placeKey({
      ...release,
      context: clusters ? clusters.nameOf(release.context) : (release.environment ?? release.context),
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

/** Has each source complete its own releases. A base side that cannot be completed is unknown, which is no error. */
async function finishTargets(targets: Target[], listings: Listing[], request: PlanRequest): Promise<Selection> {
  const wanted = new Set(targets.flatMap(({ head, base }) => (head && isInScope(request, head) ? [head, base] : [])));
  const finished = new Map<Release, Release | Gap>();
  const finishing = listings.map(async (listing) => {
    const own = [...new Set([...listing.head, ...listing.base])].filter((release) => wanted.has(release));
    const results = own.length ? await listing.finish?.(own) : undefined;
    for (const [i, result] of (results ?? []).entries()) finished.set(own[i] as Release, result);
  });
  await Promise.all(finishing);
  const selection: Selection = { targets: [], gaps: [] };
  for (const target of targets) {
    const [head, base] = [target.head, target.base].map((release) => release && (finished.get(release) ?? release));
    if (head && 'type' in head) selection.gaps.push(head);
    else selection.targets.push({ head, base: base && 'type' in base ? undefined : base } as Target);
  }
  return selection;
}

/** The listed releases that the change affects, each with no more access than the base branch gives it. */
async function affectedTargets(
  listings: Listing[],
  footprints: Footprints,
  request: PlanRequest,
  engine: Engine,
): Promise<Selection> {
  const head = listings.flatMap((listing) => listing.head);
  const base = listings.flatMap((listing) => listing.base);
  checkDistinct(
    head.filter((release) => isInScope(request, release) && !release.uninstall),
    engine,
  );
  const pairs = pairReleases(head, base, placeOf(engine));
  const homeOf = (release: Release) => placeOf(engine)({ ...release, name: '' });
  const homes = new Set(base.map(homeOf));
  const restrict = (target: Target): Target => {
    if (!target.head || !isInScope(request, target.head)) return target;
    const { trust } = request.settings;
    return {
      head: trust.restrict(target.head, target.base, homes.has(homeOf(target.head))),
      base: target.base?.tool ? trust.withDefaults(target.base) : target.base,
    };
  };
  const selected = request.all ? pairs : await affected(pairs, request.workspace, footprints);
  const { targets, gaps } = await finishTargets(selected, listings, request);
  return { targets: targets.map(restrict), gaps };
}

async function uncoveredFiles(listings: Listing[], footprints: Footprints, { workspace }: PlanRequest): Promise<Gap[]> {
  if (listings.some((listing) => listing.isIncomplete)) return [];
  const releases = listings.flatMap((listing) => listing.head);
  const gaps = await unlistedReleases(workspace, listings);
  for (const file of await unusedValuesFiles(workspace, releases, footprints)) {
    const readers = await Promise.all(listings.map((listing) => listing.reads?.(file)));
    const isReported = gaps.some((gap) => gap.type === 'unlisted-release' && gap.file === file);
    if (!readers.includes(true) && !isReported) gaps.push({ type: 'unused-values-file', file });
  }
  const isListed = listings.some((listing) => listing.isInUse);
  return [
    ...gaps,
    ...(isListed ? await unplannedCharts(workspace, releases, footprints) : unreadSubmodules(workspace)),
  ];
}

export async function selectReleases(request: PlanRequest, engine: Engine): Promise<Selection> {
  const listings = await Promise.all(SOURCES.map((source) => source(request, engine)));
  checkEnvironments(request, listings);
  const footprints = new Footprints(request.workspace.head);
  const { targets: listedTargets, gaps: unfinished } = await affectedTargets(listings, footprints, request, engine);
  const found = listings.some((listing) => listing.isInUse)
    ? undefined
    : await fromCluster(request, footprints, engine);

  // A release whose entry was removed with the whole config is still found in the cluster.
  const isFound = ({ head, base }: Target) =>
    !head && found?.targets.some((target) => target.head?.name === base?.name);
  const targets = listedTargets.filter((target) => isInScope(request, releaseOf(target)) && !isFound(target));
  const unassigned = [
    ...listedTargets
      .map(releaseOf)
      .filter((release) => !release.environment && !isInScope(request, release))
      .map(({ name }) => name),
    ...listings.flatMap((listing) => listing.unassigned ?? []),
  ];
  const gaps = [
    ...listings.flatMap((listing) => listing.gaps ?? []),
    ...unfinished,
    ...(found?.gaps ?? []),
    ...(await uncoveredFiles(listings, footprints, request)),
    ...request.settings.trust.gaps,
  ];
  if (unassigned.length) gaps.push({ type: 'no-environment', names: unassigned });
  return { targets: [...targets, ...(found?.targets ?? [])], gaps };
}
