import { type Json, type JsonMap, toJson } from './data/json.ts';
import { type HelmArgs, parseHelmArgs, type SetFlag } from './helm-args.ts';

/** One release in one environment, from the config, a helmfile, the cluster or the command line. */
export interface Release {
  name: string;
  /** Undefined: the context's namespace. */
  namespace?: string;
  environment?: string;
  context?: string;
  chart: string;
  repo?: string;
  version?: string;
  /** Files, or values that are already loaded. */
  values: (string | JsonMap)[];
  /** The config's `set`, which gives way to `keepValues`. */
  set: Record<string, unknown>;
  keepValues: string[];
  /** Patterns of the keys that are fine to show, wherever their values come from. */
  publicValues: string[];
  /** helmfile put its values together, and was given these variables. */
  variables?: string[];
  args: HelmArgs;
  lookupNamespaces: string[];
  /** The change itself put it in its namespace, so that gives it no right to the Secrets there. */
  isNewToNamespace?: boolean;
  /** By default they are built, as a deploy job does first. `helm upgrade` alone takes what is in `charts/`. */
  dependencies?: 'as-is' | 'if-missing';
  /** helmfile's `installed: false`. */
  uninstall?: boolean;
}

export const isRemote = ({ chart, repo }: Pick<Release, 'chart' | 'repo'>): boolean =>
  repo !== undefined || chart.includes('://');

export const newRelease = (settings: Partial<Release> & Pick<Release, 'name' | 'chart'>): Release => ({
  values: [],
  set: {},
  keepValues: [],
  publicValues: [],
  args: parseHelmArgs([]),
  lookupNamespaces: [],
  ...settings,
});

/** The flag that gives a value the type it has in the config. */
export function setFlagFor(key: string, value: unknown): SetFlag {
  if (typeof value === 'string') return { flag: 'set-string', text: `${key}=${value.replace(/[\\,{]/g, '\\$&')}` };
  // Only --set makes an integer one. From JSON, a million prints as 1e+06.
  return { flag: Number.isInteger(value) ? 'set' : 'set-json', text: `${key}=${toJson(value as Json)}` };
}

/** A release to plan. Without `head` it left the repository, and without `base` it is new to it. */
export type Target = { head: Release; base?: Release } | { head?: undefined; base: Release };

export const releaseOf = (target: Target): Release => target.head ?? target.base;
