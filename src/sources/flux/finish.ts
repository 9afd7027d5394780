import type { Engine } from '../../adapters/engine.ts';
import type { Workspace } from '../../adapters/git/workspace.ts';
import { readMetadata } from '../../adapters/helm/metadata.ts';
import type { Kustomize } from '../../adapters/kustomize.ts';
import { get, getList, getText, type Maybe, toJson } from '../../model/data/json.ts';
import { attempt, UserError } from '../../model/errors.ts';
import type { Gap } from '../../model/gap.ts';
import { wordsIn } from '../../model/privacy/words.ts';
import { type FluxSettings, isRemote, type Release } from '../../model/release.ts';
import { MARK } from '../../model/values.ts';
import { Footprints } from '../footprint.ts';
import { touchTest } from '../select.ts';
import { gapOfError } from '../source.ts';
import { addressOf, chartReferenceOf, repositoryOf, sourceSpecOf } from './chart.ts';
import { type Applied, idOf, type Objects } from './objects.ts';
import { postRenderOf } from './post-render.ts';
import { valuesOf } from './values.ts';
import type { Walker } from './walk.ts';

export interface Listed {
  release: Release;
  object: Applied;
  walker: Walker;
  /** Set on the head side of a change. */
  baseObjects?: Objects;
  /** The same HelmRelease on the base side. */
  base?: Listed;
}

interface Tools {
  engine: Engine;
  workspace: Workspace;
  kustomize(): Promise<Kustomize>;
}

/** With the default `reconcileStrategy`, Flux packages a chart from git again only for a new version or a new spec. */
async function isChartHeldBack({ release, object, base }: Listed, { workspace }: Tools): Promise<boolean> {
  const chartOf = ({ body }: Applied) => toJson([get(body, 'spec', 'chart'), get(body, 'spec', 'chartRef')]);
  if (!base || isRemote(release) || release.flux?.stamp === 'commit' || chartOf(object) !== chartOf(base.object))
    return false;
  if (!touchTest(workspace)(await new Footprints(workspace.head).of(release))) return false;
  const [now, old] = await Promise.all(
    [workspace.head, workspace.base].map((tree) => attempt(readMetadata(tree, tree.resolve(release.chart)))),
  );
  return !(now instanceof UserError || old instanceof UserError) && now?.version === old?.version;
}

/** Flux uninstalls a release before it gives it another chart or another place for its records. */
function isReinstalled({ release, object, base }: Listed): boolean {
  if (!base || base.release.name !== release.name || base.release.namespace !== release.namespace) return false;
  const nameOf = (side: Release) => (isRemote(side) ? /([^/@]+)(@.*)?$/.exec(side.chart)?.[1] : undefined);
  const names = [nameOf(release), nameOf(base.release)];
  const updatesInPlace = get(object.body, 'spec', 'upgrade', 'chartNameChangeStrategy') === 'InPlaceUpdate';
  const hasOtherChart = names.every(Boolean) && names[0] !== names[1] && !updatesInPlace;
  return hasOtherChart || release.flux?.storageNamespace !== base.release.flux?.storageNamespace;
}

/** A change must not send a source's login to another host. */
function isLoginTrusted({ object, walker, baseObjects }: Listed, spec: Maybe): boolean {
  const id = idOf(chartReferenceOf(object, walker.objects).source);
  if (!baseObjects || !walker.objects.applied.has(id)) return true;
  const loginOf = (value: Maybe) =>
    toJson([getText(value, 'url')?.split('/')[2], get(value, 'secretRef'), get(value, 'certSecretRef')]);
  return [...baseObjects.applied.values()].some(({ body }) => loginOf(body.spec) === loginOf(spec));
}

async function arePublic({ object }: Listed, { committed }: Engine): Promise<boolean> {
  const settings = [
    ...getList(object.body, 'spec', 'postRenderers'),
    get(object.body, 'spec', 'commonMetadata'),
  ].filter(Boolean);
  if (!settings.length) return true;
  const { words } = await (await committed()).text();
  const text = toJson(settings).replace(/\\./g, ' ');
  return wordsIn(text).every((word) => words.has(word));
}

async function complete(listed: Listed, tools: Tools): Promise<Release | Gap> {
  const { release, object, walker, base } = listed;
  const { objects } = walker;
  const unplannable = (reason: string): Gap => ({ type: 'unplannable-release', name: release.name, reason });
  if (object.problem) throw object.problem;
  if (get(object.body, 'spec', 'kubeConfig'))
    return unplannable('it is deployed to another cluster, through `kubeConfig`');
  if (base && isReinstalled(listed)) return { ...base.release, uninstall: true, remarks: ['reinstalled'] };

  const reference = chartReferenceOf(object, objects);
  const spec = await sourceSpecOf(reference.source, objects);
  const found = addressOf(reference, spec, walker);
  if (typeof found === 'string') return unplannable(found);
  if (toJson([found, release.name, release.namespace]).includes(MARK))
    return unplannable('it depends on a variable that cannot be read');
  const { stamp, ...address } = found;
  const [given, repository, isHeldBack, isPublic] = await Promise.all([
    valuesOf(object, objects),
    repositoryOf(reference.source, spec, objects, isLoginTrusted(listed, spec)),
    isChartHeldBack(listed, tools),
    arePublic(listed, tools.engine),
  ]);
  const postRender = postRenderOf(object, isPublic, tools.kustomize);
  const remarks = [...(release.remarks ?? [])];
  if (isHeldBack) remarks.push('chart-not-bumped');
  if (postRender.id.includes(MARK)) remarks.push('manifests-hold-secrets');
  const flux = { ...(release.flux as FluxSettings), stamp, isChartHeldBack: isHeldBack };
  return { ...release, repo: undefined, ...address, given, postRender, remarks, flux, repositories: [repository] };
}

/** The release in full, with what only the cluster knows. */
export async function finishRelease(listed: Listed, tools: Tools): Promise<Release | Gap> {
  const result = await attempt(complete(listed, tools));
  return result instanceof UserError ? gapOfError(result, listed.object.variables, tools.engine) : result;
}
