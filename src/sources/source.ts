import type { Engine } from '../adapters/engine.ts';
import type { Workspace } from '../adapters/git/workspace.ts';
import type { Gap } from '../model/gap.ts';
import type { Release } from '../model/release.ts';
import type { Settings } from './config/settings.ts';

/** What a run is asked to plan. */
export interface PlanRequest {
  workspace: Workspace;
  settings: Settings;
  /** Empty: all of them. */
  environments: string[];
  /** Also the releases that did not change. */
  all: boolean;
  helmfile(): Promise<string>;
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
  gaps?: Gap[];
}

export type Source = (request: PlanRequest, engine: Engine) => Promise<Listing>;

export const isInScope = ({ environments }: PlanRequest, { environment }: { environment?: string }): boolean =>
  !environments.length || environments.includes(environment ?? '');
