import {
  cpSync,
  type Dirent,
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  readlinkSync,
  realpathSync,
  rmSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import path, { posix } from 'node:path';
import { cached, once, weaklyCached } from '../../model/data/collections.ts';
import { FileError } from '../../model/errors.ts';
import { inMiB } from '../../model/limits.ts';
import { scratchPath } from '../system/cleanup.ts';
import type { BaseEntry, Git } from './git.ts';

/** What has been read from disk, by path. */
interface Disk {
  folders: Map<string, Dirent[]>;
  files: Map<string, WeakRef<Buffer>>;
}

/** Both sides of a change get the same buffer for an unchanged file, so what is derived from it is derived once. */
const disks = new WeakMap<object, Disk>();

export type EntryType = 'file' | 'folder' | 'link' | 'submodule';

/** How a commit differs from what is on disk. */
interface Overlay {
  git: Git;
  entries: Map<string, BaseEntry>;
  links: Map<string, string>;
}

const MOST_LINKS = 40;
const parentOf = (file: string) => file.slice(0, Math.max(0, file.lastIndexOf('/')));
export const isInside = (file: string, folder: string): boolean =>
  !folder || file === folder || file.startsWith(`${folder}/`);

function typeOf(entry: Dirent): EntryType | undefined {
  if (entry.isSymbolicLink()) return 'link';
  if (entry.isDirectory()) return 'folder';
  return entry.isFile() ? 'file' : undefined;
}

/**
 * The files of one side of a change. The base side is the working tree with the changed files put back, so nothing
 * has to be checked out. Paths use `/` and start at the root, which is `''`.
 */
export class Tree {
  readonly root: string;
  readonly #overlay: Overlay | undefined;
  readonly #confined: boolean;
  readonly #disk: Disk;
  readonly #listings = new Map<string, Map<string, EntryType>>();
  readonly #changesIn = new Map<string, Map<string, EntryType | undefined>>();

  /** `confined: false` is for paths that the user typed, which may lead anywhere. */
  constructor(root: string, { overlay, confined = true }: { overlay?: Overlay; confined?: boolean } = {}) {
    this.root = root;
    this.#overlay = overlay;
    this.#confined = confined;
    this.#disk = cached(disks, overlay?.git ?? this, () => ({ folders: new Map(), files: new Map() }));
    for (const [file, entry] of overlay?.entries ?? []) {
      const note = (at: string, type: EntryType | undefined) => {
        const siblings = cached(this.#changesIn, parentOf(at), () => new Map());
        if (type || !siblings.has(posix.basename(at))) siblings.set(posix.basename(at), type);
      };
      note(file, entry?.type);
      for (let folder = parentOf(file); entry && folder; folder = parentOf(folder)) note(folder, 'folder');
    }
  }

  /** The working tree, with `entries` taken from git. */
  static async over(git: Git, entries: Map<string, BaseEntry>): Promise<Tree> {
    const links = new Map<string, string>();
    for (const [file, entry] of entries)
      if (entry?.type === 'link') links.set(file, String(await git.blob(entry.blob)));
    return new Tree(git.root, { overlay: { git, entries, links } });
  }

  /** `folder` must be a resolved path. */
  list(folder: string): Map<string, EntryType> {
    return cached(this.#listings, folder, () => {
      const onDisk = path.resolve(this.root, folder);
      const exists =
        !this.#overlay?.entries.has(folder) && (!folder || !this.#confined || this.typeAt(folder) === 'folder');
      const read = () =>
        statSync(onDisk, { throwIfNoEntry: false })?.isDirectory() ? readdirSync(onDisk, { withFileTypes: true }) : [];
      const entries = exists ? cached(this.#disk.folders, folder, read) : [];
      const all = new Map([
        ...entries.map((entry) => [entry.name, typeOf(entry)] as const),
        ...(this.#changesIn.get(folder) ?? []),
      ]);
      return new Map(
        [...all].filter((entry): entry is [string, EntryType] => entry[1] !== undefined && entry[0] !== '.git'),
      );
    });
  }

  /** `file` must be a resolved path. */
  typeAt(file: string): EntryType | undefined {
    return !file || posix.basename(file) === '..' ? 'folder' : this.list(parentOf(file)).get(posix.basename(file));
  }

  /** Follows symbolic links, and refuses a path that leaves the repository. The links on the way go to `trail`. */
  resolve(file: string, trail?: Set<string>): string {
    if (!this.#confined) {
      const absolute = path.resolve(this.root, file);
      const real = statSync(absolute, { throwIfNoEntry: false }) ? realpathSync(absolute) : absolute;
      return path.relative(this.root, real).replaceAll(path.sep, '/');
    }
    const leaves = () => new FileError(file, undefined, 'leads outside the repository, which is not allowed.');
    const split = (text: string) => {
      if (path.win32.isAbsolute(text)) throw leaves();
      return text.split(/[\\/]/).filter((part) => part && part !== '.');
    };
    const pending = split(file);
    const done = [] as string[];
    let links = 0;
    for (let part = pending.shift(); part; part = pending.shift()) {
      const here = [...done, part].join('/');
      if (part === '.git' || (part === '..' && !done.length)) throw leaves();
      if (part === '..') done.pop();
      else if (this.typeAt(here) === 'submodule')
        throw new FileError(
          here,
          undefined,
          'is a submodule that is not checked out. Give actions/checkout `submodules: true`.',
        );
      else if (this.typeAt(here) !== 'link') done.push(part);
      else if (++links > MOST_LINKS) throw new FileError(file, undefined, 'is a loop of symbolic links.');
      else {
        trail?.add(here);
        pending.unshift(...split(this.#overlay?.links.get(here) ?? readlinkSync(path.join(this.root, here))));
      }
    }
    return done.join('/');
  }

  isBrokenLink(link: string): boolean {
    return !this.#overlay?.entries.has(link) && !existsSync(path.resolve(this.root, link));
  }

  /** The files of a name, or whose name fits a pattern, at any depth below a folder. */
  find(folder: string, name: string | RegExp): string[] {
    return [...this.list(folder)].flatMap(([entry, type]) => {
      const here = posix.join(folder, entry);
      if (type === 'folder') return entry === 'node_modules' ? [] : this.find(here, name);
      const fits = typeof name === 'string' ? entry === name : name.test(entry);
      return fits ? [here] : [];
    });
  }

  isFile(file: string): boolean {
    return this.typeAt(this.resolve(file)) === 'file';
  }

  async read(file: string, mostBytes: number): Promise<Buffer> {
    const real = this.resolve(file);
    if (this.typeAt(real) !== 'file') throw new FileError(file, undefined, 'there is no such file.');
    return this.readResolved(real, mostBytes);
  }

  /** `file` must be the resolved path of a file. */
  async readResolved(file: string, mostBytes: number): Promise<Buffer> {
    const checkSize = (size: number) => {
      if (size > mostBytes) throw new FileError(file, undefined, `is over the size limit of ${inMiB(mostBytes)}.`);
    };
    const fromDisk = () => {
      const onDisk = path.resolve(this.root, file);
      checkSize(statSync(onDisk).size);
      return readFileSync(onDisk);
    };
    const blob = this.#overlay?.entries.get(file)?.blob;
    const content = (blob && (await this.#overlay?.git.blob(blob))) || weaklyCached(this.#disk.files, file, fromDisk);
    checkSize(content.length);
    return content;
  }

  /** A copy on disk, for programs from the repository, which may write to it. They all share it. */
  readonly checkOut = once(() => this.copy());

  async copy(): Promise<string> {
    if (!this.#confined) return this.root;
    const copy = scratchPath('tree');
    const entries = this.#overlay?.entries ?? new Map<string, BaseEntry>();
    const isCopied = (source: string) => {
      const file = path.relative(this.root, source).replaceAll(path.sep, '/');
      return (
        !/^(\.git|node_modules)$/.test(posix.basename(file)) &&
        !entries.has(file) &&
        !copy.startsWith(path.join(source, 'helm-plan-work-'))
      );
    };
    cpSync(this.root, copy, { recursive: true, verbatimSymlinks: true, filter: isCopied });
    for (const [file, entry] of entries) {
      if (!entry || entry.type === 'submodule' || !this.#overlay) continue;
      const target = path.join(copy, file);
      const content = await this.#overlay.git.blob(entry.blob);
      mkdirSync(path.dirname(target), { recursive: true });
      rmSync(target, { recursive: true, force: true });
      if (entry.type === 'link') symlinkSync(content, target);
      else writeFileSync(target, content, { mode: entry.executable ? 0o755 : 0o644 });
    }
    return copy;
  }
}
