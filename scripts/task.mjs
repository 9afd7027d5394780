// The entry of every npm script. It starts on Node 20, installs what the task needs, and runs it on Node 24.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import path from 'node:path';
import { installTools, root, toolPath } from './tools.mjs';

const cluster = ['helm3', 'helm4', 'etcd', 'kube-apiserver', 'kube-controller-manager', 'kube-scheduler'];
const bin = (name) => path.join(root, 'node_modules/.bin', name);
const bundle = ['node', 'scripts/bundle.mjs'];
const examples = () =>
  fs.readdirSync(path.join(root, 'examples/workflows')).map((file) => `examples/workflows/${file}`);

/** The command line's further arguments go to a task's last step. */
const tasks = {
  bundle: () => ({ steps: [bundle] }),
  test: () => ({
    needs: [
      ...cluster,
      'helmfile',
      'kustomize',
      'tofu',
      'terraform-provider-helm',
      'docker-registry',
      'ansible-playbook',
      'sops',
      'age-keygen',
    ],
    steps: [bundle, [bin('vitest'), 'run']],
  }),
  'test:unit': () => ({ steps: [[bin('vitest'), 'run', '--project=unit', '--coverage']] }),
  record: () => ({ needs: cluster, steps: [['node', 'scripts/record.mjs']] }),
  demo: () => ({ needs: cluster, steps: [['node', 'scripts/demo.mjs']] }),
  bench: () => ({ needs: cluster, steps: [['node', 'bench/run.mjs']] }),
  format: () => ({ steps: [[bin('biome'), 'check', '--write']] }),
  lint: () => ({
    needs: ['actionlint'],
    steps: [
      [bin('biome'), 'ci', '--error-on-warnings'],
      [bin('tsc'), '--noEmit'],
      [toolPath('actionlint'), '.github/workflows/ci.yml', ...examples()],
    ],
  }),
};

const [name, ...args] = process.argv.slice(2);
const { needs = [], steps } = tasks[name]();
await installTools(['node', ...needs]);
const env = { ...process.env, PATH: [path.dirname(toolPath('node')), process.env.PATH].join(path.delimiter) };

async function step([program, ...rest]) {
  const child = spawn(program, rest, { cwd: root, env, stdio: 'inherit' });
  // The child stops the servers that it started, so wait for it.
  for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => child.kill(signal));
  const [status] = await once(child, 'exit');
  if (status !== 0) process.exit(status ?? 1);
}

const modified = (file) => fs.statSync(path.join(root, file), { throwIfNoEntry: false })?.mtimeMs ?? 0;
if (modified('node_modules/.package-lock.json') < modified('package-lock.json'))
  await step(['npm', 'ci', '--include=dev']);
for (const command of steps) await step(command === steps.at(-1) ? [...command, ...args] : command);
