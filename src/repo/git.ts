import { copyFileSync, existsSync, mkdirSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { UserError } from '../errors.ts';
import { once } from '../json.ts';
import { scratchFolder } from '../system/cleanup.ts';
import { inheritedEnv, type Result, run, start } from '../system/process.ts';

/** What a changed path is on the base side. `undefined`: it does not exist there. */
export type BaseEntry = { type: 'file' | 'link' | 'submodule'; blob: string; executable: boolean } | undefined;

export interface GitOptions {
  /** For fetching where the checkout left no credentials. */
  auth?: { serverUrl: string; token: string };
  timeoutSeconds?: number;
}

const types: Record<string, 'link' | 'submodule'> = { '120000': 'link', '160000': 'submodule' };

/** Read-only access to a repository. What it fetches goes to a scratch folder, so `.git` stays as it was. */
export class Git {
  readonly root: string;
  readonly #options: GitOptions;
  readonly #env: NodeJS.ProcessEnv;

  constructor(root: string, options: GitOptions = {}) {
    this.root = root;
    this.#options = options;
    // In a container job the workspace belongs to another user.
    const config = [['safe.directory', root]];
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
      GIT_TERMINAL_PROMPT: '0',
      GIT_OPTIONAL_LOCKS: '0',
    };
  }

  attempt(...args: string[]): Promise<Result> {
    return run('git', args, { cwd: this.root, env: this.#env, timeoutSeconds: this.#options.timeoutSeconds });
  }

  async text(...args: string[]): Promise<string> {
    const { ok, out, err } = await this.attempt(...args);
    if (!ok) throw new UserError(`git ${args[0]} failed: ${err.trim()}`);
    return out.toString();
  }

  /** The output, or undefined if git fails. */
  async optional(...args: string[]): Promise<string | undefined> {
    const { ok, out } = await this.attempt(...args);
    return ok ? out.toString().trim() : undefined;
  }

  /** From here on, git works in a scratch repository that borrows the real one's objects, config and index. */
  readonly #redirectWrites = once(async () => {
    const asked = ['objects', 'shallow', 'config', 'index'].flatMap((name) => ['--git-path', name]);
    const [head = '', ...paths] = (await this.text('rev-parse', 'HEAD', ...asked)).trim().split('\n');
    const [objects = '', shallow = '', config = '', index = ''] = paths.map((file) => path.resolve(this.root, file));
    const folder = scratchFolder('git');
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
    Object.assign(this.#env, { GIT_DIR: folder, GIT_WORK_TREE: this.root, GIT_INDEX_FILE: index });
  });

  async fetch(commits: string[], depth: number): Promise<Result> {
    await this.#redirectWrites();
    const quiet = ['--quiet', '--no-tags', '--no-write-fetch-head', '--no-auto-gc', '--no-recurse-submodules'];
    return this.attempt('-c', 'fetch.unpackLimit=1', 'fetch', ...quiet, `--depth=${depth}`, 'origin', ...commits);
  }

  /** The paths that differ between a commit and HEAD or, without `head`, the working tree. */
  async changes(base: string, head?: string): Promise<Map<string, BaseEntry>> {
    const flags = ['--raw', '-z', '--no-renames', '--no-abbrev', '--no-ext-diff', '--ignore-submodules=dirty'];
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
      changes.set(
        file,
        mode === '000000' ? undefined : { type: types[mode] ?? 'file', blob, executable: mode === '100755' },
      );
    }
    return changes;
  }

  async chartFiles(): Promise<string[]> {
    const list = await this.text(
      'ls-files',
      '-z',
      '--cached',
      '--others',
      '--exclude-standard',
      '--',
      'Chart.yaml',
      '*/Chart.yaml',
    );
    return list.split('\0').filter(Boolean);
  }

  /** One git process serves all blobs, in the order in which they were asked for. */
  readonly #blobs = once(() => {
    const [child] = start('git', ['cat-file', '--batch'], { cwd: this.root, env: this.#env });
    const waiting: ((blob: Buffer | undefined) => void)[] = [];
    let chunks: Buffer[] = [];
    let [have, need] = [0, 1];
    child.stdout.on('data', (chunk: Buffer) => {
      chunks.push(chunk);
      have += chunk.length;
      if (have < need) return;
      let data = Buffer.concat(chunks);
      for (;;) {
        const body = data.indexOf('\n') + 1;
        const size = Number(data.toString('latin1', 0, body).split(' ')[2] ?? -1);
        need = body ? body + size + 1 : data.length + 1;
        if (data.length < need) break;
        waiting.shift()?.(size < 0 ? undefined : data.subarray(body, body + size));
        data = data.subarray(need);
      }
      [chunks, have] = [[data], data.length];
    });
    let ended = false;
    child.on('close', () => {
      ended = true;
      for (const answer of waiting.splice(0)) answer(undefined);
    });
    return (id: string) =>
      new Promise<Buffer | undefined>((resolve) => {
        if (ended) return resolve(undefined);
        waiting.push(resolve);
        child.stdin.write(`${id}\n`);
      });
  });

  async blob(id: string): Promise<Buffer> {
    const blob = await this.#blobs()(id);
    if (!blob) throw new UserError(`git cannot read the object ${id} of the base commit.`);
    return blob;
  }
}
