import { existsSync, readdirSync, readFileSync } from 'node:fs';
import path from 'node:path';
import pLimit from 'p-limit';
import { cached, once } from '../../model/data/collections.ts';
import { getList, getText } from '../../model/data/json.ts';
import { UserError } from '../../model/errors.ts';
import type { Release } from '../../model/release.ts';
import { scratchFolder, scratchPath } from '../system/cleanup.ts';
import { inheritedEnv } from '../system/process.ts';
import { type Helm, HelmError, runHelm } from './binary.ts';
import { type Chart, chartFromArchive } from './chart.ts';
import { parseMap } from './metadata.ts';

const trimSlash = (url = '') => url.replace(/\/+$/, '');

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

  async #run(args: string[], env: NodeJS.ProcessEnv = {}): Promise<string> {
    const { path: helm } = await this.#helm();
    const options = {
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
  async #repository(address: string, flags: string[]) {
    const alias = /^(?:@|alias:)(.+)/.exec(address)?.[1];
    const known = (await this.#added()).find((entry) =>
      alias ? getText(entry, 'name') === alias : trimSlash(getText(entry, 'url')) === address,
    );
    if (alias && !known) throw new HelmError(`no repository named "${alias}" has been added with \`helm repo add\`.`);
    const name = getText(known, 'name') ?? 'source';
    const env = {
      HELM_REPOSITORY_CACHE: scratchFolder('index'),
      ...(!known && { HELM_REPOSITORY_CONFIG: scratchPath('repositories.yaml') }),
    };
    const insecure = flags.filter((flag) => flag === '--insecure-skip-tls-verify');
    await this.#run(known ? ['repo', 'update', '--', name] : ['repo', 'add', ...insecure, '--', name, address], env);
    return { name, env };
  }

  async #pull({ chart, repo, version }: Pick<Release, 'chart' | 'repo' | 'version'>, flags: string[]): Promise<Chart> {
    const address = trimSlash(repo);
    const label = `${[address, chart].filter(Boolean).join('/')}${version ? ` ${version}` : ''}`;
    try {
      const indexed =
        address && !address.startsWith('oci://')
          ? await cached(this.#repositories, address, () => this.#repository(address, flags))
          : undefined;
      const reference = [indexed?.name ?? address, chart].filter(Boolean).join('/');
      const folder = scratchFolder('archive');
      const args = [
        'pull',
        `--destination=${folder}`,
        ...(version ? [`--version=${version}`] : []),
        ...flags,
        '--',
        reference,
      ];
      await this.#run(args, { HELM_CONTENT_CACHE: scratchPath('content'), ...indexed?.env });
      return await chartFromArchive(readFileSync(path.join(folder, readdirSync(folder)[0] ?? '')), label);
    } catch (error) {
      throw error instanceof HelmError
        ? new UserError(`The chart \`${label}\` cannot be downloaded: ${error.message}`)
        : error;
    }
  }

  pull(source: Pick<Release, 'chart' | 'repo' | 'version'>, flags: string[]): Promise<Chart> {
    return cached(this.#charts, JSON.stringify([source.chart, trimSlash(source.repo), source.version, flags]), () =>
      this.#pull(source, flags),
    );
  }
}
