import { copyFileSync, existsSync, mkdirSync, readdirSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { once } from '../../model/data/collections.ts';
import { UserError } from '../../model/errors.ts';
import { scratchFolder } from '../system/cleanup.ts';
import { inheritedEnv, type Result, run, start } from '../system/process.ts';
import { type GitObject, objectReader } from './git-objects.ts';

/** What a changed path is on the base side. `undefined`: it does not exist there. */
export type BaseEntry = { type: 'file' | 'link' | 'submodule'; blob: string; executable: boolean } | undefined;

export interface GitOptions {
  /** For fetching where the checkout left no credentials. */
  auth?: { serverUrl: string; token: string };
  timeoutSeconds?: number;
}

const types: Record<string, 'link' | 'submodule'> = { '120000': 'link', '160000': 'submodule' };

const entryOf = (mode: string, blob: string): NonNullable<BaseEntry> => ({
  type: types[mode] ?? 'file',
  blob,
  executable: mode === '100755',
});

function topOf(folder: string): string | undefined {
  if (existsSync(path.join(folder, '.git'))) return folder;
  return path.dirname(folder) === folder ? undefined : topOf(path.dirname(folder));
}

/** Read-only access to a repository. What it fetches goes to a scratch folder, so `.git` stays as it was. */
export class Git {
  /** The folder that all paths start from. It may lie inside the checkout, whose root is `top`. */
  readonly root: string;
  readonly top: string;
  readonly #options: GitOptions;
  readonly #env: NodeJS.ProcessEnv;
  /** A repository of our own, whose objects the real one borrows through the environment. */
  readonly #scratch = scratchFolder('git');

  constructor(root: string, options: GitOptions = {}) {
    this.root = root;
    this.top = topOf(root) ?? root;
    this.#options = options;
    mkdirSync(path.join(this.#scratch, 'objects'));
    // In a container job the workspace belongs to another user.
    const config = [['safe.directory', this.top]];
    const { auth } = options;
    if (auth) {
      // The empty header first drops the one that checkout persisted: two would be refused.
      const key = `http.${new URL(auth.serverUrl).origin}/.extraheader`;
      config.push([key, ''], [key, `AUTHORIZATION: basic ${btoa(`x-access-token:${auth.token}`)}`]);
    }
    const first = Number(process.env.GIT_CONFIG_COUNT ?? 0);
    const entries = config.flatMap(([key, value], i) => [
      [`GIT_CONFIG_KEY_${first + i}`, key],
      [`GIT_CONFIG_VALUE_${first + i}`, value],
    ]);
    const GIT_CONFIG_COUNT = String(first + config.length);
    this.#env = {
      ...inheritedEnv(),
      ...Object.fromEntries(entries),
      GIT_CONFIG_COUNT,
      GIT_ALTERNATE_OBJECT_DIRECTORIES: JSON.stringify(path.join(this.#scratch, 'objects')),
      GIT_TERMINAL_PROMPT: '0',
      GIT_OPTIONAL_LOCKS: '0',
    };
  }

  #run(args: string[], env?: NodeJS.ProcessEnv): Promise<Result> {
    return run('git', args, {
      cwd: this.root,
      env: { ...this.#env, ...env },
      timeoutSeconds: this.#options.timeoutSeconds,
    });
  }

  async text(...args: string[]): Promise<string> {
    const { ok, out, err } = await this.#run(args);
    if (!ok) throw new UserError(`git ${args[0]} failed: ${err.trim()}`);
    return out.toString();
  }

  /** The output, or undefined if git fails. */
  async optional(...args: string[]): Promise<string | undefined> {
    const { ok, out } = await this.#run(args);
    return ok ? out.toString().trim() : undefined;
  }

  /** The environment for commands that write, or that need the history they fetched. */
  readonly inScratch = once(async (): Promise<NodeJS.ProcessEnv> => {
    const asked = ['objects', 'shallow', 'config'].flatMap((name) => ['--git-path', name]);
    const [head = '', ...paths] = (await this.text('rev-parse', 'HEAD', ...asked)).trim().split('\n');
    const [objects = '', shallow = '', config = ''] = paths.map((file) => path.resolve(this.root, file));
    const folder = this.#scratch;
    const files = {
      HEAD: head,
      'refs/heads/checkout': head,
      'objects/info/alternates': objects,
      config: `[core]\nrepositoryformatversion = 1\n[extensions]\nobjectformat = ${head.length > 40 ? 'sha256' : 'sha1'}\n[include]\npath = ${JSON.stringify(config)}`,
    };
    for (const [name, content] of Object.entries(files)) {
      mkdirSync(path.dirname(path.join(folder, name)), { recursive: true });
      writeFileSync(path.join(folder, name), `${content}\n`);
    }
    if (existsSync(shallow)) copyFileSync(shallow, path.join(folder, 'shallow'));
    return { GIT_DIR: folder };
  });

  async fetch(commits: string[], depth: number): Promise<Result> {
    const quiet = ['--quiet', '--no-tags', '--no-write-fetch-head', '--no-auto-gc', '--no-recurse-submodules'];
    const args = ['-c', 'fetch.unpackLimit=1', 'fetch', ...quiet, `--depth=${depth}`, 'origin', ...commits];
    return this.#run(args, await this.inScratch());
  }

  async mergeBase(commit: string): Promise<string | undefined> {
    const { ok, out } = await this.#run(['merge-base', commit, 'HEAD'], await this.inScratch());
    return ok ? out.toString().trim() : undefined;
  }

  /** The paths that differ between a commit and HEAD or, without `head`, the working tree. */
  async changes(base: string, head?: string): Promise<Map<string, BaseEntry>> {
    const flags = [
      '--raw',
      '-z',
      '--no-renames',
      '--no-abbrev',
      '--no-ext-diff',
      '--relative',
      '--ignore-submodules=dirty',
    ];
    const [raw, untracked] = await Promise.all([
      this.text('diff', ...flags, base, ...(head ? [head] : []), '--'),
      head ? '' : this.text('ls-files', '-z', '--others', '--exclude-standard'),
    ]);
    const changes = new Map<string, BaseEntry>(
      untracked
        .split('\0')
        .filter(Boolean)
        .map((file) => [file, undefined]),
    );
    for (const [, mode = '', blob = '', file = ''] of raw.matchAll(/:(\d+) \d+ (\w+) \w+ \w+\0([^\0]+)\0/g)) {
      changes.set(file, mode === '000000' ? undefined : entryOf(mode, blob));
    }
    return changes;
  }

  /**
   * The submodules, and the tracked files that the disk lacks because the checkout is sparse. With `deleted`, also those
   * that were removed after the checkout.
   */
  async index(deleted: boolean): Promise<{ submodules: string[]; absent: Map<string, BaseEntry> }> {
    const { ok, out } = await this.#run(['ls-files', '-z', '-t', '--stage', ...(deleted ? ['--deleted'] : [])]);
    const submodules = new Set<string>();
    const absent = new Map<string, BaseEntry>();
    const special = /(?<=^|\0)([SR]|\w(?= 160000)) (\d+) (\w+) \d\t([^\0]+)/g;
    for (const [, , mode = '', blob = '', file = ''] of ok ? out.toString().matchAll(special) : []) {
      const entry = entryOf(mode, blob);
      if (entry.type === 'submodule') submodules.add(file);
      // A submodule that is not checked out is an empty folder.
      const onDisk = path.join(this.root, file);
      const isThere = existsSync(onDisk) && (entry.type !== 'submodule' || readdirSync(onDisk).length > 0);
      if (!isThere) absent.set(file, entry);
    }
    return { submodules: [...submodules], absent };
  }

  /** The files of the head commit. Empty if there is none. */
  readonly tracked = once(async (): Promise<Map<string, NonNullable<BaseEntry>>> => {
    const { ok, out } = await this.#run(['ls-tree', '-r', '-z', 'HEAD']);
    const entries = ok ? out.toString().matchAll(/(\d+) \w+ (\w+)\t([^\0]+)\0/g) : [];
    return new Map([...entries].map(([, mode = '', blob = '', file = '']) => [file, entryOf(mode, blob)]));
  });

  /** The working tree's files that match, tracked or not. */
  async files(...patterns: string[]): Promise<string[]> {
    const list = await this.text('ls-files', '-z', '--cached', '--others', '--exclude-standard', '--', ...patterns);
    return list.split('\0').filter(Boolean);
  }

  readonly #reader = once(() =>
    objectReader(start('git', ['cat-file', '--batch'], { cwd: this.root, env: this.#env })[0]),
  );

  /** Undefined if the repository does not have it. */
  object(name: string): Promise<GitObject | undefined> {
    return this.#reader()(name);
  }

  async blob(id: string): Promise<Buffer> {
    const blob = (await this.object(id))?.content;
    if (!blob) throw new UserError(`git cannot read the object ${id}. A partial clone must be able to fetch it.`);
    return blob;
  }
}
