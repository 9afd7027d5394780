import { existsSync, readdirSync, readFileSync } from 'node:fs';
import path from 'node:path';
import pLimit from 'p-limit';
import { trimSlashes } from '../../model/address.ts';
import { cached, once } from '../../model/data/collections.ts';
import { getList, getText } from '../../model/data/json.ts';
import { UserError } from '../../model/errors.ts';
import type { Flags } from '../../model/helm-args.ts';
import type { Release, Repository } from '../../model/release.ts';
import { scratchFile, scratchFolder, scratchPath } from '../system/cleanup.ts';
import { inheritedEnv } from '../system/process.ts';
import { type Helm, HelmError, runHelm } from './binary.ts';
import { type Chart, chartFromArchive } from './chart.ts';
import { parseMap } from './metadata.ts';

type Source = Pick<Release, 'chart' | 'repo' | 'version'>;

/** How a release reaches its chart and its dependencies. */
export interface Access {
  flags: string[];
  repositories: Repository[];
}

const aliasIn = (address: string) => /^(?:@|alias:)(.+)/.exec(address)?.[1];
const registryOf = (address: string) => /^oci:\/\/([^/]+)/.exec(address)?.[1];

/** helm's flags that name a certificate or a key, with full paths. */
export const certificateFlags = ({ all }: Flags, cwd = '.'): string[] =>
  ['ca-file', 'cert-file', 'key-file'].flatMap((flag) =>
    all(flag).map((file) => `--${flag}=${path.resolve(cwd, file)}`),
  );

/** Where a chart is pulled from. The address is empty if the chart's own name is one. */
function repositoryOf({ chart, repo }: Source, { flags, repositories }: Access): Repository {
  const address = trimSlashes(repo);
  const alias = aliasIn(address);
  const registry = registryOf(address || chart);
  const known = repositories.find(({ name, url }) => {
    if (alias) return name === alias;
    return registry ? registryOf(url) === registry : trimSlashes(url) === (address || chart);
  });
  const url = alias && known ? trimSlashes(known.url) : address;
  return { ...known, url, flags: [...new Set([...flags, ...(known?.flags ?? [])])] };
}

/** A registry login that takes the place of the runner's. In a file, the password stays off the command line. */
function loginFor(reference: string, { username, password }: Repository): NodeJS.ProcessEnv {
  const registry = registryOf(reference);
  if (!registry || !username) return {};
  const auth = Buffer.from(`${username}:${password}`).toString('base64');
  return { HELM_REGISTRY_CONFIG: scratchFile('logins.json', JSON.stringify({ auths: { [registry]: { auth } } })) };
}

/** Pulls remote charts with the runner's own helm logins and plugins. Each index and archive is fetched once. */
export class Downloads {
  readonly #helm: () => Promise<Helm>;
  readonly #timeoutSeconds: number;
  readonly #slot = pLimit(6);
  readonly #repositories = new Map<string, Promise<{ name: string; env: NodeJS.ProcessEnv }>>();
  readonly #charts = new Map<string, Promise<Chart>>();

  constructor(helm: () => Promise<Helm>, timeoutSeconds: number) {
    this.#helm = helm;
    this.#timeoutSeconds = timeoutSeconds;
  }

  async #run(args: string[], env: NodeJS.ProcessEnv = {}, more: { input?: string; withLog?: boolean } = {}) {
    const { path: helm } = await this.#helm();
    const options = {
      ...more,
      env: { ...inheritedEnv(), ...env },
      cwd: scratchFolder('pull'),
      timeoutSeconds: this.#timeoutSeconds,
    };
    return this.#slot(() => runHelm(helm, args, options));
  }

  /** What `helm repo add` has stored on this machine. */
  readonly #added = once(async () => {
    const file = (await this.#run(['env', 'HELM_REPOSITORY_CONFIG'])).trim();
    return existsSync(file) ? getList(parseMap(readFileSync(file), file), 'repositories') : [];
  });

  /** A repository with a fresh index in a private cache. One that the runner knows brings its credentials. */
  async #index({ url, username, password, flags = [] }: Repository) {
    const alias = aliasIn(url);
    const added = username || flags.some((flag) => flag.includes('-file=')) ? [] : await this.#added();
    const known = added.find((entry) =>
      alias ? getText(entry, 'name') === alias : trimSlashes(getText(entry, 'url')) === url,
    );
    if (alias && !known) throw new HelmError(`no repository named "${alias}" has been added with \`helm repo add\`.`);
    const name = getText(known, 'name') ?? 'source';
    const env = {
      HELM_REPOSITORY_CACHE: scratchFolder('index'),
      ...(!known && { HELM_REPOSITORY_CONFIG: scratchPath('repositories.yaml') }),
    };
    const login = username ? [`--username=${username}`, '--password-stdin'] : [];
    const access = flags.filter((flag) => !/^--(plain-http|devel)$/.test(flag));
    const command = known ? ['repo', 'update', '--', name] : ['repo', 'add', ...login, ...access, '--', name, url];
    await this.#run(command, env, { input: password });
    return { name, env };
  }

  async #pull({ chart, version }: Source, repository: Repository): Promise<Chart> {
    const { url, flags = [] } = repository;
    const label = `${[url, chart].filter(Boolean).join('/')}${version ? ` ${version}` : ''}`;
    try {
      const indexed =
        url && !url.startsWith('oci://')
          ? await cached(this.#repositories, JSON.stringify([url, repository.username]), () => this.#index(repository))
          : undefined;
      const reference = [indexed?.name ?? url, chart].filter(Boolean).join('/');
      const folder = scratchFolder('archive');
      const args = ['pull', `--destination=${folder}`, ...(version ? [`--version=${version}`] : []), ...flags];
      // For an archive's own address, helm takes a login only on the command line.
      if (!indexed && repository.username && !registryOf(reference))
        args.push(`--username=${repository.username}`, `--password=${repository.password}`);
      const env = { HELM_CONTENT_CACHE: scratchPath('content'), ...(indexed?.env ?? loginFor(reference, repository)) };
      const log = await this.#run([...args, '--', reference], env, { withLog: true });
      const pulled = await chartFromArchive(readFileSync(path.join(folder, readdirSync(folder)[0] ?? '')), label);
      return { ...pulled, digest: /^Digest: \w+:(\w+)/m.exec(log)?.[1] };
    } catch (error) {
      throw error instanceof HelmError
        ? new UserError(`The chart \`${label}\` cannot be downloaded: ${error.message}`)
        : error;
    }
  }

  pull(source: Source, access: Access): Promise<Chart> {
    const repository = repositoryOf(source, access);
    const key = JSON.stringify([source.chart, source.version, repository.url, repository.username, repository.flags]);
    return cached(this.#charts, key, () => this.#pull(source, repository));
  }
}
