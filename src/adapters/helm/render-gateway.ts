import { type KindInfo, looksClusterScoped, typeOf } from '../../model/objects/kinds.ts';
import type { Excerpt } from '../cluster/discovery.ts';
import type { Visit } from '../cluster/gateway.ts';
import { discard, scratchFile, scratchPath } from '../system/cleanup.ts';
import { HelmError } from './binary.ts';
import { likelyKinds } from './likely-kinds.ts';
import { standInRecord } from './record.ts';
import type { RunHelm } from './render-command.ts';
import { capableKinds, type Online, type RenderContext, type RenderInput } from './render-input.ts';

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

/** Runs helm with the gateway as its cluster. */
export async function throughGateway(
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
    // A shared cache would carry one render's made-up kinds into the next.
    const cache = scratchPath('cache');
    try {
      return await helm([...command, ...flags], true, { KUBECACHEDIR: cache });
    } catch (error) {
      const known = new Set(visit.mappedKinds.map(typeOf));
      const missing =
        error instanceof HelmError ? unmappedKinds(error.message).filter((kind) => !known.has(typeOf(kind))) : [];
      if (!missing.length) throw session.refusal ?? error;
      visit.mappedKinds.push(...missing);
    } finally {
      session.close();
      discard(cache);
    }
  }
}
