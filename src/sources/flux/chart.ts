import { posix } from 'node:path';
import { parseValues } from '../../adapters/helm/chart.ts';
import { scratchFile } from '../../adapters/system/cleanup.ts';
import { trimSlashes } from '../../model/address.ts';
import { get, getMap, getText, isMap, type JsonMap, type Maybe } from '../../model/data/json.ts';
import { UserError } from '../../model/errors.ts';
import { code } from '../../model/prose.ts';
import type { FluxSettings, Release, Repository } from '../../model/release.ts';
import { MARK } from '../../model/values.ts';
import { type Applied, idOf, type Objects, type Reference } from './objects.ts';
import { isThisRepository, referenceIn, type Walker } from './walk.ts';

/** How a HelmRelease names its chart. */
export interface ChartReference {
  source: Reference;
  /** `spec.chart.spec`, or the spec of a HelmChart. Empty for an OCIRepository, which is the chart itself. */
  template: JsonMap;
}

export function chartReferenceOf({ body, namespace }: Applied, objects: Objects): ChartReference {
  const direct = get(body, 'spec', 'chartRef') && referenceIn(get(body, 'spec', 'chartRef'), namespace);
  const helmChart = direct && direct.kind === 'HelmChart' ? objects.applied.get(idOf(direct)) : undefined;
  if (direct && !helmChart) return { source: direct, template: {} };
  const template = helmChart ? getMap(helmChart.body, 'spec') : getMap(body, 'spec', 'chart', 'spec');
  return { source: referenceIn(template.sourceRef, helmChart?.namespace ?? namespace), template };
}

export type Address = Pick<Release, 'chart' | 'repo' | 'version'> & Pick<FluxSettings, 'stamp'>;

/** Where the chart lies, or why it cannot be had. `spec` is that of its source. */
export function addressOf({ source, template }: ChartReference, spec: Maybe, walker: Walker): Address | string {
  const chart = getText(template, 'chart') ?? '';
  const url = trimSlashes(getText(spec, 'url'));
  const generation = get(template, 'valuesFiles') ? 'generation' : undefined;
  if (source.kind === 'GitRepository' && isThisRepository(source, chart, walker)) {
    const stamp = template.reconcileStrategy === 'Revision' ? 'commit' : generation;
    return { chart: posix.normalize(chart).replace(/^\/+|(?<=.)\/$/g, ''), stamp };
  }
  if (source.kind !== 'HelmRepository' && source.kind !== 'OCIRepository')
    return `its chart is in the ${source.kind} ${code(source.name)}, which is not this repository`;
  if (!url) return `its ${source.kind} ${code(source.name)} cannot be read`;
  if (source.kind === 'HelmRepository') {
    const version = get(template, 'version')?.toString();
    return {
      ...(url.startsWith('oci://') ? { chart: `${url}/${chart}` } : { chart, repo: url }),
      version,
      stamp: generation,
    };
  }
  const { digest, semver, semverFilter, tag = 'latest' } = getMap(spec, 'ref');
  if (digest) return { chart: `${url}@${digest}`, stamp: 'digest' };
  if (semver && semverFilter) return 'its OCIRepository has a `semverFilter`';
  if (!semver && !/^v?\d/.test(String(tag)))
    return `Helm cannot pull the tag ${code(String(tag))}, which is no version`;
  return { chart: url, version: String(semver ?? tag), stamp: 'digest' };
}

export const secretsOfSource = (source: Reference, spec: Maybe): Reference[] =>
  ['secretRef', 'certSecretRef'].map((key) => ({
    kind: 'Secret',
    namespace: source.namespace,
    name: getText(spec, key, 'name') ?? '',
  }));

/** The spec of a chart's source: from the repository, or else from the cluster. */
export async function sourceSpecOf(source: Reference, objects: Objects): Promise<Maybe> {
  const object = objects.applied.get(idOf(source))?.body ?? (await objects.fromCluster(source));
  if (object === 'absent' && /^(Helm|OCI)Repository$/.test(source.kind))
    throw new UserError(
      `The ${source.kind} ${code(`${source.namespace}/${source.name}`)} is neither in the repository nor in the cluster.`,
    );
  return isMap(object) ? object.spec : undefined;
}

function loginIn(entries: Record<string, string>, url: string): Pick<Repository, 'username' | 'password'> {
  const config = entries['.dockerconfigjson'];
  if (!config?.trim().startsWith('{')) return { username: entries.username, password: entries.password };
  const host = url.split('/')[2] ?? '';
  const auths = Object.entries(getMap(parseValues(Buffer.from(config), '.dockerconfigjson'), 'auths'));
  const login = auths.find(([address]) => address.replace(/^\w+:\/\//, '').split('/')[0] === host)?.[1];
  const [, username, password] =
    /^([^:]*):(.*)$/s.exec(Buffer.from(getText(login, 'auth') ?? '', 'base64').toString()) ?? [];
  return { username: getText(login, 'username') ?? username, password: getText(login, 'password') ?? password };
}

/**
 * The source's own login, if its Secret can be read. Otherwise the runner's serves. `isTrusted`: the base side sends
 * that login to the same host.
 */
export async function repositoryOf(
  source: Reference,
  spec: Maybe,
  objects: Objects,
  isTrusted: boolean,
): Promise<Repository> {
  const url = getText(spec, 'url') ?? '';
  const read = async (reference: Reference) => {
    const data = reference.name && isTrusted ? await objects.dataOf(reference) : 'absent';
    return typeof data === 'string' || Object.values(data.entries).some((text) => text.startsWith(MARK))
      ? {}
      : data.entries;
  };
  const [login = {}, certificates = {}] = await Promise.all(secretsOfSource(source, spec).map(read));
  const files = Object.entries({ 'ca.crt': 'ca-file', 'tls.crt': 'cert-file', 'tls.key': 'key-file' });
  const flags = [
    ...files.flatMap(([key, flag]) => (certificates[key] ? `--${flag}=${scratchFile(key, certificates[key])}` : [])),
    ...(get(spec, 'insecure') === true ? ['--plain-http'] : []),
    ...(get(spec, 'passCredentials') === true ? ['--pass-credentials'] : []),
  ];
  return { url, ...loginIn(login, url), flags };
}
