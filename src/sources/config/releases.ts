import { posix } from 'node:path';
import { messageOf } from '../../model/errors.ts';
import { type HelmArgs, parseHelmArgs, withoutSecretsScheme } from '../../model/helm-args.ts';
import { isRemote, type Release } from '../../model/release.ts';
import { type Config, listed, type ReleaseEntry } from './schema.ts';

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
      keepVersions: entry['keep-versions'],
      kubeVersion: entry['kube-version'],
      apiVersions: listed(entry['api-versions']),
      publicValues: listed(entry['public-values']),
      args,
      lookupNamespaces: fillAll('lookup-namespaces'),
    };
  });
}
