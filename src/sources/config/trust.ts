import { equal, type Json } from '../../model/data/json.ts';
import { UserError } from '../../model/errors.ts';
import type { Gap } from '../../model/gap.ts';
import { parseHelmArgs } from '../../model/helm-args.ts';
import type { Matcher } from '../../model/match.ts';
import { type Policy, unknownFailOn } from '../../model/policy.ts';
import type { Release } from '../../model/release.ts';
import type { LoadedConfig } from './load.ts';
import { listed } from './schema.ts';

const optionalEnvironments = (config: LoadedConfig) =>
  Object.entries(config.environments ?? {}).flatMap(([name, settings]) => (settings?.required === false ? name : []));

/**
 * Whatever can loosen the gate or widen access comes from the trusted config: on a pull request the base branch's,
 * where it has one. Each method notes where the head's config wanted something else.
 */
export class Trust {
  readonly policy: Policy;
  readonly ignore: Matcher[];
  readonly #head: LoadedConfig;
  readonly #trusted: LoadedConfig;
  readonly #isGuarded: boolean;
  readonly #overruled = new Set<string>();
  readonly #ignoresNever: boolean;

  /** Without `base`, the head's own config is trusted. */
  constructor(head: LoadedConfig, base: LoadedConfig | undefined, failOnInput: string[]) {
    const trusted = base ?? head;
    this.#head = head;
    this.#trusted = trusted;
    this.#isGuarded = base !== undefined;
    const problem = unknownFailOn(failOnInput, [...(head.rules ?? []), ...(trusted.rules ?? [])]);
    if (problem) throw new UserError(`The input fail-on ${problem}`);
    const configured = this.#choose('fail-on', (config) => listed(config['fail-on']));
    const added = failOnInput.filter((name) => name !== 'never' || !configured.length || configured.includes('never'));
    this.#ignoresNever = added.length < failOnInput.length;
    this.policy = {
      failOn: new Set([...configured, ...added]),
      rules: this.#choose('rules', (config) => config.rules ?? []),
      optional: new Set(this.#choose('required', optionalEnvironments)),
    };
    this.ignore = this.#choose('ignore', (config) => config.ignore ?? []);
  }

  #prefer<T>(key: string, wanted: T, trusted: T): T {
    if (!equal(wanted as Json, trusted as Json)) this.#overruled.add(key);
    return trusted;
  }

  #choose<T>(key: string, read: (config: LoadedConfig) => T): T {
    return this.#prefer(key, read(this.#head), read(this.#trusted));
  }

  /**
   * A configured release, with no more access than its trusted entry has, or the trusted defaults if it is new.
   * `isAtHome`: the base branch has a release in its cluster and namespace too.
   */
  restrict(wanted: Release, entry: Release | undefined, isAtHome: boolean): Release {
    const release = wanted.tool ? this.withDefaults(wanted) : wanted;
    if (!this.#isGuarded) return release;
    const { defaults } = this.#trusted;
    const isListed = entry && !entry.tool;
    const declared = isListed ? entry.publicValues : listed(defaults?.['public-values']);
    const publicValues = release.publicValues.filter((pattern) => declared.includes(pattern));
    const allowed = isListed ? entry.lookupNamespaces : listed(defaults?.['lookup-namespaces']);
    const privileged = (entry?.args ?? parseHelmArgs(defaults?.['helm-args'] ?? [])).privileged;
    const asked = release.args.privileged;
    // Dropping a post-renderer widens nothing, and the plan must show what that does.
    const isPlain = !asked.postRenderer && !asked.enableDns;
    const granted = release.lookupNamespaces.filter(
      (namespace) => allowed.includes(namespace) || allowed.includes('*'),
    );
    return {
      ...release,
      isNewToNamespace: !isAtHome,
      publicValues: this.#prefer('public-values', release.publicValues, publicValues),
      lookupNamespaces: this.#prefer('lookup-namespaces', release.lookupNamespaces, granted),
      args: { ...release.args, privileged: isPlain ? asked : this.#prefer('--post-renderer', asked, privileged) },
    };
  }

  /** A release that has no entry in the config, with those of the `defaults` that no tool has a say in. */
  withDefaults(release: Release): Release {
    const { defaults } = this.#head;
    return {
      kubeVersion: defaults?.['kube-version'],
      apiVersions: listed(defaults?.['api-versions']),
      keepVersions: !release.tool && defaults?.['keep-versions'],
      ...release,
      lookupNamespaces: this.#choose('lookup-namespaces', (config) => listed(config.defaults?.['lookup-namespaces'])),
      publicValues: this.#choose('public-values', ({ defaults }) => listed(defaults?.['public-values'])),
    };
  }

  passEnv(path: string, environment: string | undefined): string[] {
    return this.#choose('pass-env', ({ helmfiles = [] }) =>
      helmfiles
        .filter((entry) => entry.path === path && (!environment || listed(entry.environment).includes(environment)))
        .flatMap((entry) => listed(entry['pass-env'])),
    );
  }

  /** What has been overruled so far. */
  get gaps(): Gap[] {
    const gaps: Gap[] = [];
    if (this.#ignoresNever) gaps.push({ type: 'overruled-never' });
    if (this.#overruled.size) gaps.push({ type: 'overruled-settings', keys: [...this.#overruled].sort() });
    return gaps;
  }
}
