// Deploys examples/shop to a real API server, opens examples/pull-request against it, and prints the comment.
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { parseArgs } from 'node:util';
import { startCluster } from '../test/support/cluster.mjs';
import { openPullRequest } from '../test/support/pull-request.mjs';
import { readTree } from '../test/support/system.mjs';
import { root } from './tools.mjs';

const { values: options } = parseArgs({ options: { picture: { type: 'string' }, report: { type: 'string' } } });
const folder = fs.mkdtempSync(path.join(os.tmpdir(), 'helm-plan-demo-'));
const shop = path.join(root, 'examples/shop');
for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => process.exit(1));

console.error('Starting etcd and kube-apiserver on loopback');
const cluster = await startCluster(path.join(folder, 'cluster'));
process.on('exit', () => fs.rmSync(folder, { recursive: true, force: true, maxRetries: 5 }));

console.error('Installing the releases of examples/shop, and scaling one to zero by hand');
for (const name of ['web', 'db', 'cache']) {
  const args = [
    'install',
    name,
    `charts/${name}`,
    '--values',
    `env/${name}.yaml`,
    '--namespace',
    'shop',
    '--create-namespace',
  ];
  const { code, err } = await cluster.helm(4, args, { cwd: shop });
  if (code !== 0) throw new Error(err);
}
await cluster.must('PATCH', '/apis/apps/v1/namespaces/shop/deployments/web/scale?fieldManager=kubectl', {
  spec: { replicas: 0 },
});

console.error('Running the action on examples/pull-request\n');
const pr = await openPullRequest(folder, readTree(shop));
await pr.push(readTree(path.join(root, 'examples/pull-request')));
const kubeconfig = cluster.kubeconfig('admin', { servers: { prod: cluster.url } });
const job = await pr.run({ inputs: { kubeconfig, 'override-label': 'manual-deploy' } });
await cluster.stop();
if (!job.comment) throw new Error(`The action posted no comment:\n${job.log}`);

console.log(job.comment);
console.error(`The check's gate: ${job.outputs.gate}`);
if (options.report) fs.writeFileSync(options.report, `${JSON.stringify(job.report, null, 2)}\n`);
if (options.picture) await (await import('./picture.mjs')).picture(job.comment, path.resolve(options.picture), folder);
process.exit();
