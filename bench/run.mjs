// Times the built action and CLI beside plain helm. docs/performance.md explains the method.
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { parseArgs } from 'node:util';
import pLimit from 'p-limit';
import { stringify } from 'yaml';
import { root, toolPath } from '../scripts/tools.mjs';
import { CONFIG, chartFile } from '../test/support/charts.mjs';
import { startCluster } from '../test/support/cluster.mjs';
import { startProxy } from '../test/support/proxy.mjs';
import { openPullRequest } from '../test/support/pull-request.mjs';
import { exec, writeTree } from '../test/support/system.mjs';
import { workloads } from './workloads.mjs';

const string = (fallback) => ({ type: 'string', default: fallback });
const { values: options } = parseArgs({
  options: { helm: string('4'), only: string(''), runs: string('3'), delay: string('0') },
});
const scratch = fs.mkdtempSync(path.join(os.tmpdir(), 'helm-plan-bench-'));
for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => process.exit(1));
const cluster = await startCluster(path.join(scratch, 'cluster'));
process.on('exit', () => fs.rmSync(scratch, { recursive: true, force: true, maxRetries: 5 }));

const delay = Number(options.delay);
const kubeconfig = path.join(scratch, 'kubeconfig');
fs.writeFileSync(
  kubeconfig,
  delay ? (await startProxy(cluster, { delay })).kubeconfig('admin') : cluster.kubeconfig('admin'),
);
const memoryFile = path.join(scratch, 'memory');
writeTree(scratch, {
  'memory.cjs': `process.on('exit', () => require('fs').writeFileSync(${JSON.stringify(memoryFile)}, String(process.resourceUsage().maxRSS)));`,
});
const node = ['--require', path.join(scratch, 'memory.cjs')];

async function helm(args, cwd, env) {
  const { code, err } = await cluster.helm(options.helm, args, { cwd, env });
  if (code !== 0) throw new Error(err);
}

async function timed(work) {
  const started = performance.now();
  await work();
  return performance.now() - started;
}

let bystanders = 0;

/** Copies of one real record of another chart, under other names. */
async function addBystanders(total, folder) {
  writeTree(folder, { 'charts/web/Chart.yaml': chartFile('bystander') });
  const namespace = `other-${total}`;
  await helm(['install', 'other', 'charts/web', '-n', namespace, '--create-namespace'], folder);
  const route = `/api/v1/namespaces/${namespace}/secrets`;
  const { type, data } = await cluster.must('GET', `${route}/sh.helm.release.v1.other.v1`);
  await pLimit(8).map(Array.from({ length: (total - bystanders) * 10 }).keys(), (n) => {
    const [name, version] = [`r${Math.floor(n / 10)}`, (n % 10) + 1];
    const labels = {
      owner: 'helm',
      name,
      version: String(version),
      status: version === 10 ? 'deployed' : 'superseded',
    };
    return cluster.must('POST', route, {
      metadata: { name: `sh.helm.release.v1.${name}.v${version}`, labels },
      type,
      data,
    });
  });
  bystanders = total;
}

async function measure(id, { base, head, releases: count = 1, affected = count, values = [], config = true, ...rest }) {
  const [folder, deployed] = [path.join(scratch, id), path.join(scratch, id, 'deployed')];
  const releases = Array.from({ length: count }, (_, i) => ({
    name: 'web',
    namespace: `${id}-${i}`,
    chart: 'charts/web',
    values,
  }));
  const files = {
    ...base,
    'charts/web/Chart.yaml': chartFile(id),
    ...(config && { [CONFIG]: stringify({ releases }, { aliasDuplicateObjects: false }) }),
  };
  const flags = ({ namespace }) => ['web', 'charts/web', '-n', namespace, ...values.flatMap((file) => ['-f', file])];
  writeTree(deployed, files);
  await pLimit(3).map(releases, (release) =>
    helm(['install', ...flags(release), '--create-namespace', '--skip-crds'], deployed),
  );
  if (rest.bystanders) await addBystanders(rest.bystanders, deployed);
  const pr = await openPullRequest(folder, files);
  await pr.push(head);

  const baseline = async () => {
    const env = { KUBECONFIG: kubeconfig };
    if (!config) await helm(['list', '--all-namespaces', '--max=0'], pr.origin, env);
    for (const release of releases.slice(0, affected)) {
      await helm(['get', 'manifest', 'web', '-n', release.namespace], pr.origin, env);
      await helm(['upgrade', ...flags(release), '--dry-run=server'], pr.origin, env);
    }
  };
  const check = (report, log) => {
    if (report?.gate !== 'pass' || report.releases.length !== affected)
      throw new Error(`${id} was not planned:\n${log}`);
    return Number(fs.readFileSync(memoryFile)) / 1024;
  };
  const samples = [];
  let slowBaseline;
  for (let run = 0; run < Number(options.runs); run++) {
    const job = await pr.run({ helm: options.helm, inputs: { kubeconfig }, node });
    const memory = [check(job.report, job.log)];
    const env = { PATH: `${path.dirname(toolPath(`helm${options.helm}`))}:/usr/bin:/bin`, KUBECONFIG: kubeconfig };
    let result;
    const cli = await timed(async () => {
      result = await exec(toolPath('node'), [...node, path.join(root, 'dist/cli/index.js'), '-o', 'json'], {
        cwd: pr.origin,
        env,
      });
    });
    memory.push(check(result.out && JSON.parse(result.out), result.err));
    const plain = slowBaseline ?? (await timed(baseline));
    if (plain > 10_000) slowBaseline = plain;
    samples.push({ action: job.milliseconds, cli, baseline: plain, memory: Math.max(...memory) });
  }
  const median = (key) => samples.map((sample) => sample[key]).sort((a, b) => a - b)[samples.length >> 1];
  return {
    action: median('action'),
    cli: median('cli'),
    baseline: median('baseline'),
    memory: Math.max(...samples.map(({ memory }) => memory)),
  };
}

console.log(
  '| Workload | Baseline | Action | CLI | Action speed-up | CLI speed-up | Time for 10× input | Peak memory |',
);
console.log(`| --- |${' --: |'.repeat(7)}`);
for (const [index, [name, { sizes, make }]] of Object.entries(workloads).entries()) {
  if (!name.includes(options.only)) continue;
  let smaller;
  for (const [n, size] of sizes.entries()) {
    const result = await measure(`w${index}s${n}`, make(size));
    const seconds = (key) => (result[key] < 1 ? '' : `${(result[key] / 1000).toFixed(2)} s`);
    const ratio = (a, b) => (a >= 1 && b ? `${(a / b).toFixed(1)}×` : '');
    const label = sizes.length > 1 ? `${size.toLocaleString('en-US')} ${name}` : name;
    const cells = [
      label,
      ...['baseline', 'action', 'cli'].map(seconds),
      ratio(result.baseline, result.action),
      ratio(result.baseline, result.cli),
    ];
    console.log(
      `| ${[...cells, ratio(result.action, smaller?.action), `${Math.round(result.memory)} MB`].join(' | ')} |`,
    );
    smaller = result;
  }
}
await cluster.stop();
process.exit();
