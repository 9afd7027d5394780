import { spawn } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import net from 'node:net';
import path from 'node:path';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';

/** Runs a program to its end. `onStart` gets the child. */
export async function exec(program, args, { input = '', onStart, ...options } = {}) {
  const child = spawn(program, args, options);
  onStart?.(child);
  child.stdin.on('error', () => {}).end(input);
  const [out, err, [code]] = await Promise.all([text(child.stdout), text(child.stderr), once(child, 'close')]);
  return { code, out, err };
}

export async function succeed(program, args, options) {
  const { code, out, err } = await exec(program, args, options);
  if (code !== 0) throw new Error(`${path.basename(program)} ${args.join(' ')} failed: ${err}${out}`);
  return out.trim();
}

/** An entry is text, bytes, `{link}`, `{script}` for an executable, or null to remove the file. */
export function writeTree(root, files) {
  for (const [name, entry] of Object.entries(files)) {
    const file = path.join(root, name);
    fs.rmSync(file, { force: true, recursive: true });
    if (entry === null) continue;
    fs.mkdirSync(path.dirname(file), { recursive: true });
    if (typeof entry.link === 'string') fs.symlinkSync(entry.link, file);
    else fs.writeFileSync(file, entry.script ?? entry, { mode: entry.script ? 0o755 : 0o644 });
  }
}

export function readTree(root) {
  const entries = fs.readdirSync(root, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
  const files = entries.map((entry) => path.join(entry.parentPath, entry.name));
  return Object.fromEntries(files.map((file) => [path.relative(root, file), fs.readFileSync(file, 'latin1')]));
}

/** Starts a server on loopback and returns its port. */
export async function listen(server) {
  await once(server.listen(0, '127.0.0.1').unref(), 'listening');
  return server.address().port;
}

export async function freePorts(count) {
  const servers = Array.from({ length: count }, () => net.createServer());
  const ports = await Promise.all(servers.map(listen));
  await Promise.all(servers.map((server) => once(server.close(), 'close')));
  return ports;
}

export async function waitUntil(what, check) {
  for (let tries = 0; tries < 600; tries++) {
    if (
      await Promise.resolve()
        .then(check)
        .catch(() => false)
    )
      return;
    await sleep(100);
  }
  throw new Error(`Timed out waiting for ${what}`);
}

/** Starts a server program that ends with this process at the latest. Returns a function that stops it. */
export function daemon(program, args, options) {
  const child = spawn(program, args, { stdio: 'ignore', ...options });
  const ended = once(child, 'exit');
  const kill = () => child.kill('SIGKILL');
  process.on('exit', kill);
  return () => {
    kill();
    return ended;
  };
}
