import { cpSync, existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { isMap, type Json, type JsonMap, mapValues, without } from '../../model/data/json.ts';
import { forEachLeaf } from '../../model/data/path.ts';
import { toYaml } from '../../model/data/yaml.ts';
import { UserError } from '../../model/errors.ts';
import { type Flags, flagTable, type HelmArgs, helmArgsFrom, helmFlags, readFlags } from '../../model/helm-args.ts';
import { chartAddress, type Repository } from '../../model/release.ts';
import { MARK, markFor, mergeValues } from '../../model/values.ts';
import type { Engine } from '../engine.ts';
import { type Helm, runHelm, withoutPlugins } from '../helm/binary.ts';
import { type Chart, parseValues } from '../helm/chart.ts';
import { certificateFlags } from '../helm/downloads.ts';
import { isCiphertext, isSopsFile } from '../helm/encrypted.ts';
import { applySetFlags, integerKeys, setFiles } from '../helm/set-flags.ts';
import { scratchPath } from '../system/cleanup.ts';
import type { Call } from './recorder.ts';

/** One `helm upgrade` that helmfile asked for. Its files are read at once, because helmfile removes them. */
export interface Upgrade {
  name: string;
  namespace?: string;
  context?: string;
  /** An address, or the full path of a folder or an archive. */
  chart: string;
  version?: string;
  args: HelmArgs;
  values: JsonMap;
  integers: string[];
}

/** How secrets are treated in one run of helmfile. */
export interface Secrecy {
  resolvesRefs: boolean;
  decrypts: boolean;
  /** Goes into each mark. What differs between two salts stems from a secret that was not read. */
  salt: 'a' | 'b';
}

const FLAGS = {
  ...helmFlags,
  ...flagTable(
    'debug verify recreate-pods untar force-update password-stdin insecure skip-refresh prov',
    'kube-context kubeconfig namespace:n version keyring wait-retries destination:d untardir username ca-file cert-file key-file',
  ),
};

function writeChart({ files, subcharts }: Chart, folder: string): void {
  for (const [file, content] of files) {
    mkdirSync(path.dirname(path.join(folder, file)), { recursive: true });
    writeFileSync(path.join(folder, file), content);
  }
  for (const [i, subchart] of subcharts.entries()) writeChart(subchart, path.join(folder, 'charts', `sub${i}`));
}

/** Answers helmfile as a helm would that has no cluster, and notes what it was told. */
export class StandInHelm {
  readonly upgrades: Upgrade[] = [];
  readonly repositories: Repository[];
  /** The values of the files that were decrypted. */
  readonly secrets: string[] = [];
  /** Encrypted booleans that were not. No mark can stand for them. */
  readonly unreadSwitches: string[] = [];
  hasSecrets = false;
  hasUnreadSecrets = false;
  /** The charts that were downloaded, by the folder that they were put in. */
  readonly #downloaded = new Set<string>();
  readonly #engine: Engine;
  readonly #helm: Helm;
  readonly #secrecy: Secrecy;

  constructor(engine: Engine, helm: Helm, secrecy: Secrecy, repositories: Repository[]) {
    this.#engine = engine;
    this.#helm = helm;
    this.#secrecy = secrecy;
    this.repositories = [...repositories];
  }

  #marked(value: Json): Json {
    if (Array.isArray(value))
      return value.filter((item) => !String(item).endsWith('type:comment]')).map((item) => this.#marked(item));
    if (isMap(value)) return mapValues(value, (child) => this.#marked(child));
    if (typeof value !== 'string' || !isCiphertext(value)) return value;
    const { salt } = this.#secrecy;
    if (!value.endsWith('type:bool]'))
      return markFor(salt + value) + (/type:(int|float)\]$/.test(value) ? '-number' : '');
    this.unreadSwitches.push(value);
    return salt === 'a';
  }

  /** This process decrypts, so the pull request's code gets no key. */
  async #decrypt(file: string): Promise<string> {
    const content = readFileSync(file);
    const values = parseValues(content, path.basename(file));
    if (!isSopsFile(values)) return content.toString();
    this.hasSecrets = true;
    const clear = this.#secrecy.decrypts ? await this.#engine.decrypt(content, path.basename(file)) : undefined;
    if (clear) {
      forEachLeaf(parseValues(clear, path.basename(file)), (leaf) => this.secrets.push(String(leaf)));
      return clear.toString();
    }
    this.hasUnreadSecrets = true;
    return toYaml(this.#marked(without(values, ['sops'])) as JsonMap);
  }

  /** A password that is only a mark is left out, so that the runner's own login serves. */
  #add(repository: Pick<Repository, 'name' | 'url'>, flags: Flags, { cwd, input }: Call): void {
    const username = flags.last('username');
    const login = `${username}${input}`.includes(MARK) ? {} : { username, password: input.replace(/\n$/, '') };
    const access = [
      ...certificateFlags(flags, cwd),
      ...(flags.has('insecure') || flags.has('insecure-skip-tls-verify') ? ['--insecure-skip-tls-verify'] : []),
      ...(flags.has('pass-credentials') ? ['--pass-credentials'] : []),
    ];
    this.repositories.unshift({ ...repository, ...login, flags: access });
  }

  #download(reference: string, flags: Flags): Promise<Chart> {
    const source = { ...chartAddress(reference, this.repositories), version: flags.last('version') };
    return this.#engine.downloads.pull(source, { flags: helmArgsFrom(flags).pull, repositories: this.repositories });
  }

  async #pull(reference: string, flags: Flags, cwd: string): Promise<void> {
    const chart = await this.#download(reference, flags);
    const folder = path.resolve(cwd, flags.last('destination') ?? '', flags.last('untardir') ?? '', chart.name);
    writeChart(chart, folder);
    this.#downloaded.add(folder);
  }

  /** Whether a chart's folder came from a download. */
  isDownloaded(folder: string): boolean {
    return this.#downloaded.has(folder);
  }

  #keep(chart: string, temporary: string): string {
    if (!chart.startsWith(temporary)) return chart;
    const kept = scratchPath('built');
    cpSync(chart, kept, { recursive: true, dereference: true });
    if (this.#downloaded.has(chart)) this.#downloaded.add(kept);
    return kept;
  }

  #record(name: string, chart: string, flags: Flags, { cwd }: Call, temporary: string): void {
    const args = helmArgsFrom(flags);
    const read = (file: string) => readFileSync(path.resolve(cwd, file));
    const merged = args.valueFiles
      .map((file) => parseValues(read(file), `the values of ${name}`))
      .reduce(mergeValues, {});
    const texts = new Map(setFiles(args.sets).map((file) => [file, read(file).toString()]));
    const folder = path.resolve(cwd, chart);
    const { postRenderer } = args.privileged;
    const isPath = postRenderer !== undefined && /[\\/]/.test(postRenderer);
    this.upgrades.push({
      name,
      namespace: flags.last('namespace'),
      context: flags.last('kube-context'),
      chart: existsSync(folder) ? this.#keep(folder, temporary) : chart,
      version: flags.last('version'),
      values: applySetFlags(merged, args.sets, texts),
      integers: integerKeys(args.sets),
      args: {
        ...args,
        valueFiles: [],
        sets: [],
        privileged: { ...args.privileged, postRenderer: isPath ? path.resolve(cwd, postRenderer) : postRenderer },
      },
    });
  }

  #realHelm({ args, cwd }: Call): Promise<string> {
    const offline = args.filter(
      (arg, i) => !/^--(dry-run=server|kube-context)$/.test(arg) && args[i - 1] !== '--kube-context',
    );
    const env = { ...withoutPlugins(), KUBECONFIG: scratchPath('no-kubeconfig') };
    return runHelm(this.#helm.path, offline, { cwd, env, timeoutSeconds: this.#engine.timeoutSeconds });
  }

  /** `temporary` is where helmfile keeps the files that it removes at the end. */
  async answer(call: Call, temporary: string): Promise<string> {
    const [command] = call.args.filter((arg, i) => !arg.startsWith('-') && call.args[i - 1] !== '--kube-context');
    if (command === 'version') return `v${this.#helm.version}+g0000000\n`;
    if (command === 'list') return '';
    if (command === 'template' || command === 'env') return this.#realHelm(call);

    const flags = readFlags(
      call.args,
      FLAGS,
      (flag) => `helmfile gives helm the flag ${flag}, which cannot be planned.`,
    );
    const [, first = '', second = '', third = ''] = flags.positionals;
    if (command === 'secrets') return this.#decrypt(second);
    // Without a version, helmfile only wants something for its closing table.
    if (command === 'show') return toYaml(flags.last('version') ? (await this.#download(second, flags)).raw : {});
    if (command === 'repo' && first === 'list')
      return ['NAME URL', ...this.repositories.map(({ name, url }) => `${name} ${url}`)].join('\n');

    if (command === 'upgrade') this.#record(first, second, flags, call, temporary);
    else if (command === 'pull' || command === 'fetch') await this.#pull(first, flags, call.cwd);
    else if (command === 'repo' && first === 'add') this.#add({ name: second, url: third }, flags, call);
    else if (command === 'registry') this.#add({ url: `oci://${second}` }, flags, call);
    // Dependencies are built when the chart is loaded. An update is not bound by the lock.
    else if (command === 'dependency' && first !== 'build')
      rmSync(path.resolve(call.cwd, second, 'Chart.lock'), { force: true });
    else if (command !== 'dependency' && command !== 'repo')
      throw new UserError(`A plan does not run \`helm ${command}\`.`);
    return '';
  }
}
