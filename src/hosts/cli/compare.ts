import type { Revision } from '../../adapters/helm/record.ts';
import { readHistory, readRevision } from '../../adapters/helm/storage.ts';
import { UserError } from '../../model/errors.ts';
import { type Flags, flagTable } from '../../model/helm-args.ts';
import type { Report } from '../../model/report.ts';
import { compareRevisions } from '../../observe/revisions.ts';
import { reportOf, type Services } from '../../pipeline.ts';
import { wholeNumber } from '../github/inputs.ts';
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
  revisions: [Revision, Revision],
  live: [boolean, boolean],
  flags: Flags,
  services: Services,
): Promise<Report> {
  const hiding = {
    secrets: services.secrets,
    committed: await committedAround(['.']),
    publicValues: publicValuesOf(flags),
  };
  return reportOf([await compareRevisions(revisions, live, clusterOf(services), hiding)], [], services);
}

export async function revision(flags: Flags, services: Services): Promise<Report> {
  const [name = '', from, to] = flags.positionals;
  const revisions = await Promise.all([find(name, from, services), find(name, to, services)]);
  return compare(revisions, [false, flags.has('live')], flags, services);
}

export async function release(flags: Flags, services: Services): Promise<Report> {
  const [first = '', second = ''] = flags.positionals;
  const revisions = await Promise.all([find(first, undefined, services), find(second, undefined, services)]);
  return compare(revisions, [flags.has('live'), flags.has('live')], flags, services);
}
