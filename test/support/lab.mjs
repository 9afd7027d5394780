import { randomBytes } from 'node:crypto';
import path from 'node:path';
import { expect, inject } from 'vitest';
import { stringify } from 'yaml';
import { toolPath } from '../../scripts/tools.mjs';
import { CONFIG, web } from './charts.mjs';
import { connect, tokens } from './cluster.mjs';
import { TOKEN } from './github.mjs';
import { openPullRequest } from './pull-request.mjs';
import { exec, writeTree } from './system.mjs';

const shared = inject('lab');
export const cluster = connect(shared.cluster);
export const helms = [3, 4];

/** A fresh namespace, and a folder to go with it. */
export async function newPlace() {
  const ns = `t${randomBytes(6)
    .toString('hex')
    .replace(/\d/g, (digit) => 'ghijklmnop'[digit])}`;
  await cluster.must('POST', '/api/v1/namespaces', { metadata: { name: ns } });
  return { ns, folder: path.join(shared.folder, ns) };
}

/** With `terminal`, its output goes to a pseudo-terminal. */
export function cli(args, { helm = 4, user = 'reader', cwd, env, terminal, ...options }) {
  const home = path.join(shared.folder, `home-${randomBytes(6).toString('hex')}`);
  writeTree(home, { '.kube/config': cluster.kubeconfig(user) });
  const command = [toolPath('node'), path.join(shared.folder, 'action/dist/cli/index.js'), ...args];
  const [program, ...rest] = terminal ? ['script', '-qec', `'${command.join("' '")}'`, '/dev/null'] : command;
  return exec(program, rest, { cwd, env: { PATH: pathWith(`helm${helm}`), HOME: home, ...env }, ...options });
}

/** A PATH that has these tools, git and a shell. */
export const pathWith = (...tools) =>
  [...tools.map((name) => path.dirname(toolPath(name))), '/usr/bin', '/bin'].join(path.delimiter);

export const rulesOf = (job) => job.findings.filter(({ severity }) => severity !== 'notice').map(({ rule }) => rule);
export const writesOf = (release) =>
  release.resources
    .filter(({ action }) => action !== 'none')
    .map(({ action, kind, name }) => `${action} ${kind}/${name}`)
    .sort();
export const changesOf = (release) => release.resources.flatMap((resource) => resource.changes);

/**
 * Deploys `base` as the release `web`, and opens a pull request with `head`. `deployed` is how the installed files
 * differ, or false for no install. `release` and `config` go into the config file; `config: null` leaves it out.
 */
export async function scenario({
  helm = 4,
  base = web,
  head = {},
  deployed = {},
  release = {},
  config = {},
  install = [],
  ...options
} = {}) {
  const { ns, folder } = await newPlace();
  const fill = (value) => (typeof value === 'string' ? value.replaceAll('$NS', ns) : value);
  const filled = (files) => Object.fromEntries(Object.entries(files).map(([name, entry]) => [fill(name), fill(entry)]));
  const entry = { name: 'web', namespace: ns, chart: 'charts/web', ...release };
  const configFile = (changes) => ({ [CONFIG]: stringify({ releases: [entry], ...config, ...changes }) });
  const files = filled({ ...(config && configFile()), ...base });

  const deploy = (cwd, args) => {
    const values = (entry.values ?? []).filter((file) => !file.includes('{')).flatMap((file) => ['-f', file]);
    return cluster.helm(helm, ['upgrade', '--install', 'web', 'charts/web', '-n', ns, ...values, ...args], { cwd });
  };
  const running = path.join(folder, 'deployed');
  writeTree(running, { ...files, ...filled(deployed || {}) });
  if (deployed) expect(await deploy(running, install)).toMatchObject({ code: 0 });

  const pr = await openPullRequest(folder, files, { ...options, action: path.join(shared.folder, 'action') });
  await pr.push(filled(head));
  return {
    ...{ ...pr, ns, folder, entry, configFile, running },
    push: (changes, branch) => pr.push(filled(changes), branch),
    helm: (...args) => cluster.helm(helm, [...args, '-n', ns], { cwd: running }),
    /** The real upgrade to the pull request's files. */
    upgrade: (...args) => deploy(pr.origin, args),
    edit: (route, patch) => cluster.must(patch ? 'PATCH' : 'DELETE', route.replace('/~/', `/namespaces/${ns}/`), patch),
    /** Runs the action, and checks what must hold for every run. */
    async run(inputs = {}, settings = {}) {
      const job = await pr.run({ helm, inputs: { kubeconfig: cluster.kubeconfig(), ...inputs }, ...settings });
      expect(job.workspace.after).toEqual(job.workspace.before);
      for (const credential of [TOKEN, ...Object.values(tokens)]) {
        expect(job.published).not.toContain(credential);
        if (!settings.prepare) expect(job.leftBehind).not.toContain(credential);
      }
      expect(job.log).not.toMatch(/at .*index\.js:\d/);
      return job;
    },
  };
}

export const DEPLOYMENT = '/apis/apps/v1/~/deployments/web';

const WATCHED = {
  ConfigMap: '/api/v1/~/configmaps',
  Service: '/api/v1/~/services',
  Deployment: '/apis/apps/v1/~/deployments',
};

async function objectsIn(ns) {
  const objects = new Map();
  for (const [kind, route] of Object.entries(WATCHED)) {
    const { items } = await cluster.must('GET', route.replace('/~/', `/namespaces/${ns}/`));
    for (const { metadata, data, spec } of items)
      objects.set(`${kind}/${metadata.name}`, JSON.stringify([metadata.labels, metadata.annotations, data, spec]));
  }
  return objects;
}

/** What a real deploy writes in a namespace, in the form of `writesOf`. */
export async function writesBy(ns, deploy) {
  const before = await objectsIn(ns);
  await deploy();
  const after = await objectsIn(ns);
  const actionOn = (id) => {
    if (!before.has(id)) return 'create';
    return after.has(id) ? 'update' : 'delete';
  };
  const ids = [...new Set([...before.keys(), ...after.keys()])].filter((id) => before.get(id) !== after.get(id));
  return ids.map((id) => `${actionOn(id)} ${id}`).sort();
}

export const allWritesOf = (job) => job.report.releases.flatMap(writesOf).sort();
