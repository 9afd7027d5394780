// Times the built action and CLI beside helm-diff, or else beside plain helm. docs/performance.md explains the method.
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
import { exec, succeed, writeTree } from '../test/support/system.mjs';
import { workloadOf } from './charts.mjs';
import { workloads } from './workloads.mjs';

const string = (fallback) => ({ type: 'string', default: fallback });
const { values: options, positionals: charts } = parseArgs({
  options: {
    helm: string('4'),
    only: string(''),
    runs: string('3'),
    delay: string('0'),
    'helm-diff': string(''),
    debug: { type: 'boolean' },
  },
  allowPositionals: true,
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

const PATH = [path.dirname(toolPath(`helm${options.helm}`)), '/usr/bin', '/bin'].join(path.delimiter);
const plugins = { theirs: path.join(scratch, 'theirs'), ours: path.join(scratch, 'ours') };
const cliFile = path.join(root, 'dist/cli/index.js');
if (options['helm-diff']) {
  const platformCommand = [{ command: path.resolve(options['helm-diff']) }];
  writeTree(plugins.theirs, { 'diff/plugin.yaml': stringify({ name: 'diff', version: '3.0.0', platformCommand }) });
  await succeed(toolPath('node'), [cliFile, 'plugin', 'install'], { env: { PATH, HELM_PLUGINS: plugins.ours } });
}

/** The commands that each rival runs for one release, one release after another. */
function rivalsOf(flags, namespace) {
  const diff = (folder, ...more) => [[['diff', 'upgrade', ...flags, ...more], { PATH, HELM_PLUGINS: folder }]];
  if (!options['helm-diff'])
    return {
      'plain helm': [[['get', 'manifest', 'web', '-n', namespace]], [['upgrade', ...flags, '--dry-run=server']]],
    };
  return {
    'helm-diff': diff(plugins.theirs),
    'three-way': diff(plugins.theirs, '--three-way-merge'),
    'our plugin': diff(plugins.ours),
  };
}
const rivals = Object.keys(rivalsOf([], ''));

async function timed(work) {
  const started = performance.now();
  await work();
  return performance.now() - started;
}

/** A rival that takes longer than this runs once. */
const SLOW = 10_000;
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
    ...(!rest.isPublic && { 'charts/web/Chart.yaml': chartFile(id) }),
    ...(config && { [CONFIG]: stringify({ releases }, { aliasDuplicateObjects: false }) }),
  };
  const flags = ({ namespace }) => ['web', 'charts/web', '-n', namespace, ...values.flatMap((file) => ['-f', file])];
  writeTree(deployed, files);
  await pLimit(3).map(releases, (release) =>
    helm(['install', ...flags(release), '--create-namespace', '--no-hooks'], deployed),
  );
  // Charts that look up a generated password settle only with their first upgrade.
  if (rest.isPublic) await helm(['upgrade', ...flags(releases[0]), '--no-hooks'], deployed);
  if (rest.bystanders) await addBystanders(rest.bystanders, deployed);
  const pr = await openPullRequest(folder, files);
  await pr.push(head);

  const runRival = async (name) => {
    for (const release of releases.slice(0, affected)) {
      for (const [args, env] of rivalsOf(flags(release), release.namespace)[name])
        await helm(args, pr.origin, { KUBECONFIG: kubeconfig, ...env });
    }
  };
  const memoryOf = (report, log) => {
    if (report?.releases.filter(({ status }) => status !== 'error').length !== affected)
      throw new Error(`${id} was not planned:\n${log}`);
    return Number(fs.readFileSync(memoryFile)) / 1024;
  };
  const times = Object.fromEntries(['action', 'cli', ...rivals].map((name) => [name, []]));
  const memory = [];
  for (let run = 0; run < Number(options.runs); run++) {
    const job = await pr.run({
      helm: options.helm,
      inputs: { kubeconfig },
      node,
      env: options.debug && { RUNNER_DEBUG: '1' },
    });
    if (options.debug) console.error(job.log);
    times.action.push(job.milliseconds);
    memory.push(memoryOf(job.report, job.log));
    let result;
    const env = { PATH, KUBECONFIG: kubeconfig };
    const runCli = async () => {
      result = await exec(toolPath('node'), [...node, cliFile, '-o', 'json'], { cwd: pr.origin, env });
    };
    times.cli.push(await timed(runCli));
    memory.push(memoryOf(result.out && JSON.parse(result.out), result.err));
    for (const name of rivals.filter((rival) => !(times[rival][0] > SLOW)))
      times[name].push(await timed(() => runRival(name)));
  }
  // A public chart's webhooks and APIs would stand in the way of the next.
  if (rest.isPublic) await helm(['uninstall', 'web', '-n', releases[0].namespace, '--no-hooks'], deployed);
  const medians = Object.entries(times).map(([name, list]) => [name, list.sort((a, b) => a - b)[list.length >> 1]]);
  return { ...Object.fromEntries(medians), memory: Math.max(...memory) };
}

const compared = rivals.filter((name) => name !== 'our plugin');
const columns = [
  'Action',
  'CLI',
  ...rivals,
  ...compared.map((name) => `Action against ${name}`),
  'Time for 10× input',
  'Peak memory',
];
console.log(`| Workload | ${columns.join(' | ')} |\n| --- |${' --: |'.repeat(columns.length)}`);
const chosen = charts.length ? charts.map(workloadOf) : Object.entries(workloads);
for (const [index, [name, { sizes, make }]] of chosen.entries()) {
  if (!name.includes(options.only)) continue;
  let smaller;
  for (const [n, size] of sizes.entries()) {
    const result = await measure(`w${index}s${n}`, make(size)).catch((error) => {
      console.error(`${name} was not timed: ${error.message.slice(0, 600)}`);
      process.exitCode = 1;
    });
    if (!result) continue;
    const seconds = (key) => (result[key] < 1 ? '' : `${(result[key] / 1000).toFixed(2)} s`);
    const ratio = (a, b) => (a >= 1 && b ? `${(a / b).toFixed(1)}×` : '');
    const cells = [
      sizes.length > 1 ? `${size.toLocaleString('en-US')} ${name}` : name,
      ...['action', 'cli', ...rivals].map(seconds),
      ...compared.map((rival) => ratio(result[rival], result.action)),
      ratio(result.action, smaller?.action),
      `${Math.round(result.memory)} MB`,
    ];
    console.log(`| ${cells.join(' | ')} |`);
    smaller = result;
  }
}
await cluster.stop();
process.exit();
