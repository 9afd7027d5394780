import { rmSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { type JsonMap, parseJson } from '../../model/data/json.ts';
import { UserError } from '../../model/errors.ts';
import { inMiB, limits } from '../../model/limits.ts';
import { isBuiltIn, type KindInfo, looksClusterScoped, typeOf } from '../../model/objects/kinds.ts';
import type { Release } from '../../model/release.ts';
import type { Cluster } from '../cluster/cluster.ts';
import type { Discovery } from '../cluster/discovery.ts';
import { CANARY_TEMPLATE, type Visit } from '../cluster/gateway.ts';
import type { Tree } from '../git/tree.ts';
import { scratchFile, scratchPath } from '../system/cleanup.ts';
import { type RunOptions, scrubbedEnv } from '../system/process.ts';
import { type Helm, HelmError, renderSlot, runHelm, withoutPlugins } from './binary.ts';
import { type Chart, packChart } from './chart.ts';
import { fullManifest, revisionFrom, standInRecord } from './record.ts';
import type { History } from './storage.ts';
import { shiftClock, type Traits } from './traits.ts';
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
  onRender?(): void;
  online?: { cluster: Cluster; discovery: Discovery; history?: History; onLookup: Visit['onLookup'] };
}

type Online = NonNullable<RenderContext['online']>;

/** Helm's built-in default is old enough to fail many charts' `kubeVersion`. */
const OFFLINE_KUBE_VERSION = 'v1.34.0';

/** Helm 3 lists a first install's own CRDs among the capabilities. Helm 4 does not. */
const capableKinds = (source: RenderInput, { helm, online }: RenderContext) =>
  helm.major === 3 && !online?.history ? source.ownKinds : [];

/** Whether `helm template` gives what the dry run would, in a fraction of its time. */
function templateSuffices({ traits, release }: RenderInput, { discovery, history }: Online): boolean {
  // `helm template` believes in every API version that Kubernetes ever had, and cannot be told otherwise.
  const isMisjudged = (query: string) =>
    !discovery.serves(query) && /^([^/]+\/)?v\d\w*$/.test(query) && isBuiltIn(query);
  return (
    !traits.needsCluster &&
    !traits.apiQueries.some(isMisjudged) &&
    !(traits.usesKubeVersion && !discovery.hasPlainVersion) &&
    !(history && release.args.reuse === 'reuse-values')
  );
}

