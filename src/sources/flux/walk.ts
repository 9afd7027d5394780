import { posix } from 'node:path';
import type { Tree } from '../../adapters/git/tree.ts';
import { get, getList, getMap, getText, type Json, type JsonMap, type Maybe, toJson } from '../../model/data/json.ts';
import { UserError } from '../../model/errors.ts';
import { hasLabelOrAnnotation } from '../../model/objects/manifest.ts';
import { markFor } from '../../model/values.ts';
import type { Build } from './build.ts';
import { type Applied, idOf, type Objects, type Owner, type Reference } from './objects.ts';
import { substitute } from './substitute.ts';

/* Follows Kustomizations from a cluster's root, as kustomize-controller does. */

export interface Walk {
  objects: Objects;
  owners: Map<string, Owner>;
  failures: { name: string; path: string; error: UserError }[];
}

export interface Walker {
  tree: Tree;
  objects: Objects;
  build(spec: JsonMap): Promise<Build>;
  /** `owner/name` of this repository, if it is known. */
  origin: string | undefined;
}

const BOOTSTRAP = 'flux-system';

export const referenceIn = (value: Maybe, home: string): Reference => ({
  kind: getText(value, 'kind') ?? '',
  namespace: getText(value, 'namespace') ?? home,
  name: getText(value, 'name') ?? '',
});

export const repositoryName = (url: string | undefined): string | undefined =>
  /([^/:]+\/[^/]+?)(?:\.git)?\/?$/.exec(url ?? '')?.[1]?.toLowerCase();

/** Whether a source is this repository. One that the repository does not define is, if the path exists here. */
export function isThisRepository(source: Reference, path: string, { objects, origin, tree }: Walker): boolean {
  if (source.kind !== 'GitRepository' && source.kind !== 'OCIRepository') return false;
  if (source.name === BOOTSTRAP) return true;
  const nameOf = (reference: Reference) =>
    repositoryName(getText(objects.applied.get(idOf(reference))?.body, 'spec', 'url'));
  const own = nameOf(source);
  if (!own) return !path.includes('..') && tree.typeAt(tree.resolve(path.replace(/^\/+/, ''))) === 'folder';
  return own === origin || own === nameOf({ kind: 'GitRepository', namespace: BOOTSTRAP, name: BOOTSTRAP });
}

/** The folder that an ArtifactGenerator copies from this repository to a path of its artifact. */
function copiedFolder(artifact: Reference, path: string, walker: Walker): string | undefined {
  const wanted = posix.join('/', path, '/');
  const generators = [...walker.objects.applied.values()].filter(
    ({ kind, namespace }) => kind === 'ArtifactGenerator' && namespace === artifact.namespace,
  );
  for (const { body, namespace } of generators) {
    const own = getList(body, 'spec', 'artifacts').find((entry) => getText(entry, 'name') === artifact.name);
    for (const rule of getList(own, 'copy').toReversed()) {
      const [, alias, from] = /^@([^/]+)\/([^*]*?)\/?\*\*$/.exec(getText(rule, 'from') ?? '') ?? [];
      const to = posix.join('/', getText(rule, 'to')?.replace('@artifact', '') ?? '', '/');
      const source = getList(body, 'spec', 'sources').find((entry) => getText(entry, 'alias') === alias);
      if (from !== undefined && wanted.startsWith(to) && isThisRepository(referenceIn(source, namespace), from, walker))
        return posix.join(from, wanted.slice(to.length));
    }
  }
  return undefined;
}

/** Undefined if a Kustomization applies something other than this repository, or applies it to another cluster. */
function folderOf({ body, namespace }: Applied, walker: Walker): string | undefined {
  const spec = getMap(body, 'spec');
  const source = referenceIn(spec.sourceRef, namespace);
  const path = getText(spec, 'path') ?? '.';
  if (spec.kubeConfig) return undefined;
  if (source.kind === 'ExternalArtifact') return copiedFolder(source, path, walker);
  return isThisRepository(source, path, walker) ? path : undefined;
}

interface Variables {
  values: Map<string, { text: string; isPrivate: boolean }>;
  /** A ConfigMap or Secret could not be read, so any name may be set. */
  isOpen: boolean;
}

