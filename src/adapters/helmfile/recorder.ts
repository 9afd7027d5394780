import { randomUUID } from 'node:crypto';
import { once as event } from 'node:events';
import { writeFileSync } from 'node:fs';
import net from 'node:net';
import path from 'node:path';
import { text } from 'node:stream/consumers';
import { messageOf } from '../../model/errors.ts';
import { folderWith } from '../system/cleanup.ts';

/** One start of helm by helmfile. */
export interface Call {
  args: string[];
  cwd: string;
  input: string;
}

/** A program that passes its command line to this process, and prints the answer. */
const scriptFor = (port: number, key: string) => `#!/usr/bin/env node
const args = process.argv.slice(2);
const input = args.includes('--password-stdin') ? require('node:fs').readFileSync(0, 'utf8') : '';
const chunks = [];
const socket = require('node:net').connect(${port}, '127.0.0.1');
socket.end(JSON.stringify({ key: '${key}', args, input, cwd: process.cwd() }));
socket.on('data', (chunk) => chunks.push(chunk)).on('end', () => {
  const { ok, output } = JSON.parse(Buffer.concat(chunks));
  process.exitCode = ok ? 0 : 1;
  (ok ? process.stdout : process.stderr).write(output);
});
`;

/** Runs `work` with the path of a program that takes helm's place. `answer` gives what each call prints. */
export async function withRecorder<T>(
  answer: (call: Call) => Promise<string>,
  work: (program: string) => Promise<T>,
): Promise<T> {
  const key = randomUUID();
  async function reply(socket: net.Socket) {
    try {
      const call = JSON.parse(await text(socket.iterator({ destroyOnReturn: false })));
      if (call.key !== key) return { ok: false, output: '' };
      return { ok: true, output: await answer(call) };
    } catch (error) {
      return { ok: false, output: `Error: ${messageOf(error)}\n` };
    }
  }
  const server = net.createServer({ allowHalfOpen: true }, async (socket) => {
    socket.on('error', () => {});
    socket.end(JSON.stringify(await reply(socket)));
  });
  await event(server.listen(0, '127.0.0.1'), 'listening');
  const program = path.join(folderWith('recorder', { 'package.json': '{}' }), 'helm');
  writeFileSync(program, scriptFor((server.address() as net.AddressInfo).port, key), { mode: 0o700 });
  try {
    return await work(program);
  } finally {
    server.close();
  }
}
