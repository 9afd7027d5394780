import { trimSlashes } from './address.ts';
import { type Json, toJson } from './data/json.ts';
import { type HelmArgs, parseHelmArgs, type SetFlag } from './helm-args.ts';
import type { DriftIgnore } from './objects/drift-ignore.ts';
import type { GivenValues } from './values.ts';

/** What deploys a release, where that is not a plain `helm upgrade`. */
export type Tool = 'helmfile' | 'flux' | 'terraform';

/** A chart repository or registry as a tool knows it. */
export interface Repository {
  name?: string;
  /** A registry's starts with `oci://`. */
  url: string;
  username?: string;
  password?: string;
  /** Flags for helm, such as `--ca-file=…`. */
  flags?: string[];
}

/** A tool's own step between the render and the cluster. */
export interface PostRender {
  /** Equal for equal steps. */
  id: string;
  /** It adds no text that the repository lacks. */
  isPublic: boolean;
  /** The tool renders the chart itself, and always as for a first install. */
  rendersAsInstall?: boolean;
  run(manifest: string, deployedHooks: string[]): Promise<string>;
}

/** What the cluster's `crds/` objects get: missing ones are created, or all are written. */
export type CrdPolicy = 'create' | 'replace';

/** Where Flux's helm-controller differs from `helm upgrade`. */
export interface FluxSettings {
  storageNamespace: string;
  /** They take the place of `args` for a first install. */
  installArgs: HelmArgs;
  crds: { install?: CrdPolicy; upgrade?: CrdPolicy };
  /** Undefined: drift stays until the next upgrade. */
  driftIgnores?: DriftIgnore[];
  /** What it puts after the `+` in the chart's version. */
  stamp?: 'digest' | 'commit' | 'generation';
  /** They take the place of the chart's `values.yaml`: from the repository's root, or else from the chart's. */
  valuesFiles: string[];
  ignoresMissingValuesFiles: boolean;
  /** Its source has not picked up the change, so the base side's chart is what it deploys. */
  isChartHeldBack?: boolean;
}

/** Something that a source knows about a release, and that its reader must know too. */
export type Remark =
  | 'suspended'
  | 'chart-not-bumped'
  | 'reinstalled'
  | 'prepare-hook-failed'
  | 'manifests-hold-secrets'
  | 'applied-by-argo'
  | 'applied-by-flux';

/** One release in one environment, from any source or from the command line. */
export interface Release {
  name: string;
  /** Undefined: the context's namespace. */
  namespace?: string;
  environment?: string;
  context?: string;
  chart: string;
  repo?: string;
  version?: string;
  /** Values files. */
  values: string[];
  /** The config's `set`, which gives way to `keepValues`. */
  set: Record<string, unknown>;
  keepValues: string[];
  /** The deploy job stamps `version` and `appVersion`, so both are the deployed release's. */
  keepVersions?: boolean;
  /** Patterns of the keys that are fine to show, wherever their values come from. */
  publicValues: string[];
  args: HelmArgs;
  lookupNamespaces: string[];
  /** The capabilities where there is no cluster. */
  kubeVersion?: string;
  apiVersions?: string[];
  /** The change itself put it in its namespace, so that gives it no right to the Secrets there. */
  isNewToNamespace?: boolean;
  /** By default they are built, as a deploy job does first. `helm upgrade` alone takes what is in `charts/`. */
  dependencies?: 'as-is' | 'if-missing';
  repositories?: Repository[];
  uninstall?: boolean;

  tool?: Tool;
  /** The files that its tool reads for it, and a digest of all else that it is made from. */
  listed?: { inputs: string[]; digest: string };
  given?: GivenValues;
  /** A folder outside the repository with the chart that its tool built or downloaded. */
  built?: { folder: string; isDownloaded: boolean };
  postRender?: PostRender;
  flux?: FluxSettings;
  /** Its tool sees no reason to upgrade it. */
  isIdle?: boolean;
  remarks?: Remark[];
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

/** Where a chart such as `bitnami/redis` lies. A repository that the tool does not know is one of the runner's. */
export function chartAddress(reference: string, repositories: Repository[]): Pick<Release, 'chart' | 'repo'> {
  const [, alias, chart] = /^([^/:]+)\/([^/].*)$/.exec(reference) ?? [];
  if (!alias || !chart) return { chart: reference };
  const known = repositories.find(({ name }) => name === alias);
  const url = known && trimSlashes(known.url);
  return url?.startsWith('oci://') ? { chart: `${url}/${chart}` } : { chart, repo: url ?? `@${alias}` };
}