function templateFlags(source: RenderInput, context: RenderContext): string[] {
  const { online } = context;
  const own = capableKinds(source, context).flatMap((kind) => [kind.apiVersion, typeOf(kind)]);
  const served = source.traits.apiQueries.filter((query) => online?.discovery.serves(query) || own.includes(query));
  const { kubeVersion = OFFLINE_KUBE_VERSION, apiVersions = [] } = source.release;
  return [
    `--kube-version=${online?.discovery.version.gitVersion ?? kubeVersion}`,
    ...[...served, ...(online ? [] : apiVersions)].map((query) => `--api-versions=${query}`),
    ...(online?.history ? ['--is-upgrade'] : []),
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

/** The reference render: `helm upgrade --dry-run=server`, through the gateway. */
async function dryRun(
  source: RenderInput,
  context: RenderContext,
  online: Online,
  helm: (command: string[], env?: NodeJS.ProcessEnv) => Promise<string>,
) {
  const { history, onLookup } = online;
  const visit: Visit = {
    secretNamespaces: [
      ...(source.release.isNewToNamespace ? [] : [context.namespace]),
      ...source.release.lookupNamespaces,
    ],
    home: context.namespace,
    record: history && standInRecord(history.baseline, history.newest.version),
    capableKinds: capableKinds(source, context),
    mappedKinds: [...source.ownKinds],
    onLookup,
  };
  // The values are complete as they are. Only --reuse-values has another effect: it keeps the old chart's defaults.
  const reuse = source.release.args.reuse === 'reuse-values' ? '--reuse-values' : '--reset-values';
  for (;;) {
    const session = await online.cluster.gateway.open(visit);
    const kubeconfig = scratchFile('kubeconfig', session.kubeconfig);
    const flags = [
      '--install',
      '--dry-run=server',
      '--disable-openapi-validation',
      '--take-ownership',
      '--output=json',
      reuse,
    ];
    try {
      // A shared cache would carry one render's made-up kinds into the next.
      const output = await helm(['upgrade', ...flags, `--kubeconfig=${kubeconfig}`], {
        KUBECACHEDIR: scratchPath('cache'),
      });
      return fullManifest(revisionFrom(parseJson(output.slice(output.search(/^\{/m))) as JsonMap));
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

async function renderNow(source: RenderInput, context: RenderContext, second: boolean): Promise<string> {
  const { release, chart, traits } = source;
  const { postRenderer, postRendererArgs, enableDns } = release.args.privileged;
  if (postRenderer && /[\\/]/.test(postRenderer)) source.tree.resolve(postRenderer);
  const edit = second && traits.usesClock ? shiftClock : undefined;
  const archive = scratchPath('chart.tgz');
  const shared = [
    `--namespace=${context.namespace}`,
    ...source.values.flags(edit),
    ...(release.args.skipSchemaValidation ? ['--skip-schema-validation'] : []),
    ...(enableDns ? ['--enable-dns'] : []),
    ...(postRenderer
      ? [`--post-renderer=${postRenderer}`, ...postRendererArgs.map((arg) => `--post-renderer-args=${arg}`)]
      : []),
    '--',
    release.name,
    archive,
  ];
  const options: RunOptions = {
    cwd: postRenderer ? await source.tree.checkOut() : path.dirname(archive),
    env: postRenderer ? scrubbedEnv() : withoutPlugins(),
    timeoutSeconds: context.timeoutSeconds,
  };
  const helm = (command: string[], env?: NodeJS.ProcessEnv, maxBytes?: number) => {
    context.onRender?.();
    return runHelm(context.helm.path, [...command, ...shared], {
      ...options,
      maxBytes,
      env: { ...options.env, ...env },
    });
  };

  try {
    const { online } = context;
    const template = async () => {
      writeFileSync(archive, await packChart(chart, edit));
      return helm(['template', ...templateFlags(source, context)], {}, limits.manifestBytes);
    };
    if (!online) return await template();
    const manifest = templateSuffices(source, online) ? await template() : undefined;
    // `helm template` trims blank lines that a `|+` block keeps, and a dump of the root shows its wrong revision.
    const isExact = manifest !== undefined && !/[|>]\d?\+\d?\r?\n|\bRevision\\?"?: ?1\b/.test(manifest);
    if (isExact) return manifest;
    const files = new Map(chart.files).set('templates/helm-plan-canary.yaml', Buffer.from(CANARY_TEMPLATE));
    writeFileSync(archive, await packChart({ ...chart, files }, edit));
    return await dryRun(source, context, online, helm);
  } finally {
    rmSync(archive, { force: true, maxRetries: 3 });
  }
}

/** The manifest and hooks that an upgrade would apply. A `second` render is for telling what is generated. */
export async function render(source: RenderInput, context: RenderContext, second = false): Promise<string> {
  const { postRender } = source.release;
  const { online } = context;
  const own =
    online && postRender?.rendersAsInstall ? { ...context, online: { ...online, history: undefined } } : context;
  const rendered = await renderSlot(() => renderNow(source, own, second));
  const hooks = online?.history?.baseline.hooks.map((hook) => hook.manifest) ?? [];
  const manifest = postRender ? await renderSlot(() => postRender.run(rendered, hooks)) : rendered;
  if (manifest.length > limits.manifestBytes)
    throw new UserError(`The manifest is over the limit of ${inMiB(limits.manifestBytes)}.`);
  return manifest;
}
