import { existsSync, statSync } from 'node:fs';
import { buffer } from 'node:stream/consumers';
import { scratchFile } from '../../adapters/system/cleanup.ts';
import { once } from '../../model/data/collections.ts';
import { type Flags, flagTable, helmArgsFrom, helmFlags } from '../../model/helm-args.ts';
import { newRelease } from '../../model/release.ts';
import type { Report } from '../../model/report.ts';
import { planUpgrade, type Services } from '../../pipeline.ts';
import { committedAround, namespaceOf, publicValuesOf } from './session.ts';

export const upgradeFlags = {
  ...helmFlags,
  // The switches are helm-diff's, for what a plan always does.
  ...flagTable(
    'three-way-merge allow-unreleased normalize-manifests suppress-secrets:q disable-validation',
    'repo version lookup-namespace public-values',
  ),
};

export async function upgrade(flags: Flags, services: Services): Promise<Report> {
  services.helm().catch(() => {});
  const [name = '', reference = ''] = flags.positionals;
  const args = helmArgsFrom(flags);
  const values = await Promise.all(
    args.valueFiles.map(async (file) => (file === '-' ? scratchFile('stdin', await buffer(process.stdin)) : file)),
  );
  // As for helm, `bitnami/redis` is a chart in an added repository unless it is a path.
  const [, alias, aliased = reference] = (!existsSync(reference) && /^(\w[\w-]*)\/([\w.-]+)$/.exec(reference)) || [];
  const release = newRelease({
    name,
    args,
    values,
    namespace: namespaceOf(flags),
    lookupNamespaces: flags.all('lookup-namespace'),
    chart: aliased,
    repo: flags.last('repo') ?? (alias && `@${alias}`),
    version: flags.last('version'),
    dependencies: flags.has('dependency-update') ? 'if-missing' : 'as-is',
    publicValues: publicValuesOf(flags),
  });
  const isFolder = statSync(reference, { throwIfNoEntry: false })?.isDirectory();
  const committed = once(() => committedAround(isFolder ? ['.', reference] : ['.']));
  return planUpgrade(release, committed, services);
}
