import path from 'node:path';
import { openWorkspace } from '../../adapters/git/workspace.ts';
import { findProgram } from '../../adapters/system/process.ts';
import { UserError } from '../../model/errors.ts';
import { type Flags, flagTable } from '../../model/helm-args.ts';
import type { Report } from '../../model/report.ts';
import { planRepository, type Services } from '../../pipeline.ts';
import { DEFAULT_CONFIG, readSettings } from '../../sources/config/settings.ts';
import { splitList } from '../options.ts';
import { openRepository } from './session.ts';

export const planFlags = flagTable('all', 'base config environment:e fail-on');

export async function plan({ last, all, has }: Flags, services: Services): Promise<Report> {
  services.helm().catch(() => {});
  const git = await openRepository(services);
  const hasBase = !has('all') || last('base') !== undefined;
  const workspace = await openWorkspace(
    git,
    hasBase ? { type: 'working-tree', branch: last('base') } : { type: 'none' },
  );
  const given = last('config');
  const config = given ? path.relative(git.root, path.resolve(given)) : DEFAULT_CONFIG;
  // The user's own working tree is trusted, so its config counts, not the base branch's.
  const settings = await readSettings(workspace, { config, failOn: splitList(all('fail-on').join()) }, false);
  const program = async (name: string) =>
    findProgram(name) ?? Promise.reject(new UserError(`${name} is not installed, or not on PATH.`));
  const request = {
    workspace,
    settings,
    program,
    environments: splitList(all('environment').join()),
    all: has('all'),
    isChange: hasBase,
  };
  return planRepository(request, services);
}
