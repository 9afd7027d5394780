import path from 'node:path';
import { digest } from '../../model/bytes.ts';
import { cached } from '../../model/data/collections.ts';
import { attempt, FileError, UserError } from '../../model/errors.ts';
import { limits } from '../../model/limits.ts';
import { scratchFile } from '../system/cleanup.ts';
import { findProgram, inheritedEnv, run } from '../system/process.ts';

/** The clear text of a SOPS file. Undefined without `sops`, or without a key that opens it. */
export type Decrypt = (content: Buffer, file: string, options?: { ignoreMac?: boolean }) => Promise<Buffer | undefined>;

/** How sops exits when it has the key, and the file was edited without it: a bad MAC, value, or their sum. */
const CORRUPT = [24, 25, 51];

export function sopsDecrypter(timeoutSeconds: number): Decrypt {
  const results = new Map<string, Promise<Buffer | undefined>>();

  async function decrypt(content: Buffer, file: string, flags: string[]): Promise<Buffer | undefined> {
    const sops = findProgram('sops');
    if (!sops) return undefined;
    const copy = scratchFile(`encrypted${path.extname(file) === '.json' ? '.json' : '.yaml'}`, content);
    const options = { env: inheritedEnv(), timeoutSeconds, maxBytes: limits.valuesBytes };
    const result = await attempt(run(sops, ['--decrypt', ...flags, copy], options));
    if (result instanceof UserError) return undefined;
    if (CORRUPT.includes(result.status ?? 0)) {
      throw new FileError(
        file,
        undefined,
        'was changed without sops, which refuses to decrypt it. Redo the edit with sops.',
      );
    }
    return result.ok ? result.out : undefined;
  }

  return (content, file, options) =>
    cached(results, digest(content), () => decrypt(content, file, options?.ignoreMac ? ['--ignore-mac'] : []));
}
