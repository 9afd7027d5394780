// Records snapshots beside real upgrades, for the unit tests of both merges and of field ownership.
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { Clusters } from '../src/adapters/cluster/cluster.ts';
import { Kubeconfig } from '../src/adapters/cluster/kubeconfig.ts';
import { createEngine } from '../src/adapters/engine.ts';
import { Committed } from '../src/adapters/git/committed.ts';
import { Tree } from '../src/adapters/git/tree.ts';
import { probeHelm } from '../src/adapters/helm/binary.ts';
import { parseHelmArgs } from '../src/model/helm-args.ts';
import { newRelease } from '../src/model/release.ts';
import { observe } from '../src/observe/observe.ts';
import { chartFile, crd } from '../test/support/charts.mjs';
import { startCluster, tokens } from '../test/support/cluster.mjs';
import { GADGETS, methods, upgrades } from '../test/support/recorded-cases.mjs';
import { waitUntil, writeTree } from '../test/support/system.mjs';
import { root, toolPath } from './tools.mjs';

const folder = fs.mkdtempSync(path.join(os.tmpdir(), 'helm-plan-record-'));
const cluster = await startCluster(path.join(folder, 'cluster'));
await cluster.must('POST', '/apis/apiextensions.k8s.io/v1/customresourcedefinitions', crd(GADGETS));
await waitUntil('the CRD', async () => (await cluster.request('GET', `/openapi/v3/apis/${GADGETS}/v1`)).status === 200);

/** The built-in types that the snapshots reach, kept once and without their prose. */
const definitions = {};
const withoutProse = (key, value) => (key === 'description' && typeof value === 'string' ? undefined : value);
function keepDefinition(name, all) {
  if (definitions[name]) return;
  const text = JSON.stringify(all[name], withoutProse);
  definitions[name] = JSON.parse(text);
  for (const [, other] of text.matchAll(/#\/components\/schemas\/([^"]+)/g)) keepDefinition(other, all);
}

async function snapshotOf(major, namespace, flags) {
  const tree = new Tree(folder, { confined: false });
  const options = { timeoutSeconds: 60, onSecret() {} };
  const clusters = new Clusters(Kubeconfig.fromInput(cluster.kubeconfig({ token: tokens.reader })), undefined, options);
  const workspace = { head: tree, base: tree, changed: new Set(), committed: () => Committed.read([]) };
  const engine = createEngine(workspace, { ...options, clusters, helm: () => probeHelm(toolPath(`helm${major}`)) });
  const head = newRelease({ name: 'a', namespace, chart: 'chart', args: parseHelmArgs(flags) });
  const { snapshot } = await observe({ head }, engine);
  for (const kind of Object.values(snapshot.objects.kinds).filter(({ schema }) => schema?.definitions)) {
    keepDefinition(kind.schema.type, kind.schema.definitions);
    kind.schema = { type: kind.schema.type };
  }
  return snapshot;
}

async function record(name, method, namespace) {
  const { route, stored, head, edit, flags = [] } = upgrades[name];
  const { major, install, upgrade } = methods[method];
  const write = (object) =>
    writeTree(folder, { 'chart/Chart.yaml': chartFile('a'), 'chart/templates/a.yaml': JSON.stringify(object) });
  const deploy = (args) =>
    cluster.helm(major, ['upgrade', '--install', 'a', 'chart', '-n', namespace, '--create-namespace', ...args], {
      cwd: folder,
    });
  const address = route.replace('~', `namespaces/${namespace}`);
  write(stored);
  await deploy(install);
  if (edit) await cluster.must('PATCH', `${address}?fieldManager=other`, edit.patch, edit.type);
  write(head);
  const args = [...upgrade, ...(method === 'client-side' ? [] : flags)];
  const snapshot = await snapshotOf(major, namespace, args);
  const { code } = await deploy(args);
  return { name, method, snapshot, fails: code !== 0, result: await cluster.must('GET', address) };
}

const recordings = [];
for (const name of Object.keys(upgrades)) {
  for (const method of Object.keys(methods)) recordings.push(await record(name, method, `case${recordings.length}`));
}
const lines = [definitions, ...recordings].map((entry) => `${JSON.stringify(entry)}\n`);
fs.writeFileSync(path.join(root, 'test/fixtures/upgrades.jsonl'), lines.join(''));
await cluster.stop();
fs.rmSync(folder, { recursive: true, force: true });
process.exit();
