import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { root } from '../../scripts/tools.mjs';
import { startCluster } from './cluster.mjs';

/** One cluster serves all end-to-end tests. They run a copy of `dist/` that has no `node_modules` above it. */
export default async function setup({ provide }) {
  const folder = fs.mkdtempSync(path.join(os.tmpdir(), 'helm-plan-test-'));
  fs.cpSync(path.join(root, 'dist'), path.join(folder, 'action/dist'), { recursive: true });
  const cluster = await startCluster(path.join(folder, 'cluster'));
  provide('lab', { folder, cluster: { folder: cluster.folder, port: cluster.port } });
  return async () => {
    await cluster.stop();
    fs.rmSync(folder, { recursive: true, force: true, maxRetries: 5 });
  };
}
