import type { Revision } from '../../adapters/helm/record.ts';
import { readHistory, readRevision } from '../../adapters/helm/storage.ts';
import { UserError } from '../../model/errors.ts';
import { type Flags, flagTable, helmArgsFrom } from '../../model/helm-args.ts';
import type { Report } from '../../model/report.ts';
import { type Comparison, compareRevisions, planRollback, type Services } from '../../pipeline.ts';
import { wholeNumber } from '../options.ts';
import { clusterOf, committedAround, publicValuesOf } from './session.ts';

export const compareFlags = flagTable('live', 'public-values');

async function find(reference: string, version: string | undefined, services: Services): Promise<Revision> {
  const { client, namespace: home } = clusterOf(services);
  const [name = '', namespace = home] = reference.split('/').reverse();
  if (!/^[a-z0-9][a-z0-9.-]*$/.test(name)) throw new UserError(`"${name}" is not the name of a release.`);
  const number = wholeNumber('The revision', version, 1);
  const found = number
    ? await readRevision(client, namespace, name, number)
    : (await readHistory(client, namespace, name))?.newest;
  if (found) return found;
  throw new UserError(
    `There is no ${number ? `revision ${number} of the ` : ''}release "${name}" in the namespace "${namespace}".`,
  );
}

async function compare(
  from: Comparison['from'],
  to: Comparison['to'],
  flags: Flags,
  services: Services,
): Promise<Report> {
  const committed = await committedAround(['.']);
  return compareRevisions(
    { from, to, cluster: clusterOf(services), committed, publicValues: publicValuesOf(flags) },
    services,
  );
}

export async function revision(flags: Flags, services: Services): Promise<Report> {
  const [name = '', first, second] = flags.positionals;
  const [from, to] = await Promise.all([find(name, first, services), find(name, second, services)]);
  return compare({ revision: from, isLive: false }, { revision: to, isLive: flags.has('live') }, flags, services);
}

export async function release(flags: Flags, services: Services): Promise<Report> {
  const [first = '', second = ''] = flags.positionals;
  const [from, to] = await Promise.all([find(first, undefined, services), find(second, undefined, services)]);
  const isLive = flags.has('live');
  return compare({ revision: from, isLive }, { revision: to, isLive }, flags, services);
}

export const rollbackFlags = flagTable(
  'force force-replace force-conflicts no-hooks wait wait-for-jobs cleanup-on-fail',
  'public-values server-side timeout history-max',
);

export async function rollback(flags: Flags, services: Services): Promise<Report> {
  const [name = '', given = '0'] = flags.positionals;
  const [newest, helm, committed] = await Promise.all([
    find(name, undefined, services),
    services.helm(),
    committedAround(['.']),
  ]);
  if (given === '0' && newest.version === 1) throw new UserError(`The release "${name}" has no earlier revision.`);
  const target = await find(name, given === '0' ? String(newest.version - 1) : given, services);
  const request = { cluster: clusterOf(services), helm, newest, target, args: helmArgsFrom(flags) };
  return planRollback(request, committed, publicValuesOf(flags), services);
}
