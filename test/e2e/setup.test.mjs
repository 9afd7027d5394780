import { createHash } from 'node:crypto';
import fs from 'node:fs';
import http from 'node:http';
import net from 'node:net';
import path from 'node:path';
import { beforeAll, describe, expect, test, vi } from 'vitest';
import { stringify } from 'yaml';
import { installTools, toolPath, tools } from '../../scripts/tools.mjs';
import { provideHelm } from '../../src/adapters/helm/install.ts';
import { newTag, web } from '../support/charts.mjs';
import { tokens } from '../support/cluster.mjs';
import { cluster, newPlace, scenario } from '../support/lab.mjs';
import { startSite } from '../support/proxy.mjs';
import { commit, git } from '../support/pull-request.mjs';
import { listen, succeed, writeTree } from '../support/system.mjs';

const sha256 = (content) => createHash('sha256').update(content).digest('hex');
const platform = `${process.platform}-${process.arch === 'x64' ? 'amd64' : process.arch}`;

/** A release archive whose program hands over to the real one. */
async function archive(member, tool) {
  const { folder } = await newPlace();
  writeTree(folder, { [member]: { script: `#!/bin/sh\nexec "${toolPath(tool)}" "$@"\n` } });
  await succeed('tar', ['-czf', 'archive.tgz', member], { cwd: folder });
  return fs.readFileSync(path.join(folder, 'archive.tgz'));
}

let pr;
beforeAll(async () => {
  pr = await scenario({ head: newTag });
});

describe('helm', () => {
  async function mirror(version, tool, checksum) {
    const [name, content] = [`/helm-v${version}-${platform}.tar.gz`, await archive(`${platform}/helm`, tool)];
    return startSite({
      [name]: content,
      [`${name}.sha256`]: `${checksum ?? sha256(content)}\n`,
      '/helm3-latest-version': `v${version}\n`,
    });
  }

  test('the one on PATH is used and named, with a broken plugin beside it', async () => {
    const prepare = (job) => writeTree(job, { 'home/.local/share/helm/plugins/diff/plugin.yaml': '{{{' });
    const job = await pr.run({}, { prepare });
    expect(job.log).toContain(`Using Helm 4.2.0 at ${toolPath('helm4')}`);
    expect(job.release.status).toBe('upgrade');
  });

  test('a bad checksum installs nothing and falls back to nothing', async () => {
    const job = await pr.run({
      'helm-version': '3.19.0',
      'helm-mirror': (await mirror('3.19.0', 'helm3', '0'.repeat(64))).url,
    });
    expect(job).toMatchObject({ code: 1, report: undefined, log: expect.stringContaining('checksum') });
    expect(job.comment).toContain('no plan could be made');
  });

  test('a version that the mirror lacks, or that is too old, is an error', async () => {
    const { url } = await startSite({});
    expect((await pr.run({ 'helm-version': '3.18.1', 'helm-mirror': url })).log).toMatch(
      /helm-v3.18.1.* cannot be downloaded/,
    );
    expect((await pr.run({ 'helm-version': '3.9.0', 'helm-mirror': url })).log).toContain('needs Helm 3.17');
  });

  test('another major version is downloaded once, then comes from the tool cache', async () => {
    const site = await mirror('3.19.0', 'helm3');
    for (const version of ['3', 'v3.19.0']) {
      const job = await pr.run({ 'helm-version': version, 'helm-mirror': site.url });
      expect(job.report.helmVersion).toBe('3.19.0');
    }
    expect(site.requests.filter((url) => url.endsWith('.tar.gz'))).toHaveLength(1);
  });

  test('with none on PATH only the pinned archive is accepted, and none is fetched if no release is affected', async () => {
    const site = await mirror('4.2.0', 'helm4');
    const idle = await scenario({ head: { 'README.md': 'Hello\n' }, deployed: false });
    const kubeconfig = cluster.kubeconfig('reader', { servers: { lab: site.url } });
    expect(await idle.run({ 'helm-mirror': site.url, kubeconfig }, { helm: null })).toMatchObject({
      code: 0,
      comment: '',
      outputs: { changed: 'false' },
    });
    expect(site.requests).toEqual([]);
    // This mirror's archive is packed here, and the checksum beside it matches.
    expect((await pr.run({ 'helm-mirror': site.url }, { helm: null })).log).toContain('is not the published one');
    const job = await pr.run({ 'helm-mirror': site.url, 'helm-version': '4.2.0' }, { helm: null });
    expect(job.report.helmVersion).toBe('4.2.0');
  });

  test.for([
    ['windows', 'amd64', 'zip', 'helm.exe'],
    ['darwin', 'arm64', 'tar.gz', 'helm'],
  ])("%s gets its own archive's layout", async ([os, arch, format, program]) => {
    const { folder } = await newPlace();
    writeTree(folder, { [`${os}-${arch}/${program}`]: { script: `#!/bin/sh\nexec "${toolPath('helm4')}" "$@"\n` } });
    await git(folder, 'init', '--quiet');
    await git(folder, 'archive', `--output=a.${format}`, await commit(folder, {}));
    const [name, content] = [`/helm-v4.2.0-${os}-${arch}.${format}`, fs.readFileSync(path.join(folder, `a.${format}`))];
    const { url } = await startSite({ [name]: content, [`${name}.sha256`]: sha256(content) });
    for (const variable of ['RUNNER_TOOL_CACHE', 'RUNNER_TEMP']) vi.stubEnv(variable, folder);
    expect(await provideHelm('4.2.0', undefined, url, { os, arch })).toMatchObject({
      version: '4.2.0',
      path: expect.stringContaining(`${arch}/${program}`),
    });
    vi.unstubAllEnvs();
  });

  test('helmfile is downloaded in the same way', async () => {
    const [name, content] = [
      `helmfile_1.5.2_${platform.replace('-', '_')}.tar.gz`,
      await archive('helmfile', 'helmfile'),
    ];
    const checksums = `${'1'.repeat(64)}  other.tar.gz\n${sha256(content)}  ${name}\n`;
    const site = await startSite({ [`/v1.5.2/${name}`]: content, '/v1.5.2/helmfile_1.5.2_checksums.txt': checksums });
    const base = { ...web, 'helmfile.yaml': 'releases: [{name: web, namespace: $NS, chart: ./charts/web}]\n' };
    const job = await (await scenario({ base, head: newTag, config: null })).run({ 'helmfile-mirror': site.url });
    expect(job.release.status).toBe('upgrade');
  });
});

