import { readFileSync } from 'node:fs';
import path from 'node:path';
import { trimSlashes } from '../../model/address.ts';
import { digest } from '../../model/bytes.ts';
import { messageOf, UserError } from '../../model/errors.ts';
import { scratchPath } from '../system/cleanup.ts';
import { findProgram } from '../system/process.ts';
import { type Helm, isSupported, probeHelm } from './binary.ts';

const PINNED_HELM = '4.2.0';
/** From that release's notes, so that the default trusts no download site. */
const PINNED_HELM_CHECKSUMS: Record<string, string> = {
  'darwin-amd64': '1376ea697140e4db316736e760d5a47d12afc1524dce704476ef06fd7fdeddc6',
  'darwin-arm64': 'f13f959015447b6bc309f9fd506509926543988a39035c088b52522ec95e2acb',
  'linux-386': '9cf44acc59081aca98b4d9f09138348836b26761258e02ad2b99616f66eead5c',
  'linux-amd64': '97dbeb971be4ac4b27e3839976d9564c0fb35c6f3b1da89dd1e292d236af4096',
  'linux-arm': 'ae624870b2d50e655b6462daff117eb9d28c4bad45234ef24c1275113540fcb0',
  'linux-arm64': '1f8de130dfbd04de64978e7b852a7a547be1404956a366608276d2520b678670',
  'linux-loong64': '5b04f0167b8b415a057c1f4f809ede86d5ead840e0aa560db097da5be19f86d0',
  'linux-ppc64le': '48f0637b93247717b725e8d4a8d2cf8df0e2fdea91bdd0e36e2426c2d5c76e4e',
  'linux-riscv64': '5d292d57ab1f40e47e373a87187bafa66e8daac4ddc4a1333421c174e8184755',
  'linux-s390x': '328e9ed27904f9910026240c4311bb1b0bf91c6fde1634f212097694507a702f',
  'windows-amd64': '614f68ddc567ac9bfb0c205f869b1f83ba4e0a9aacd26cbae47743ae6082a579',
  'windows-arm64': 'e740e4c19b6e2a0b428f7a52c38b7f0b092f0c43ac49870537d7e7fac9cedc07',
};
const PINNED_HELMFILE = '1.5.2';
const PINNED_KUSTOMIZE = '5.8.1';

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
  /** It takes the place of the site's own. */
  checksum?: string;
  /** The program's path inside the archive. */
  member: string;
}

async function publishedChecksum(checksumsUrl: string, file: string): Promise<string | undefined> {
  const lines = readFileSync(await download(checksumsUrl), 'utf8')
    .trim()
    .split('\n');
  const entries = lines.map((line) => line.trim().split(/\s+\*?/));
  return entries.find(([, listed = file]) => path.posix.basename(listed) === file)?.[0]?.toLowerCase();
}

async function install(
  { tool, version, url, checksumsUrl, checksum, member }: Archive,
  { arch }: Platform,
): Promise<string> {
  const cache = await import('@actions/tool-cache');
  // Other actions lay out their helm differently, so ours has its own name in the cache.
  const entry = `helm-plan-${tool}`;
  const name = path.basename(member);
  const known = cache.find(entry, version, arch);
  if (known) return path.join(known, name);

  const file = path.posix.basename(url);
  const [archive, expected] = await Promise.all([download(url), checksum ?? publishedChecksum(checksumsUrl, file)]);
  if (expected !== digest(readFileSync(archive))) {
    throw new UserError(`The checksum of ${file} is not the published one. Nothing was installed.`);
  }
  const folder = await (file.endsWith('.zip') ? cache.extractZip : cache.extractTar)(archive, scratchPath(tool));
  return path.join(await cache.cacheFile(path.join(folder, member), name, entry, version, arch), name);
}

async function tagFor(wanted: string, site: string): Promise<string> {
  if (wanted === 'auto') return PINNED_HELM;
  if (!/^(3|4|latest)$/.test(wanted)) return wanted;
  return readFileSync(await download(`${site}/helm${wanted === '3' ? 3 : 4}-latest-version`), 'utf8').trim();
}

/** The helm that `helm-version` asks for: the one on PATH if that is it, else a verified download. */
export async function provideHelm(
  wanted: string,
  onPath: Helm | undefined,
  mirror = 'https://get.helm.sh',
  platform = thisPlatform,
): Promise<Helm> {
  const site = trimSlashes(mirror);
  if (onPath && isSupported(onPath.version) && (wanted === 'auto' || wanted === String(onPath.major))) return onPath;
  const version = (await tagFor(wanted, site)).replace(/^v/, '');
  if (!/^[\w.-]+$/.test(version) || !isSupported(version)) {
    throw new UserError(`helm-version gives "${version.slice(0, 40)}", and Helm Plan needs Helm 3.17 or newer.`);
  }
  if (onPath?.version === version) return onPath;

  const target = `${platform.os}-${platform.arch}`;
  const url = `${site}/helm-v${version}-${target}.${platform.os === 'windows' ? 'zip' : 'tar.gz'}`;
  const member = `${target}/${executable('helm', platform)}`;
  const checksum = wanted === 'auto' ? PINNED_HELM_CHECKSUMS[target] : undefined;
  const helm = await probeHelm(
    await install({ tool: 'helm', version, url, checksumsUrl: `${url}.sha256`, checksum, member }, platform),
  );
  if (helm.version !== version)
    throw new UserError(`The download of Helm ${version} turned out to be Helm ${helm.version}.`);
  return helm;
}

const PROGRAMS = {
  helmfile(mirror = 'https://github.com/helmfile/helmfile/releases/download') {
    const stem = `${mirror}/v${PINNED_HELMFILE}/helmfile_${PINNED_HELMFILE}`;
    return { version: PINNED_HELMFILE, stem, checksumsUrl: `${stem}_checksums.txt`, isZip: false };
  },
  kustomize(mirror = 'https://github.com/kubernetes-sigs/kustomize/releases/download') {
    const folder = `${mirror}/kustomize%2Fv${PINNED_KUSTOMIZE}`;
    const stem = `${folder}/kustomize_v${PINNED_KUSTOMIZE}`;
    return {
      version: PINNED_KUSTOMIZE,
      stem,
      checksumsUrl: `${folder}/checksums.txt`,
      isZip: thisPlatform.os === 'windows',
    };
  },
};

/** The one on PATH, or else a verified download. */
export async function provideProgram(tool: keyof typeof PROGRAMS, mirror: string | undefined): Promise<string> {
  const { version, stem, checksumsUrl, isZip } = PROGRAMS[tool](mirror && trimSlashes(mirror));
  const url = `${stem}_${thisPlatform.os}_${thisPlatform.arch}.${isZip ? 'zip' : 'tar.gz'}`;
  const member = executable(tool, thisPlatform);
  return findProgram(tool) ?? install({ tool, version, url, checksumsUrl, member }, thisPlatform);
}