async function variablesOf(kustomization: Applied | undefined, objects: Objects): Promise<Variables | undefined> {
  if (!kustomization) return undefined;
  const postBuild = getMap(kustomization.body, 'spec', 'postBuild');
  const variables: Variables = { values: new Map(), isOpen: false };
  const set = (name: string, text: Json, isPrivate: boolean) =>
    variables.values.set(name, { text: String(text).replaceAll('\n', ''), isPrivate });
  for (const entry of getList(postBuild, 'substituteFrom')) {
    const reference = { ...referenceIn(entry, ''), namespace: kustomization.namespace };
    objects.used.secrets.add(idOf(reference));
    const data = await objects.dataOf(reference);
    if (typeof data === 'string') variables.isOpen ||= data === 'unknown' || get(entry, 'optional') !== true;
    else for (const [name, text] of Object.entries(data.entries)) set(name, text, data.isPrivate);
  }
  for (const [name, text] of Object.entries(getMap(postBuild, 'substitute'))) {
    set(
      name,
      text,
      kustomization.variables.some((secret) => String(text).includes(secret)),
    );
  }
  return variables.values.size || variables.isOpen ? variables : undefined;
}

function apply(raw: JsonMap, owner: Owner, variables: Variables | undefined, inherited: string[]): Applied {
  const used = new Set(inherited);
  const lookup = (name: string) => {
    const variable = variables?.values.get(name);
    if (variable?.isPrivate && variable.text) used.add(variable.text);
    return variable?.text ?? (variables?.isOpen ? markFor(name) : '');
  };
  const isExempt = hasLabelOrAnnotation(raw, 'kustomize.toolkit.fluxcd.io/substitute', 'disabled');
  let body = raw;
  let problem: UserError | undefined;
  try {
    if (variables && !isExempt) body = substitute(raw, lookup) as JsonMap;
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    problem = error;
  }
  const reference = { ...referenceIn(body.metadata, 'default'), kind: getText(body, 'kind') ?? '' };
  return { ...reference, body, owner, problem, variables: [...used] };
}

const isKustomization = ({ body }: Applied) => String(body.apiVersion).startsWith('kustomize.toolkit.fluxcd.io/');

async function walkOnce(path: string, walker: Walker): Promise<Walk> {
  const { objects, build } = walker;
  const walk: Walk = { objects, owners: new Map(), failures: [] };

  async function follow(kustomization: Applied | undefined): Promise<Applied[]> {
    const spec: JsonMap = kustomization
      ? { ...getMap(kustomization.body, 'spec'), path: folderOf(kustomization, walker) ?? '' }
      : { path, prune: true };
    const [built, variables] = await Promise.all([build(spec), variablesOf(kustomization, objects)]);
    const parent = kustomization?.owner;
    const id = kustomization ? idOf(kustomization) : 'root';
    const isSuspended = spec.suspend === true || parent?.isSuspended === true;
    const owner = { id, parent, isSuspended, prunes: spec.prune === true, files: built.files };
    walk.owners.set(id, owner);
    const error = built.objects instanceof UserError ? built.objects : kustomization?.problem;
    if (error) walk.failures.push({ name: kustomization?.name ?? path, path: String(spec.path), error });
    // A private variable may come down through the Kustomization's own patches.
    const inherited =
      kustomization?.variables.filter((secret) => toJson([spec.patches, spec.images]).includes(secret)) ?? [];
    return built.objects instanceof UserError
      ? []
      : built.objects.map((raw) => apply(raw, owner, variables, inherited));
  }

  const seen = new Set<string>();
  for (let wave: (Applied | undefined)[] = [undefined]; wave.length; ) {
    const found = (await Promise.all(wave.map(follow))).flat();
    for (const object of found) objects.applied.set(idOf(object), object);
    const next = new Map(found.filter(isKustomization).map((object) => [idOf(object), object]));
    wave = [...next.values()].filter((object) => !seen.has(idOf(object)) && folderOf(object, walker) !== undefined);
    for (const id of next.keys()) seen.add(id);
  }
  return walk;
}

/** A Kustomization may take variables from one that is found later, so a second walk starts with what the first found. */
export async function walkCluster(path: string, walker: Walker): Promise<Walk> {
  const first = await walkOnce(path, walker);
  const { applied, used } = walker.objects;
  if (![...used.secrets].some((id) => applied.has(id))) return first;
  for (const [id, { kind }] of applied) if (kind === 'HelmRelease') applied.delete(id);
  return walkOnce(path, walker);
}