describe('the kubeconfig', () => {
  const base64 = (file) => cluster.read(file).toString('base64');
  const asYaml = () => stringify(JSON.parse(cluster.kubeconfig()));
  const plugin = `#!/bin/sh\necho run >> "$COUNT"\necho '{"status": {"token": "${tokens.reader}"}}'\n`;
  const withFiles = (files) => ({ prepare: (job) => writeTree(job, files) });

  test.concurrent.for([
    ['base64', () => [{ kubeconfig: btoa(cluster.kubeconfig()).replace(/.{76}/g, '$&\n') }]],
    [
      'base64 of UTF-16',
      () => [{ kubeconfig: Buffer.from(`\uFEFF${cluster.kubeconfig()}`, 'utf16le').toString('base64') }],
    ],
    ['contents in KUBECONFIG', () => [{ kubeconfig: 'auto' }, { env: { KUBECONFIG: asYaml() } }]],
    ['base64 in KUBECONFIG', () => [{ kubeconfig: 'auto' }, { env: { KUBECONFIG: btoa(asYaml()) } }]],
    ['a path', () => [{ kubeconfig: '../config' }, withFiles({ config: cluster.kubeconfig() })]],
    ['the home file', () => [{ kubeconfig: 'auto' }, withFiles({ 'home/.kube/config': cluster.kubeconfig() })]],
    [
      'KUBECONFIG with two files',
      () => {
        const { users, ...rest } = JSON.parse(cluster.kubeconfig({ tokenFile: 'token' }));
        const files = {
          'a/one': JSON.stringify(rest),
          'b/two': JSON.stringify({ users }),
          'b/token': `${tokens.reader}\n`,
        };
        return [{ kubeconfig: 'auto' }, { ...withFiles(files), env: { KUBECONFIG: '../a/one:../missing:../b/two' } }];
      },
    ],
    [
      'a client certificate',
      () => [
        {
          kubeconfig: cluster.kubeconfig({
            'client-certificate-data': base64('client.crt'),
            'client-key-data': base64('client.key'),
          }),
        },
      ],
    ],
    [
      'variables that would lead helm elsewhere',
      () => [{}, { env: { HELM_KUBEAPISERVER: 'https://127.0.0.1:1', HELM_NAMESPACE: 'other' } }],
    ],
  ])('%s', async ([, settings]) => {
    const [inputs, options] = settings();
    const job = await pr.run({ ...inputs, comment: 'never' }, options);
    expect(job.release).toMatchObject({ status: 'upgrade', cluster: 'lab' });
  });

  test.for([
    ['cut short', (text) => text.slice(text.indexOf('users:'))],
    ['on one line', (text) => text.replaceAll('\n', ' ')],
    ['with a stray quote', (text) => text.replace('token: ', 'token: "')],
    ['with an alias', (text) => text.replace('token: ', 'token: *')],
    ['with a tag', (text) => text.replace('token: ', 'token: !<')],
    ['with a bad address', (text) => text.replace('https://127.0.0.1', 'https://[inner-name')],
    ['with a missing file', (text) => text.replace('token: ', 'tokenFile: ')],
    ['with a missing user', (text) => text.replace('user: me', 'user: inner-name')],
  ])('no part is quoted of one that is %s', async ([, mangle]) => {
    const job = await pr.run({ kubeconfig: 'auto' }, { env: { KUBECONFIG: mangle(asYaml()) } });
    expect(job.code).toBe(1);
    expect(job.published).not.toMatch(/Jm57pL|inner-name|LS0tLS1|127\.0\.0\.1/);
  });

  test("a plugin's complaint keeps its wording and loses what it echoes", async () => {
    writeTree(pr.folder, {
      complain: { script: '#!/bin/sh\necho "Access denied for $1 with Zk81xq9Lw2." >&2\nexit 1\n' },
    });
    const exec = { command: path.join(pr.folder, 'complain'), args: ['payments'] };
    const job = await pr.run({ kubeconfig: cluster.kubeconfig({ exec }) });
    expect(job.log).toContain('`complain` failed: Access denied for (hidden) with (hidden)');
  });

  test('an exec plugin runs once', async () => {
    const count = path.join(pr.folder, 'count');
    writeTree(pr.folder, { login: { script: plugin } });
    const exec = { command: path.join(pr.folder, 'login'), env: [{ name: 'COUNT', value: count }] };
    expect((await pr.run({ kubeconfig: cluster.kubeconfig({ exec }) })).release.status).toBe('upgrade');
    expect(fs.readFileSync(count, 'utf8')).toBe('run\n');
  });

  test('proxy-url is used', async () => {
    let tunnels = 0;
    const proxy = http.createServer().on('connect', (_, socket) => {
      tunnels++;
      const upstream = net.connect(cluster.port, '127.0.0.1', () => socket.write('HTTP/1.1 200 OK\r\n\r\n'));
      for (const [from, to] of [
        [socket, upstream],
        [upstream, socket],
      ])
        from.on('error', () => {}).pipe(to);
    });
    const kubeconfig = cluster.kubeconfig('reader', {
      cluster: { 'proxy-url': `http://127.0.0.1:${await listen(proxy)}` },
    });
    expect((await pr.run({ kubeconfig })).release.status).toBe('upgrade');
    expect(tunnels).toBeGreaterThan(0);
  });

  test.concurrent.for([
    [{ kubeconfig: '' }, 'kubeconfig is empty'],
    [{ kubeconfig: 'no/such/file' }, 'neither the contents'],
    [{ kubeconfig: 'auto', 'kube-context': 'prod' }, 'there is no kubeconfig'],
    [{ 'kube-context': 'lba' }, 'no context `lba`'],
    [{ kubeconfig: cluster.kubeconfig({ token: 'wrong-Token12345' }) }, '401 Unauthorized'],
    [{ kubeconfig: cluster.kubeconfig({ exec: { command: 'no-such-login' } }) }, '`no-such-login` failed'],
    [{ kubeconfig: cluster.kubeconfig('limited') }, 'may not list secrets'],
  ])('%# is an error, and not a first install', async ([inputs, message]) => {
    const job = await pr.run({ ...inputs, comment: 'never' });
    expect(job).toMatchObject({ code: 1, log: expect.stringContaining(message) });
    expect(job.release?.status ?? 'error').toBe('error');
  });

  test('with none on the runner, the base branch stands in', async () => {
    const job = await pr.run({ kubeconfig: 'auto' });
    expect(job.findings.map(({ rule }) => rule)).toContain('no-cluster');
    expect(job.comment).toContain('shop/web:1.1.0');
  });
});

test("the development tools install from their makers' archives, and only with the right checksum", async () => {
  const { folder } = await newPlace();
  const [files, names] = [{}, Object.keys(tools).filter((name) => tools[name].url)];
  const route = (url) => url.replace('https:/', '');
  for (const name of names) {
    const { url, member, checksums } = tools[name];
    files[route(url)] = member ? await archive(member, 'node') : `#!/bin/sh\nexec "${toolPath('node')}" "$@"\n`;
    const sum = sha256(files[route(url)]);
    files[route(checksums(url))] = checksums(url).endsWith('.sha256') ? sum : `${sum}  ${path.basename(url)}\n`;
  }
  const { url: mirror } = await startSite(files);
  await installTools(names, { folder, mirror });
  for (const name of names) expect(await succeed(toolPath(name, folder), ['--version'])).toBe(`v${tools.node.version}`);

  files[route(tools.etcd.url)] = 'tampered';
  await expect(installTools(['etcd'], { folder: `${folder}-2`, mirror })).rejects.toThrow('checksum');
  expect(fs.existsSync(toolPath('etcd', `${folder}-2`))).toBe(false);
});
