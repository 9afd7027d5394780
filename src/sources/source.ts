import type { Engine } from '../adapters/engine.ts';
import { failureOf } from '../adapters/failure.ts';
import type { Workspace } from '../adapters/git/workspace.ts';
import type { UserError } from '../model/errors.ts';
import type { Gap } from '../model/gap.ts';
import { nothingKnown } from '../model/privacy/provenance.ts';
import type { Release } from '../model/release.ts';
import type { LoadedConfig } from './config/load.ts';
import type { Settings } from './config/settings.ts';

/** What a run is asked to plan. */
export interface PlanRequest {
  workspace: Workspace;
  settings: Settings;
  /** Empty: all of them. */
  environments: string[];
  /** Also the releases that did not change. */
  all: boolean;
  program(name: 'helmfile' | 'kustomize'): Promise<string>;
}

/** What one source knows about a repository. */
export interface Listing {
  head: Release[];
  base: Release[];
  /** It has something to read. If no source has, the releases are looked for in the cluster. */
  isInUse: boolean;
  /** Every environment that it knows, in this run's scope or not. */
  environments: string[];
  /** What it left unread, because that names no environment and the run names some. */
  unassigned?: string[];
  /** Part of it was not read, so a file that no release here uses may still be used. */
  isIncomplete?: boolean;
  /** Whether it reads a file that none of its releases names. */
  reads?(file: string): Promise<boolean>;
  /** Whether it plans the HelmReleases in a file, or the `helm_release` resources of a name. */
  covers?(kind: 'HelmRelease' | 'helm_release', file: string, name: string): boolean;
  /**
   * Listing tells only what changed. This does the costly rest, for those of its releases that will be planned, and gives
   * each in full or the reason why it cannot.
   */
  finish?(releases: Release[]): Promise<(Release | Gap)[]>;
  gaps?: Gap[];
}

export type Source = (request: PlanRequest, engine: Engine) => Promise<Listing>;

export const isInScope = ({ environments }: PlanRequest, { environment }: { environment?: string }): boolean =>
  !environments.length || environments.includes(environment ?? '');

/** The context of the config's environment of that name. */
export const contextOf = (config: LoadedConfig | undefined, environment: string | undefined): string | undefined =>
  environment && config?.environments?.[environment]?.['kube-context'];

/** The part of a listing that follows from a source's entries in the config. */
export function emptyListing(entries: { path: string; environment?: string }[], request: PlanRequest): Listing {
  const skipped = entries.filter((entry) => !isInScope(request, entry));
  return {
    head: [],
    base: [],
    isInUse: entries.length > 0,
    environments: entries.flatMap((entry) => entry.environment ?? []),
    unassigned: skipped.filter((entry) => !entry.environment).map(({ path }) => path),
    isIncomplete: skipped.length > 0,
  };
}

/** The plain words that a program does not put in quotes. */
const proseIn = (message: string) =>
  message.replace(/"[^"\n]*"|`[^`\n]*`|'[^'\n]*'/g, '').match(/(?<![\w/+=])(?:[A-Z]?[a-z]{2,14}){1,3}(?![\w/+=])/g);

/** A tool's error may quote whatever the tool has read. Its prose is public only if it was given nothing private. */
export async function gapOfError(error: UserError, privateTexts: string[], { committed }: Engine): Promise<Gap> {
  const { words } = await (await committed()).text();
  const provenance = {
    ...nothingKnown,
    publicWords: [words, new Set(privateTexts.length ? [] : proseIn(error.message))],
    privateTexts,
  };
  return { type: 'failure', failure: failureOf(error), echo: { provenance } };
}
