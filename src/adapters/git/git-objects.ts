import type { ChildProcessWithoutNullStreams } from 'node:child_process';

export interface GitObject {
  id: string;
  content: Buffer;
}

/** Reads objects through one running `git cat-file --batch`, which answers in the order in which it is asked. */
export function objectReader(git: ChildProcessWithoutNullStreams): (name: string) => Promise<GitObject | undefined> {
  const waiting: ((object: GitObject | undefined) => void)[] = [];
  let chunks: Buffer[] = [];
  let have = 0;
  let need = 1;
  let ended = false;
  git.stdout.on('data', (chunk: Buffer) => {
    chunks.push(chunk);
    have += chunk.length;
    if (have < need) return;
    let data = Buffer.concat(chunks);
    for (;;) {
      // Each answer is "id type size", the content and a newline, or "name missing".
      const body = data.indexOf('\n') + 1;
      const [id = '', , size = -1] = data.toString('latin1', 0, body).split(' ');
      need = body ? body + Number(size) + 1 : data.length + 1;
      if (data.length < need) break;
      waiting.shift()?.(size === -1 ? undefined : { id, content: data.subarray(body, need - 1) });
      data = data.subarray(need);
    }
    chunks = [data];
    have = data.length;
  });
  const end = () => {
    ended = true;
    for (const answer of waiting.splice(0)) answer(undefined);
  };
  git.on('close', end).on('error', end).stderr.resume();
  return (name) =>
    new Promise((resolve) => {
      if (ended) return resolve(undefined);
      waiting.push(resolve);
      git.stdin.write(`${name}\n`);
    });
}
