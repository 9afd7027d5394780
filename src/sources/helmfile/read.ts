import { posix } from 'node:path';
import type { Engine } from '../../adapters/engine.ts';
import { Copies } from '../../adapters/helmfile/copies.ts';
import { inheritedEnv } from '../../adapters/system/process.ts';
import { toJson } from '../../model/data/json.ts';
import { attempt, UserError } from '../../model/errors.ts';
import { matchesName } from '../../model/match.ts';
import type { Release } from '../../model/release.ts';
import type { Entry } from '../helmfile.ts';
import { placeKey } from '../select.ts';
import { gapOfError, type Listing, type PlanRequest } from '../source.ts';
import { finishReleases } from './finish.ts';
import { type Listed, listReleases } from './list.ts';

const passedVariables = ({ passEnv }: Entry): NodeJS.ProcessEnv =>
  Object.fromEntries(
    Object.entries(inheritedEnv()).filter(([name]) => passEnv.some((pattern) => matchesName(pattern, name))),
  );

/** Runs the helmfiles of both sides. */
export async function readHelmfiles(
  entries: { head: Entry[]; base: Entry[] },
  listing: Listing,
  { workspace, program }: PlanRequest,
  engine: Engine,
): Promise<Listing> {
  if (process.platform === 'win32') throw new UserError('A helmfile can be planned only on Linux or macOS.');
  const [helm, helmfile] = await Promise.all([engine.helm(), program('helmfile')]);
  async function readSide(side: 'head' | 'base') {
    const copies = new Copies(workspace[side]);
    const list = (entry: Entry) => {
      const { path: label, environment } = entry;
      const own = {
        helmfile,
        label,
        environment,
        variables: passedVariables(entry),
        timeoutSeconds: engine.timeoutSeconds,
      };
      return attempt(
        listReleases({ entry, copies, engine, helm, program: own, kustomize: () => program('kustomize') }),
      );
    };
    const results = await Promise.all(entries[side].map(list));
    return {
      listed: results.flatMap((result) => (result instanceof UserError ? [] : result)),
      errors: results.filter((result) => result instanceof UserError),
    };
  }
  const reading = readSide('head');
  const [head, base] = await Promise.all([reading, workspace.hasBase ? readSide('base') : reading]);

  const byRelease = new Map([...head.listed, ...base.listed].map((listed) => [listed.release, listed]));
  const releases = head.listed.map(({ release }) => release);
  const hasFailed = head.errors.length > 0;
  const stays = (release: Release) => releases.some((other) => placeKey(other) === placeKey(release));
  const variables = entries.head.flatMap((entry) => Object.values(passedVariables(entry)).map(String));
  const states = new Set(head.listed.flatMap(({ built }) => built.states));
  return {
    ...listing,
    head: releases,
    // Releases of a helmfile that failed have not left the repository.
    base: base.listed.map(({ release }) => release).filter((release) => !hasFailed || stays(release)),
    isIncomplete: listing.isIncomplete || hasFailed,
    gaps: await Promise.all(head.errors.map((error) => gapOfError(error, variables, engine))),
    finish: (wanted) => finishReleases(wanted.map((release) => byRelease.get(release) as Listed)),
    reads: async (file) =>
      (await listing.reads?.(file)) ||
      [...states].some(
        (state) => state.file === file || toJson(state.body).includes(posix.relative(posix.dirname(state.file), file)),
      ),
  };
}
