import { hash } from 'node:crypto';
import { existsSync } from 'node:fs';
import path from 'node:path';
import { decodeText } from '../../model/bytes.ts';
import { once } from '../../model/data/collections.ts';
import { limits } from '../../model/limits.ts';
import type { BaseEntry, Git } from './git.ts';
import { TrackedText } from './tracked-text.ts';

interface Repository {
  git: Git;
  /** The blob of each path at the head commit. */
  head: Map<string, string>;
  /** The same at the base commit, for the paths that changed. */
  base: Map<string, string>;
}

/** The files from which values can be made. Source code would only add words that a secret may match by chance. */
const SETTINGS_FILE =
  /\.(ya?ml|json|gotmpl|tpl|tmpl|template|j2|txt|toml|ini|conf|cfg|properties|env|in)$|(^|\/)\.env[^/]*$/i;
const LOCK_FILE = /lock\.(json|yaml)$/;

function blobId(content: Buffer, algorithm: string): string {
  return hash(algorithm, Buffer.concat([Buffer.from(`blob ${content.length}\0`), content]));
}

/** What git tracks in clear at base or head, which is what the readers of a comment can read too. */
export class Committed {
  readonly #repositories: Repository[];
  readonly #ids: Set<string>;
  readonly #algorithms: Set<string>;

  private constructor(repositories: Repository[]) {
    this.#repositories = repositories;
    this.#ids = new Set(repositories.flatMap(({ head, base }) => [...head.values(), ...base.values()]));
    this.#algorithms = new Set([...this.#ids].map((id) => (id.length > 40 ? 'sha256' : 'sha1')));
  }

  static async read(gits: Git[], changes = new Map<string, BaseEntry>()): Promise<Committed> {
    const base = new Map([...changes].flatMap(([file, entry]) => (entry ? [[file, entry.blob]] : [])));
    const read = async (git: Git) => {
      const entries = [...(await git.tracked())];
      return { git, base, head: new Map(entries.map(([file, { blob }]) => [file, blob])) };
    };
    return new Committed(await Promise.all(gits.map(read)));
  }

  /** Whether these bytes are a committed file's. Those that a step has edited, or a git filter has decrypted, are not. */
  holds(content: Buffer): boolean {
    const isBlob = (bytes: Buffer) => [...this.#algorithms].some((name) => this.#ids.has(blobId(bytes, name)));
    if (isBlob(content)) return true;
    // A checkout may turn line endings into CRLF.
    return (
      content.includes('\r\n') && isBlob(Buffer.from(content.toString('latin1').replaceAll('\r\n', '\n'), 'latin1'))
    );
  }

  #find(absolute: string): { git: Git; id: string } | undefined {
    for (const { git, head, base } of this.#repositories) {
      const file = path.relative(git.root, absolute).replaceAll(path.sep, '/');
      const id = head.get(file) ?? base.get(file);
      if (id) return { git, id };
    }
    return undefined;
  }

  tracks(absolute: string): boolean {
    return this.#find(absolute) !== undefined;
  }

  /** The committed form of a file, unless that is binary, as encrypted files are. */
  async versionOf(absolute: string): Promise<Buffer | undefined> {
    const found = this.#find(absolute);
    const content = found && (await found.git.object(found.id))?.content;
    return content?.includes(0) ? undefined : content;
  }

  /** Read only when some value is not committed in its own place. */
  readonly text = once(async (): Promise<TrackedText> => {
    const text = new TrackedText();
    let bytes = 0;
    for (const { git, head, base } of this.#repositories) {
      // A sparse checkout may lack the blobs of the other files too.
      const present = [...head].filter(([file]) => SETTINGS_FILE.test(file) && existsSync(path.join(git.root, file)));
      const files = [...present, ...base].filter(([file]) => SETTINGS_FILE.test(file) && !LOCK_FILE.test(file));
      const ids = [...new Set(files.map(([, id]) => id))];
      while (ids.length && bytes < limits.trackedTextBytes) {
        for (const blob of await Promise.all(ids.splice(0, 100).map((id) => git.object(id)))) {
          const content = blob ? decodeText(blob.content) : '';
          bytes += content.length;
          if (!content.includes('\0')) text.add(content);
        }
      }
    }
    return text;
  });
}
