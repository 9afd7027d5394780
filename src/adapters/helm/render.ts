import { equal, type JsonMap, parseJson } from '../../model/data/json.ts';
import { UserError } from '../../model/errors.ts';
import { inMiB, limits } from '../../model/limits.ts';
import { isBuiltIn, typeOf } from '../../model/objects/kinds.ts';
import { renderSlot } from './binary.ts';
import { fullManifest, revisionFrom } from './record.ts';
import { type RunHelm, withHelm } from './render-command.ts';
import { throughGateway } from './render-gateway.ts';
import { capableKinds, type HeadStart, type Online, type RenderContext, type RenderInput } from './render-input.ts';

/* Chooses the quickest way to render that gives what the dry run of an upgrade would. */

/** Helm's built-in default is old enough to fail many charts' `kubeVersion`. */
const OFFLINE_KUBE_VERSION = 'v1.34.0';

/** Whether flags can tell `helm template` all that the chart asks about the cluster's capabilities. */
function flagsSuffice({ traits }: RenderInput, { discovery }: Online): boolean {
  // `helm template` believes in every API version that Kubernetes ever had, and cannot be told otherwise.
  const isMisjudged = (query: string) =>
    !discovery.serves(query) && /^([^/]+\/)?v\d\w*$/.test(query) && isBuiltIn(query);
  return (
    !traits.needsServer &&
    !traits.apiQueries.some(isMisjudged) &&
    !(traits.usesKubeVersion && !discovery.hasPlainVersion)
  );
}

function templateCommand(source: RenderInput, context: RenderContext, isUpgrade: boolean): string[] {
  const { online } = context;
  const own = capableKinds(source, context).flatMap((kind) => [kind.apiVersion, typeOf(kind)]);
  const served = source.traits.apiQueries.filter((query) => online?.discovery.serves(query) || own.includes(query));
  const { kubeVersion = OFFLINE_KUBE_VERSION, apiVersions = [] } = source.release;
  return [
    'template',
    `--kube-version=${online?.discovery.version.gitVersion ?? kubeVersion}`,
    ...[...served, ...(online ? [] : apiVersions)].map((query) => `--api-versions=${query}`),
    ...(isUpgrade ? ['--is-upgrade'] : []),
  ];
}

/** `helm template`, with the gateway as its cluster only if flags cannot stand for it. */
function template(helm: RunHelm, source: RenderInput, context: RenderContext, isUpgrade: boolean): Promise<string> {
  const { online } = context;
  const withFlags = templateCommand(source, context, isUpgrade);
  if (!online || (!source.traits.usesLookup && flagsSuffice(source, online))) return helm(withFlags, false);
  // With a server, Helm 4 always takes the capabilities from it. Helm 3 can do without, which spares it most requests.
  const isHelm3 = context.helm.major === 3;
  const asking = ['template', ...(isHelm3 ? ['--validate'] : []), ...(isUpgrade ? ['--is-upgrade'] : [])];
  return throughGateway(isHelm3 && flagsSuffice(source, online) ? withFlags : asking, source, context, online, helm);
}

/** The values are complete as they are. Only `--reuse-values` has another effect: it keeps the old chart's defaults. */
const needsUpgrade = ({ traits, release }: RenderInput, isUpgrade: boolean) =>
  traits.needsDryRun || (isUpgrade && release.args.reuse === 'reuse-values');

/** `helm template` trims blank lines that a `|+` block keeps, and a dump of the root shows its wrong revision. */
const isExact = (manifest: string) => !/[|>]\d?\+\d?\r?\n|\bRevision\\?"?: ?1\b/.test(manifest);

async function renderWith(helm: RunHelm, source: RenderInput, context: RenderContext): Promise<string> {
  const { online } = context;
  if (!online) return template(helm, source, context, false);
  const isUpgrade = online.history !== undefined;
  if (!needsUpgrade(source, isUpgrade)) {
    const manifest = await template(helm, source, context, isUpgrade);
    if (isExact(manifest)) return manifest;
  }
  const reuse = source.release.args.reuse === 'reuse-values' ? '--reuse-values' : '--reset-values';
  const output = await throughGateway(['upgrade', '--install', '--output=json', reuse], source, context, online, helm);
  return fullManifest(revisionFrom(parseJson(output.slice(output.search(/^\{/m))) as JsonMap));
}

/** Presumes an upgrade. */
export function startRender(source: RenderInput, context: RenderContext): HeadStart {
  if (needsUpgrade(source, true) || renderSlot.activeCount >= renderSlot.concurrency) return { source };
  const manifest = renderSlot(() => withHelm(source, context, false, (helm) => template(helm, source, context, true)));
  manifest.catch(() => {});
  return { source, manifest };
}

async function fromHeadStart(source: RenderInput, { headStart, online }: RenderContext): Promise<string | undefined> {
  if (!headStart?.manifest || !online?.history) return undefined;
  const { release, tree, chart, values } = headStart.source;
  const isSame = release === source.release && tree === source.tree && chart === source.chart;
  if (!isSame || !equal(values.merged, source.values.merged)) return undefined;
  if (!source.ownKinds.every((kind) => online.discovery.kind(kind))) return undefined;
  const manifest = await headStart.manifest;
  return isExact(manifest) ? manifest : undefined;
}

/** The manifest and hooks that an upgrade would apply. A `second` render is for telling what is generated. */
export async function render(source: RenderInput, context: RenderContext, second = false): Promise<string> {
  const { postRender } = source.release;
  const { online } = context;
  const own =
    online && postRender?.rendersAsInstall ? { ...context, online: { ...online, history: undefined } } : context;
  const early = second ? undefined : await fromHeadStart(source, own);
  const rendered =
    early ?? (await renderSlot(() => withHelm(source, own, second, (helm) => renderWith(helm, source, own))));
  const hooks = online?.history?.baseline.hooks.map((hook) => hook.manifest) ?? [];
  const manifest = postRender ? await renderSlot(() => postRender.run(rendered, hooks)) : rendered;
  if (manifest.length > limits.manifestBytes)
    throw new UserError(`The manifest is over the limit of ${inMiB(limits.manifestBytes)}.`);
  return manifest;
}
