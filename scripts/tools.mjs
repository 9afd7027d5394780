// Installs the programs that the tests and the demo run into `.tools/`. It needs only Node 20 and tar.
import { execFileSync, spawnSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import fs from 'node:fs';
import path from 'node:path';
import { fileURLToPath } from 'node:url';

export const root = path.resolve(fileURLToPath(import.meta.url), '../..');

const os = process.platform;
const arch = process.arch === 'x64' ? 'amd64' : process.arch;

const helm = (version) => ({
  version,
  program: 'helm',
  conda: 'kubernetes-helm',
  url: `https://get.helm.sh/helm-v${version}-${os}-${arch}.tar.gz`,
  checksums: (url) => `${url}.sha256`,
  member: `${os}-${arch}/helm`,
});
const kubernetes = (program) => ({
  version: '1.34.3',
  conda: 'kubernetes-server',
  // conda-forge has all three in one package.
  folder: 'kube-apiserver',
  url: `https://dl.k8s.io/release/v1.34.3/bin/${os}/${arch}/${program}`,
  checksums: (url) => `${url}.sha256`,
});
const beside = (name) => (url) => new URL(name, url).href;

/** Each has a conda-forge or Debian package, and most have their makers' own release too. */
export const tools = {
  node: {
    version: '24.16.0',
    conda: 'nodejs',
    url: `https://nodejs.org/dist/v24.16.0/node-v24.16.0-${os}-${process.arch}.tar.gz`,
    checksums: beside('SHASUMS256.txt'),
    member: `node-v24.16.0-${os}-${process.arch}/bin/node`,
  },
  helm3: helm('3.19.0'),
  helm4: helm('4.2.0'),
  etcd: {
    version: '3.4.16',
    conda: 'etcd',
    url: `https://github.com/etcd-io/etcd/releases/download/v3.4.16/etcd-v3.4.16-${os}-${arch}.tar.gz`,
    checksums: beside('SHA256SUMS'),
    member: `etcd-v3.4.16-${os}-${arch}/etcd`,
  },
  'kube-apiserver': kubernetes('kube-apiserver'),
  'kube-controller-manager': kubernetes('kube-controller-manager'),
  'kube-scheduler': kubernetes('kube-scheduler'),
  helmfile: {
    version: '1.5.2',
    conda: 'helmfile',
    url: `https://github.com/helmfile/helmfile/releases/download/v1.5.2/helmfile_1.5.2_${os}_${arch}.tar.gz`,
    checksums: beside('helmfile_1.5.2_checksums.txt'),
    member: 'helmfile',
  },
  kustomize: {
    version: '5.8.1',
    conda: 'kustomize',
    url: `https://github.com/kubernetes-sigs/kustomize/releases/download/kustomize%2Fv5.8.1/kustomize_v5.8.1_${os}_${arch}.tar.gz`,
    checksums: beside('checksums.txt'),
    member: 'kustomize',
  },
  tofu: { version: '1.11.5', conda: 'opentofu' },
  'terraform-provider-helm': {
    version: '3.1.2',
    conda: 'terraform-provider-helm',
    file: `plugins/registry.terraform.io/hashicorp/helm/3.1.2/${os}_${arch}/terraform-provider-helm_v3.1.2`,
  },
  'ansible-playbook': { version: '13.4.0', conda: 'ansible' },
  sops: {
    version: '3.13.1',
    conda: 'go-sops',
    url: `https://github.com/getsops/sops/releases/download/v3.13.1/sops-v3.13.1.${os}.${arch}`,
    checksums: beside('sops-v3.13.1.checksums.txt'),
  },
  // Its makers publish no checksums.
  'age-keygen': { version: '1.3.1', conda: 'age', debian: 'age' },
  actionlint: {
    version: '1.7.12',
    conda: 'actionlint',
    url: `https://github.com/rhysd/actionlint/releases/download/v1.7.12/actionlint_1.7.12_${os}_${arch}.tar.gz`,
    checksums: beside('actionlint_1.7.12_checksums.txt'),
    member: 'actionlint',
  },
  'docker-registry': {
    version: '2.8.2',
    debian: 'docker-registry',
    url: `https://github.com/distribution/distribution/releases/download/v2.8.2/registry_2.8.2_${os}_${arch}.tar.gz`,
    checksums: (url) => `${url}.sha256`,
    member: 'registry',
  },
};

const defaultFolder = path.join(root, '.tools');
const prefixOf = (name, folder) => path.join(folder, `${tools[name].folder ?? name}-${tools[name].version}`);
export const toolPath = (name, folder = defaultFolder) =>
  path.join(prefixOf(name, folder), tools[name].file ?? `bin/${tools[name].program ?? name}`);

async function download(url) {
  const response = await fetch(url);
  if (!response.ok) throw new Error(`${url}: ${response.status}`);
  return Buffer.from(await response.arrayBuffer());
}

/** With a mirror, `https://host/path` is fetched from `mirror/host/path`. */
async function fromRelease({ url, checksums, member }, scratch, mirror) {
  if (!url) throw new Error('This tool comes only from conda-forge or Debian. Install micromamba.');
  const via = (address) => (mirror ? address.replace('https:/', mirror) : address);
  const [content, listing] = await Promise.all([download(via(url)), download(via(checksums(url)))]);
  const name = path.posix.basename(url);
  const lines = String(listing)
    .trim()
    .split('\n')
    .map((line) => line.trim().split(/\s+\*?/));
  const [expected] = lines.find(([, listed = name]) => path.posix.basename(listed) === name) ?? [];
  if (expected !== createHash('sha256').update(content).digest('hex'))
    throw new Error(`The checksum of ${name} is wrong.`);
  fs.writeFileSync(path.join(scratch, name), content);
  if (member) execFileSync('tar', ['-xzf', name, member], { cwd: scratch });
  return path.join(scratch, member ?? name);
}

/** Unpacks Debian's package without installing it, so it needs no root and starts no service. */
function fromDebian(name, { debian }, scratch) {
  const installed = `/usr/bin/${name}`;
  if (fs.existsSync(installed)) return installed;
  if (spawnSync('apt-get', ['download', debian], { cwd: scratch }).status !== 0) return undefined;
  execFileSync('dpkg-deb', ['--extract', fs.readdirSync(scratch)[0], '.'], { cwd: scratch });
  return path.join(scratch, installed);
}

export async function installTools(
  names,
  { folder = defaultFolder, mirror = process.env.HELM_PLAN_TOOLS_MIRROR } = {},
) {
  const hasConda = !mirror && spawnSync('micromamba', ['--version']).status === 0;
  for (const name of names) {
    const [tool, target] = [tools[name], toolPath(name, folder)];
    if (fs.existsSync(target)) continue;
    console.error(`Installing ${name} ${tool.version}`);
    if (hasConda && tool.conda) {
      fs.rmSync(prefixOf(name, folder), { recursive: true, force: true });
      const args = [
        'create',
        '--quiet',
        '--yes',
        '--prefix',
        prefixOf(name, folder),
        '--override-channels',
        '--channel',
        'conda-forge',
      ];
      execFileSync('micromamba', [...args, `${tool.conda}=${tool.version}`], {
        stdio: ['ignore', 'ignore', 'inherit'],
      });
      continue;
    }
    fs.mkdirSync(path.dirname(target), { recursive: true });
    const scratch = fs.mkdtempSync(`${target}-`);
    const program =
      (!mirror && tool.debian && fromDebian(name, tool, scratch)) || (await fromRelease(tool, scratch, mirror));
    fs.copyFileSync(program, target);
    fs.chmodSync(target, 0o755);
    fs.rmSync(scratch, { recursive: true });
  }
}
