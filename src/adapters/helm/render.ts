import path from 'node:path';
import { equal, type JsonMap, parseJson } from '../../model/data/json.ts';
import { UserError } from '../../model/errors.ts';
import { inMiB, limits } from '../../model/limits.ts';
import { isBuiltIn, type KindInfo, looksClusterScoped, typeOf } from '../../model/objects/kinds.ts';
import { restoreSchemas } from '../../model/objects/schema-text.ts';
import type { Release } from '../../model/release.ts';
import type { Cluster } from '../cluster/cluster.ts';
import type { Discovery, Excerpt } from '../cluster/discovery.ts';
import type { Visit } from '../cluster/gateway.ts';
import type { Tree } from '../git/tree.ts';
import { scratchFile, scratchPath } from '../system/cleanup.ts';
import { scrubbedEnv } from '../system/process.ts';
import { archiveOf } from './archive.ts';
import { type Helm, HelmError, renderSlot, runHelm, withoutPlugins } from './binary.ts';
import type { Chart } from './chart.ts';
import { likelyKinds } from './likely-kinds.ts';
import { fullManifest, revisionFrom, standInRecord } from './record.ts';
import type { History } from './storage.ts';
import { shiftClock } from './template-code.ts';
import type { Traits } from './traits.ts';
import type { UserValues } from './values.ts';

/** One side of a release, ready to render. */
export interface RenderInput {
  release: Release;
  tree: Tree;
  chart: Chart;
  values: UserValues;
  traits: Traits;
  /** The kinds that its `crds/` folders define. */
  ownKinds: KindInfo[];
}

export interface RenderContext {
  helm: Helm;
  namespace: string;
  timeoutSeconds: number;
  online?: { cluster: Cluster; discovery: Discovery; history?: History; onLookup: Visit['onLookup'] };
  headStart?: HeadStart;
}

/** A render that began before the release's record was read. It serves if that record changes none of its inputs. */
export interface HeadStart {
  source: RenderInput;
  /** Undefined if the render needs the record, or if no core was free for a guess. */
  manifest?: Promise<string>;
}

type Online = NonNullable<RenderContext['online']>;

/** Helm's built-in default is old enough to fail many charts' `kubeVersion`. */
const OFFLINE_KUBE_VERSION = 'v1.34.0';

/** Helm 3 lists a first install's own CRDs among the capabilities. Helm 4 does not. */
const capableKinds = (source: RenderInput, { helm, online }: RenderContext) =>
  helm.major === 3 && !online?.history ? source.ownKinds : [];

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

const unmappedKinds = (message: string): KindInfo[] =>
  [...message.matchAll(/no matches for kind "([^"]+)" in version "([^"]+)"/g)].map(
    ([, kind = '', apiVersion = '']) => ({
      apiVersion,
      kind,
      resource: `${kind.toLowerCase()}s`,
      namespaced: !looksClusterScoped(kind),
      hasStatus: false,
    }),
  );

/** Undefined if the chart may ask about any capability. */
function excerptFor({ chart, values, traits }: RenderInput): Excerpt | undefined {
  return traits.needsServer ? undefined : { kinds: likelyKinds(chart, values.merged), queries: traits.apiQueries };
}

type RunHelm = (command: string[], hasCanary: boolean, env?: NodeJS.ProcessEnv) => Promise<string>;

/** Runs helm with the gateway as its cluster. */
async function throughGateway(
  command: string[],
  source: RenderInput,
  context: RenderContext,
  online: Online,
  helm: RunHelm,
) {
  const { history, onLookup } = online;
  const visit: Visit = {
    secretNamespaces: [
      ...(source.release.isNewToNamespace ? [] : [context.namespace]),
      ...source.release.lookupNamespaces,
    ],
    home: context.namespace,
    record: history && command[0] === 'upgrade' ? standInRecord(history.baseline, history.newest.version) : undefined,
    capableKinds: capableKinds(source, context),
    mappedKinds: [...source.ownKinds],
    excerpt: command[0] === 'template' ? excerptFor(source) : undefined,
    onLookup,
  };
  for (;;) {
    const session = await online.cluster.gateway.open(visit);
    const kubeconfig = scratchFile('kubeconfig', session.kubeconfig);
    const flags = [
      '--dry-run=server',
      '--disable-openapi-validation',
      '--take-ownership',
      `--kubeconfig=${kubeconfig}`,
    ];
    try {
      // A shared cache would carry one render's made-up kinds into the next.
      return await helm([...command, ...flags], true, { KUBECACHEDIR: scratchPath('cache') });
    } catch (error) {
      const known = new Set(visit.mappedKinds.map(typeOf));
      const missing =
        error instanceof HelmError ? unmappedKinds(error.message).filter((kind) => !known.has(typeOf(kind))) : [];
      if (!missing.length) throw session.refusal ?? error;
      visit.mappedKinds.push(...missing);
    } finally {
      session.close();
    }
  }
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

/** The quickest way that gives what the dry run of an upgrade would. */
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

/** Gives `use` a helm that has the release's chart, values and flags. */
async function withHelm(
  source: RenderInput,
  context: RenderContext,
  second: boolean,
  use: (helm: RunHelm) => Promise<string>,
): Promise<string> {
  const { release, chart, traits } = source;
  const { postRenderer, postRendererArgs, enableDns } = release.args.privileged;
  if (postRenderer && /[\\/]/.test(postRenderer)) source.tree.resolve(postRenderer);
  const shiftsClock = second && traits.usesClock;
  const shared = [
    `--namespace=${context.namespace}`,
    ...source.values.flags(shiftsClock ? shiftClock : undefined),
    ...(release.args.skipSchemaValidation ? ['--skip-schema-validation'] : []),
    ...(enableDns ? ['--enable-dns'] : []),
    ...(postRenderer
      ? [`--post-renderer=${postRenderer}`, ...postRendererArgs.map((arg) => `--post-renderer-args=${arg}`)]
      : []),
  ];
  let schemas: string[] = [];
  const helm: RunHelm = async (command, hasCanary, env) => {
    const archive = await archiveOf(chart, {
      hasCanary,
      shiftsClock,
      isWhole: Boolean(postRenderer),
      codeInValues: traits.codeInValues,
    });
    schemas = archive.schemas;
    return runHelm(context.helm.path, [...command, ...shared, '--', release.name, archive.file], {
      cwd: postRenderer ? await source.tree.checkOut() : path.dirname(archive.file),
      env: { ...(postRenderer ? scrubbedEnv() : withoutPlugins()), ...env },
      timeoutSeconds: context.timeoutSeconds,
      maxBytes: command[0] === 'template' ? limits.manifestBytes : undefined,
    });
  };
  const manifest = await use(helm);
  return restoreSchemas(manifest, schemas);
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
