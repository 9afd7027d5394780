import { posix } from 'node:path';
import type { Tree } from '../adapters/git/tree.ts';
import type { Workspace } from '../adapters/git/workspace.ts';
import { decodeText } from '../model/bytes.ts';
import { attempt, UserError } from '../model/errors.ts';
import type { Gap } from '../model/gap.ts';
import { limits } from '../model/limits.ts';
import { chartAround } from './coverage.ts';
import type { Listing } from './source.ts';

/* Changes to releases of other tools. These files may be templates or patches, so they are read as text. */

type Unlisted = Extract<Gap, { type: 'unlisted-release' }>;

async function textOf(tree: Tree, file: string): Promise<string> {
  const content = tree.typeAt(file) === 'file' ? await attempt(tree.read(file, limits.valuesBytes)) : undefined;
  return content === undefined || content instanceof UserError ? '' : decodeText(content);
}

/** A file's parts, without comments and blank lines. */
const partsOf = (text: string, boundary: RegExp) =>
  text
    .replace(/\r$|^[ \t]*(#|\/\/).*/gm, '')
    .split(boundary)
    .map((part) => part.replace(/\n\s*\n/g, '\n').trim());

/** The parts that only one side has. */
async function changedParts({ head, base }: Workspace, file: string, boundary: RegExp, sign: RegExp) {
  const texts = await Promise.all([textOf(head, file), textOf(base, file)]);
  if (!texts.some((text) => sign.test(text))) return [];
  const [now = [], old = []] = texts.map((text) => partsOf(text, boundary));
  const [inNow, inOld] = [new Set(now), new Set(old)];
  return [...now.filter((part) => !inOld.has(part)), ...old.filter((part) => !inNow.has(part))];
}

const FLUX_KIND = /\bkind"?: *["']?HelmRelease\b/;
const ARGO_KIND = /\bkind"?: *["']?Application(Set)?\b/;

async function inManifests(workspace: Workspace, file: string): Promise<Unlisted[]> {
  // A chart's own objects are in the plan of its release.
  if (/(^|\/)templates\//.test(file) && chartAround(workspace.head, file) !== undefined) return [];
  const documents = await changedParts(workspace, file, /^---.*/m, /HelmRelease|argoproj\.io/);
  return documents.flatMap((text): Unlisted[] => {
    const name = /\bname"?: *["']?([^\s"',}]+)/.exec(text)?.[1] ?? posix.basename(file);
    const isArgos = ARGO_KIND.test(text) && text.includes('argoproj.io');
    if (isArgos) return [{ type: 'unlisted-release', kind: 'Application', name, file }];
    // Alerts, health checks and CRDs only mention the kind.
    const isPatch = /^patches\w*:|^ {2}patches:/m.test(text);
    const isRelease = FLUX_KIND.test(text) && (isPatch || /^(\{.*)?"?apiVersion"?: *["']?helm\.toolkit/m.test(text));
    return isRelease ? [{ type: 'unlisted-release', kind: 'HelmRelease', name, file }] : [];
  });
}

const BLOCK = /^(?=\w)/m;
const HELM_RELEASE = /^resource\s+"?helm_release"?\s+"?([\w-]+)/;

/** The `helm_release` blocks of a module that changed, or that use a variable, a local or a file that did. */
async function inModule(workspace: Workspace, folder: string): Promise<Unlisted[]> {
  const own = [...workspace.changed].filter(
    (file) => posix.dirname(file) === folder && /\.(tf|tofu|tfvars)$/.test(file),
  );
  const edits = await Promise.all(own.map((file) => changedParts(workspace, file, BLOCK, /./)));
  const edited = new Set(edits.flat());
  const definitions = [...edited].filter((block) => !/^(resource|data|output|provider|terraform)\b/.test(block));
  const words = new Set(definitions.flatMap((block) => block.match(/[\w-]+/g) ?? []));
  const listed = [...workspace.head.list(folder === '.' ? '' : folder).keys()].map((name) => posix.join(folder, name));
  const found: Unlisted[] = [];
  for (const file of new Set([...listed, ...own].filter((name) => /\.(tf|tofu)$/.test(name)))) {
    const texts = await Promise.all([textOf(workspace.head, file), textOf(workspace.base, file)]);
    for (const block of texts.flatMap((text) => partsOf(text, BLOCK))) {
      const name = HELM_RELEASE.exec(block)?.[1];
      const usesEdited = [...block.matchAll(/\b(?:var|local)\.([\w-]+)/g)].some(([, word = '']) => words.has(word));
      if (name && (edited.has(block) || usesEdited))
        found.push({ type: 'unlisted-release', kind: 'helm_release', name, file });
    }
  }
  return found;
}

/** Changed HelmReleases, `helm_release` resources and Argo CD Applications that no source plans. */
export async function unlistedReleases(workspace: Workspace, listings: Listing[]): Promise<Gap[]> {
  const changed = [...workspace.changed];
  const modules = new Set(
    changed.filter((file) => /\.(tf|tofu|tfvars)$/.test(file)).map((file) => posix.dirname(file)),
  );
  const found = await Promise.all([
    ...changed.filter((file) => /\.ya?ml$/.test(file)).map((file) => inManifests(workspace, file)),
    ...[...modules].map((folder) => inModule(workspace, folder)),
  ]);
  const isCovered = ({ kind, file, name }: Unlisted) =>
    kind !== 'Application' && listings.some((listing) => listing.covers?.(kind, file, name));
  return [...new Map(found.flat().map((gap) => [`${gap.file} ${gap.name}`, gap])).values()].filter(
    (gap) => !isCovered(gap),
  );
}
