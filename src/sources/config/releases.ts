import { posix } from 'node:path';
import { type Json, type JsonMap, toJson } from '../../model/data/json.ts';
import { messageOf } from '../../model/errors.ts';
import { type HelmArgs, parseHelmArgs, type SetFlag, withoutSecretsScheme } from '../../model/helm-args.ts';
import { type Config, listed, type ReleaseEntry } from './schema.ts';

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

/** An entry's releases, one for each of its environments. */
export function expandRelease(
  entry: ReleaseEntry,
  config: Config,
  fault: (key: string, reason: string) => Error,
): Release[] {
  const environments = listed(entry.environment);
  return (environments.length ? environments : [undefined]).map((environment) => {
    const known: Record<string, string | undefined> = { environment };
    const fill = (key: string, text: string) =>
      text.replace(/(?<![{$])\{(environment|name|namespace)\}/g, (placeholder, name: string) => {
        const value = known[name];
        if (value === undefined) throw fault(key, `uses ${placeholder}, and the release has no ${name}.`);
        return value;
      });
    const fillAll = (key: 'values' | 'lookup-namespaces') => listed(entry[key]).map((text) => fill(key, text));
    const name = fill('name', entry.name);
    known.name = name;
    known.namespace = entry.namespace && fill('namespace', entry.namespace);
    if (!/^[a-z0-9]([a-z0-9.-]{0,51}[a-z0-9])?$/.test(name)) {
      throw fault('name', `is "${name}". Helm allows up to 53 lower-case letters, digits, dots and dashes.`);
    }
    if (known.namespace && !/^[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?$/.test(known.namespace)) {
      throw fault('namespace', `is "${known.namespace}", which is not a valid namespace.`);
    }
    if (!entry.chart) throw fault('chart', 'is missing.');

    const filledArgs = (entry['helm-args'] ?? []).map((arg) => fill('helm-args', String(arg)));
    let args: HelmArgs;
    try {
      args = parseHelmArgs(filledArgs);
    } catch (error) {
      throw fault('helm-args', `cannot be used: ${messageOf(error)}`);
    }
    const chart = fill('chart', entry.chart);
    const set = Object.entries(entry.set ?? {}).map(([key, value]) => [
      key,
      typeof value === 'string' ? fill('set', value) : value,
    ]);
    return {
      name,
      namespace: known.namespace,
      environment,
      context: environment && config.environments?.[environment]?.['kube-context'],
      chart: isRemote({ chart, repo: entry.repo })
        ? chart
        : posix.normalize(chart.replaceAll('\\', '/')).replace(/(?<=.)\/$/, ''),
      repo: entry.repo,
      version: entry.version,
      values: [...fillAll('values').map(withoutSecretsScheme), ...args.valueFiles],
      set: Object.fromEntries(set),
      keepValues: listed(entry['keep-values']),
      publicValues: listed(entry['public-values']),
      args,
      lookupNamespaces: fillAll('lookup-namespaces'),
    };
  });
}
