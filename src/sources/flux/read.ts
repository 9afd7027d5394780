import type { Engine } from '../../adapters/engine.ts';
import { isInside } from '../../adapters/git/tree.ts';
import { isCiphertext } from '../../adapters/helm/encrypted.ts';
import { once } from '../../model/data/collections.ts';
import { get } from '../../model/data/json.ts';
import { forEachLeaf } from '../../model/data/path.ts';
import type { Gap } from '../../model/gap.ts';
import { hasLabelOrAnnotation } from '../../model/objects/manifest.ts';
import type { Release } from '../../model/release.ts';
import type { Entry } from '../flux.ts';
import { placeKey } from '../select.ts';
import { gapOfError, type Listing, type PlanRequest } from '../source.ts';
import { Builder } from './build.ts';
import { chartReferenceOf, secretsOfSource } from './chart.ts';
import { finishRelease, type Listed } from './finish.ts';
import { idOf, Objects, type Owner, type Precedent } from './objects.ts';
import { listedRelease } from './release.ts';
import { valuesSourcesOf } from './values.ts';
import { repositoryName, type Walk, type Walker, walkCluster } from './walk.ts';

interface Side extends Walk {
  listed: Listed[];
}

/** Notes the Secrets, namespaces and ciphertexts that a side uses. */
function precedentOf({ objects, listed }: Side): Precedent {
  const { used, applied } = objects;
  for (const { object, release } of listed) {
    const { source } = chartReferenceOf(object, objects);
    const secrets = [...valuesSourcesOf(object), ...secretsOfSource(source, applied.get(idOf(source))?.body.spec)];
    for (const secret of secrets) used.secrets.add(idOf(secret));
    used.namespaces.add(release.namespace ?? '');
  }
  for (const { body } of applied.values()) {
    forEachLeaf([body.data ?? null, body.stringData ?? null], (leaf) => {
      for (const text of [String(leaf), Buffer.from(String(leaf), 'base64').toString()])
        if (isCiphertext(text)) used.ciphertexts.add(text);
    });
  }
  return used;
}

/** Whether an object that leaves the repository leaves the cluster too. */
function isPruned(owner: Owner | undefined, head: Side): boolean {
  if (!owner) return true;
  const remaining = head.owners.get(owner.id);
  return remaining ? remaining.prunes : owner.prunes && isPruned(owner.parent, head);
}

/** The base side's releases that Flux will uninstall: their HelmRelease is deleted, or now names another release. */
function uninstalls(base: Side, head: Side): Release[] {
  const places = new Set(head.listed.map(({ release }) => placeKey(release)));
  return base.listed.flatMap(({ object, release }) => {
    if (places.has(placeKey(release))) return [];
    const isKept = hasLabelOrAnnotation(object.body, 'kustomize.toolkit.fluxcd.io/prune', 'disabled');
    const isDeleted = !isKept && get(object.body, 'spec', 'suspend') !== true && isPruned(object.owner, head);
    return isDeleted || head.objects.applied.has(idOf(object)) ? [{ ...release, uninstall: true }] : [];
  });
}

/** A failure that the change has no part in does not block it. */
function gapsOf(head: Side, base: Side, { all }: PlanRequest, engine: Engine): Promise<Gap[]> {
  const variables = [...head.objects.applied.values()].flatMap((object) => object.variables);
  const gapOf = ({ name, path, error }: Side['failures'][number]): Gap | Promise<Gap> => {
    const isOld = !all && name !== path && base.failures.some((old) => old.error === error);
    return isOld ? { type: 'unbuilt-kustomization', name, path } : gapOfError(error, variables, engine);
  };
  return Promise.all(head.failures.map(gapOf));
}

export async function readClusters(
  entries: Entry[],
  baseEntries: Entry[],
  listing: Listing,
  request: PlanRequest,
  engine: Engine,
): Promise<Listing> {
  const { workspace } = request;
  const kustomize = once(async () => ({
    path: await request.program('kustomize'),
    timeoutSeconds: engine.timeoutSeconds,
  }));
  const builder = new Builder(workspace, kustomize);
  const origin = repositoryName(await workspace.git.optional('config', '--get', 'remote.origin.url'));

  async function readSide(side: 'head' | 'base', entry: Entry, base?: Side): Promise<Side> {
    const objects = new Objects(engine, entry.context, base && precedentOf(base));
    const walker: Walker = { tree: workspace[side], objects, origin, build: (spec) => builder.build(side, spec) };
    const walk = await walkCluster(entry.path, walker);
    const earlier = new Map(base?.listed.map((listed) => [idOf(listed.object), listed]));
    const listed = [...objects.applied.values()]
      .filter(({ body }) => String(body.apiVersion).startsWith('helm.toolkit.fluxcd.io/'))
      .map((object) => ({
        object,
        walker,
        release: listedRelease(object, entry, walker),
        baseObjects: base?.objects,
        base: earlier.get(idOf(object)),
      }));
    return { ...walk, listed };
  }

  async function readCluster(entry: Entry) {
    // The pull request that adds the entry changes no release by that.
    const old =
      baseEntries.find(({ path }) => path === entry.path) ??
      baseEntries.find(
        ({ environment, path }) => environment === entry.environment && !entries.some((other) => other.path === path),
      );
    const base = workspace.hasBase ? await readSide('base', { ...entry, path: old?.path ?? entry.path }) : undefined;
    const head = await readSide('head', entry, base);
    const before = base ?? head;
    const hasFailed = head.failures.some(({ error }) => !before.failures.some((failure) => failure.error === error));
    const stays = ({ object }: Listed) => !hasFailed || head.objects.applied.has(idOf(object));
    const known = { ...before, listed: before.listed.filter(stays) };
    return { head, base: known, removed: uninstalls(known, head), gaps: await gapsOf(head, before, request, engine) };
  }

  const clusters = await Promise.all(entries.map(readCluster));
  const releasesOf = ({ listed }: Side) => listed.map(({ release }) => release);
  const sides = clusters.flatMap(({ head, base }) => [head, base]);
  const byRelease = new Map(sides.flatMap(({ listed }) => listed.map((item) => [item.release, item])));
  const files = [...new Set(sides.flatMap(({ owners }) => [...owners.values()].flatMap((owner) => owner.files)))];
  const reads = (file: string) => files.some((known) => isInside(file, known));
  const finish = (release: Release) => {
    const listed = byRelease.get(release);
    return listed ? finishRelease(listed, { engine, workspace, kustomize }) : release;
  };
  return {
    ...listing,
    head: clusters.flatMap(({ head, removed }) => [...releasesOf(head), ...removed]),
    base: clusters.flatMap(({ base }) => releasesOf(base)),
    gaps: clusters.flatMap(({ gaps }) => gaps),
    reads: async (file) => reads(file),
    covers: (kind, file) => kind === 'HelmRelease' && reads(file),
    finish: (releases) => Promise.all(releases.map(finish)),
  };
}
