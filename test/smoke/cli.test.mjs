import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { root, toolPath } from '../../scripts/tools.mjs';
import { commit, git } from '../support/pull-request.mjs';
import { exec, readTree } from '../support/system.mjs';

/* Needs only git and helm, so that it runs on every operating system. */

test('the CLI plans the example against its base branch', async () => {
  const folder = fs.mkdtempSync(path.join(os.tmpdir(), 'helm-plan-smoke-'));
  onTestFinished(() => fs.rmSync(folder, { recursive: true, force: true, maxRetries: 5 }));
  await git(folder, 'init', '--quiet', '--initial-branch=main');
  await commit(folder, readTree(path.join(root, 'examples/shop')));
  await git(folder, 'checkout', '--quiet', '-b', 'topic');
  await commit(folder, readTree(path.join(root, 'examples/pull-request')));

  const PATH = [path.dirname(toolPath('helm4')), process.env.PATH].join(path.delimiter);
  const args = [path.join(root, 'dist/cli/index.js'), '--kubeconfig=none', '--fail-on=never', '--detailed-exitcode'];
  const { code, out, err } = await exec(process.execPath, args, { cwd: folder, env: { ...process.env, PATH } });
  expect([code, err]).toEqual([2, '']);
  expect(out).toMatch(/\+ +image: shop\/web:1\.5\.0/);
  expect(out).toContain('API_TOKEN: (hidden, changed)');
});
