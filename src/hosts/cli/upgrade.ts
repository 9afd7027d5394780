import { existsSync, statSync } from 'node:fs';
import { buffer } from 'node:stream/consumers';
import { certificateFlags } from '../../adapters/helm/downloads.ts';
import { scratchFile } from '../../adapters/system/cleanup.ts';
import { once } from '../../model/data/collections.ts';
import { type Flags, flagTable, helmArgsFrom, helmFlags } from '../../model/helm-args.ts';
import { newRelease, type Release, type Repository } from '../../model/release.ts';
import type { Report } from '../../model/report.ts';
import { planUpgrade, type Services } from '../../pipeline.ts';
import { committedAround, namespaceOf, publicValuesOf } from './session.ts';

export const upgradeFlags = {
  ...helmFlags,
  // A plan is always a dry run against the server. The other switches are helm-diff's, for what a plan always does.
  ...flagTable(
    'dry-run three-way-merge allow-unreleased normalize-manifests suppress-secrets:q disable-validation',
    'repo version username password ca-file cert-file key-file lookup-namespace public-values kube-version api-versions:a',
  ),
};

function repositoryOf(url: string, flags: Flags): Repository {
  return { url, username: flags.last('username'), password: flags.last('password'), flags: certificateFlags(flags) };
}

/** A release as helm's own flags describe it. */
export async function releaseFrom(name: string, chart: string, flags: Flags, { secrets }: Services): Promise<Release> {
  const args = helmArgsFrom(flags);
  const values = await Promise.all(
    args.valueFiles.map(async (file) => (file === '-' ? scratchFile('stdin', await buffer(process.stdin)) : file)),
  );
  for (const password of flags.all('password')) secrets.add(password, 'always');
  // As for helm, `bitnami/redis` is a chart in an added repository unless it is a path. Helm finds it in its own index.
  const isAdded = !existsSync(chart) && /^\w[\w.-]*\/[\w.-]+$/.test(chart);
  const repo = flags.last('repo') ?? (isAdded ? '' : undefined);
  return newRelease({
    name,
    args,
    values,
    namespace: namespaceOf(flags),
    lookupNamespaces: flags.all('lookup-namespace'),
    chart,
    repo,
    version: flags.last('version'),
    repositories: [repositoryOf(repo || chart, flags)],
    dependencies: flags.has('dependency-update') ? 'if-missing' : 'as-is',
    publicValues: publicValuesOf(flags),
    kubeVersion: flags.last('kube-version'),
    apiVersions: flags.all('api-versions'),
  });
}

/** What git tracks here, and where the charts lie. */
export const committedFor = (...charts: string[]) =>
  once(() =>
    committedAround(['.', ...charts.filter((chart) => statSync(chart, { throwIfNoEntry: false })?.isDirectory())]),
  );

export async function upgrade(flags: Flags, services: Services): Promise<Report> {
  services.helm().catch(() => {});
  const [name = '', chart = ''] = flags.positionals;
  return planUpgrade({ head: await releaseFrom(name, chart, flags, services) }, committedFor(chart), services);
}
