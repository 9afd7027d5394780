import { readFileSync } from 'node:fs';
import path from 'node:path';
import { digest } from '../../model/bytes.ts';
import { messageOf, UserError } from '../../model/errors.ts';
import { scratchPath } from '../system/cleanup.ts';
import { findProgram } from '../system/process.ts';
import { type Helm, isSupported, probeHelm } from './binary.ts';

const PINNED_HELM = '4.2.0';
const PINNED_HELMFILE = '1.5.2';

interface Platform {
  os: string;
  arch: string;
}

const thisPlatform: Platform = {
  os: process.platform === 'win32' ? 'windows' : process.platform,
  arch: ({ x64: 'amd64', ia32: '386', ppc64: 'ppc64le' } as Record<string, string>)[process.arch] ?? process.arch,
};

const executable = (name: string, { os }: Platform) => (os === 'windows' ? `${name}.exe` : name);

async function download(url: string): Promise<string> {
  const { downloadTool } = await import('@actions/tool-cache');
  try {
    return await downloadTool(url, scratchPath(path.posix.basename(url)));
  } catch (error) {
    throw new UserError(`${url.replace(/\/\/[^/]*@/, '//')} cannot be downloaded: ${messageOf(error)}`);
  }
}

interface Archive {
  tool: string;
  version: string;
  url: string;
  checksumsUrl: string;
  /** The program's path inside the archive. */
  member: string;
}

async function install({ tool, version, url, checksumsUrl, member }: Archive, { arch }: Platform): Promise<string> {
  const cache = await import('@actions/tool-cache');
  // Other actions lay out their helm differently, so ours has its own name in the cache.
  const entry = `helm-plan-${tool}`;
  const name = path.basename(member);
  const known = cache.find(entry, version, arch);
  if (known) return path.join(known, name);

  const [archive, checksums] = await Promise.all([download(url), download(checksumsUrl)]);
  const file = path.posix.basename(url);
  const lines = readFileSync(checksums, 'utf8')
    .trim()
    .split('\n')
    .map((line) => line.trim().split(/\s+\*?/));
  const [expected] = lines.find(([, listed = file]) => path.posix.basename(listed) === file) ?? [];
  if (expected?.toLowerCase() !== digest(readFileSync(archive))) {
    throw new UserError(`The checksum of ${file} is not the published one. Nothing was installed.`);
  }
  const folder = await (file.endsWith('.zip') ? cache.extractZip : cache.extractTar)(archive, scratchPath(tool));
  return path.join(await cache.cacheFile(path.join(folder, member), name, entry, version, arch), name);
}

/** The helm that `helm-version` asks for: the one on PATH if that is it, else a verified download. */
export async function provideHelm(
  wanted: string,
  onPath: Helm | undefined,
  mirror = 'https://get.helm.sh',
  platform = thisPlatform,
): Promise<Helm> {
  const site = mirror.replace(/\/+$/, '');
  const latest = async (major: string) =>
    readFileSync(await download(`${site}/helm${major}-latest-version`), 'utf8').trim();
  if (onPath && isSupported(onPath.version) && (wanted === 'auto' || wanted === String(onPath.major))) return onPath;
  const tag =
    wanted === 'auto' ? PINNED_HELM : /^(3|4|latest)$/.test(wanted) ? await latest(wanted === '3' ? '3' : '4') : wanted;
  const version = tag.replace(/^v/, '');
  if (!/^[\w.-]+$/.test(version) || !isSupported(version)) {
    throw new UserError(`helm-version gives "${version.slice(0, 40)}", and Helm Plan needs Helm 3.17 or newer.`);
  }
  if (onPath?.version === version) return onPath;

  const target = `${platform.os}-${platform.arch}`;
  const url = `${site}/helm-v${version}-${target}.${platform.os === 'windows' ? 'zip' : 'tar.gz'}`;
  const member = `${target}/${executable('helm', platform)}`;
  const helm = await probeHelm(
    await install({ tool: 'helm', version, url, checksumsUrl: `${url}.sha256`, member }, platform),
  );
  if (helm.version !== version)
    throw new UserError(`The download of Helm ${version} turned out to be Helm ${helm.version}.`);
  return helm;
}

export async function provideHelmfile(
  mirror = 'https://github.com/helmfile/helmfile/releases/download',
): Promise<string> {
  const stem = `${mirror.replace(/\/+$/, '')}/v${PINNED_HELMFILE}/helmfile_${PINNED_HELMFILE}`;
  const url = `${stem}_${thisPlatform.os}_${thisPlatform.arch}.tar.gz`;
  const member = executable('helmfile', thisPlatform);
  return (
    findProgram('helmfile') ??
    install(
      { tool: 'helmfile', version: PINNED_HELMFILE, url, checksumsUrl: `${stem}_checksums.txt`, member },
      thisPlatform,
    )
  );
}
