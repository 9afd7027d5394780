import { cpSync, writeFileSync } from 'node:fs';
import path, { posix } from 'node:path';
import type { Tree } from '../../adapters/git/tree.ts';
import type { Workspace } from '../../adapters/git/workspace.ts';
import { renderSlot } from '../../adapters/helm/binary.ts';
import {
  filesOfKustomization,
  isAddress,
  type Kustomize,
  kustomizationIn,
  readKustomization,
  runKustomize,
} from '../../adapters/kustomize.ts';
import { folderWith } from '../../adapters/system/cleanup.ts';
import { decodeText } from '../../model/bytes.ts';
import { cached } from '../../model/data/collections.ts';
import { buildMap, getList, getText, isEmpty, isMap, type Json, type JsonMap, toJson } from '../../model/data/json.ts';
import { parseYaml, toYaml } from '../../model/data/yaml.ts';
import { attempt, FileError, type UserError } from '../../model/errors.ts';
import { limits } from '../../model/limits.ts';
import { touchTest } from '../select.ts';

/* What kustomize-controller makes of one Kustomization, before it puts in the variables. */

export interface Build {
  /** Only the kinds that can matter to a release. */
  objects: JsonMap[] | UserError;
  /** The files and folders that it is made from. */
  files: string[];
}

const MATTERS =
  /^(Kustomization|HelmRelease|HelmChart|\w+Repository|Bucket|ArtifactGenerator|ConfigMap|\w*Secret|\w*List)$/;
const LISTS = ['patches', 'images', 'components'];
const TEXTS = { targetNamespace: 'namespace', namePrefix: 'namePrefix', nameSuffix: 'nameSuffix' };

function objectsIn(text: string, file: string): JsonMap[] {
  const unlisted = (value: Json): Json[] =>
    getText(value, 'kind')?.endsWith('List') ? getList(value, 'items') : [value];
  return text
    .split(/^---(?=\s|$)/m)
    .filter((document) => MATTERS.test(/^kind: *["']?(\w+)/m.exec(document)?.[1] ?? 'List'))
    .flatMap((document) => parseYaml(document, file))
    .flatMap(unlisted)
    .filter(isMap);
}

/** Without a kustomization, Flux takes every YAML file, and every folder that has one. */
function scan(tree: Tree, folder: string): string[] {
  return [...tree.list(folder)].flatMap(([name, type]) => {
    const entry = posix.join(folder, name);
    if (type === 'folder') return kustomizationIn(tree, entry) ? [entry] : scan(tree, entry);
    // Flux's source leaves these out.
    const isIgnored =
      /^\.(sops|flux|goreleaser|travis|gitlab-ci|drone)\.ya?ml$/.test(name) || entry.startsWith('.github/');
    return /\.ya?ml$/.test(name) && !isIgnored ? [entry] : [];
  });
}

/** The files of some resources. Undefined if kustomize would do more than join them. */
async function plainFiles(tree: Tree, resources: string[], above: string[] = []): Promise<string[] | undefined> {
  const files: string[] = [];
  for (const resource of resources.map((entry) => tree.resolve(entry))) {
    if (tree.typeAt(resource) === 'file') {
      files.push(resource);
      continue;
    }
    const file = kustomizationIn(tree, resource);
    if (!file || above.includes(file)) return undefined;
    const { apiVersion, kind, resources: inner = [], ...rest } = await readKustomization(tree, file);
    if (!isEmpty(rest) || !Array.isArray(inner) || inner.map(String).some(isAddress)) return undefined;
    const found = await plainFiles(
      tree,
      inner.map((entry) => posix.join(resource, String(entry))),
      [...above, file],
    );
    if (!found) return undefined;
    files.push(...found);
  }
  return files;
}

async function readPlain(tree: Tree, files: string[]): Promise<JsonMap[]> {
  const objects = new Map<string, JsonMap>();
  for (const file of files) {
    for (const object of objectsIn(decodeText(await tree.read(file, limits.valuesBytes)), file)) {
      const id = [object.kind, ...['namespace', 'name'].map((key) => getText(object, 'metadata', key))].join('/');
      if (object.kind && objects.has(id))
        throw new FileError(file, undefined, `repeats ${id}, which kustomize refuses.`);
      objects.set(id, object);
    }
  }
  return [...objects.values()];
}

/** The settings of a Kustomization that Flux adds to the folder's own. */
function overlayOf(spec: JsonMap, tree: Tree, folder: string): JsonMap {
  const overlay = buildMap(LISTS, (key) => (getList(spec, key).length ? spec[key] : undefined));
  for (const [key, name] of Object.entries(TEXTS)) if (spec[key]) overlay[name] = spec[key];
  if (overlay.components && spec.ignoreMissingComponents === true)
    overlay.components = getList(spec, 'components').filter((entry) =>
      tree.typeAt(tree.resolve(posix.join(folder, String(entry)))),
    );
  return overlay;
}

export class Builder {
  readonly #workspace: Workspace;
  readonly #touches: (paths: string[]) => boolean;
  readonly #kustomize: () => Promise<Kustomize>;
  readonly #builds = new Map<string, Promise<Build>>();
  #serial = 0;

  constructor(workspace: Workspace, kustomize: () => Promise<Kustomize>) {
    this.#workspace = workspace;
    this.#touches = touchTest(workspace);
    this.#kustomize = kustomize;
  }

  /** Flux edits the folder's kustomization. Here a twin of the folder gets the edit, since others may be built from it. */
  async #run(tree: Tree, folder: string, overlay: JsonMap): Promise<JsonMap[]> {
    const [copy, kustomize] = await Promise.all([tree.checkOut(), this.#kustomize()]);
    const file = kustomizationIn(tree, folder);
    let place = path.join(copy, folder);
    if (!file) {
      place = folderWith('generated', {});
      const from = (entry: string) => path.relative(place, path.join(copy, entry));
      const components = getList(overlay, 'components').map((entry) => from(posix.join(folder, String(entry))));
      writeFileSync(
        path.join(place, 'kustomization.yaml'),
        toYaml({ ...overlay, components, resources: scan(tree, folder).map(from) }),
      );
    } else if (!isEmpty(overlay)) {
      const own = await readKustomization(tree, file);
      const lists = buildMap(LISTS, (key) => [...getList(own, key), ...getList(overlay, key)]);
      const original = place;
      place = `${original}.helm-plan-${++this.#serial}`;
      cpSync(original, place, { recursive: true, verbatimSymlinks: true });
      writeFileSync(path.join(place, posix.basename(file)), toYaml({ ...own, ...overlay, ...lists }));
    }
    const label = file ?? folder;
    return objectsIn(await renderSlot(() => runKustomize(kustomize, place, label)), label);
  }

  async #build(tree: Tree, spec: JsonMap): Promise<Build> {
    const given = posix.normalize(getText(spec, 'path') ?? '.').replace(/^\/+/, '');
    const found = new Set<string>();
    const build = async () => {
      const folder = tree.resolve(given, found);
      if (tree.typeAt(folder) !== 'folder') {
        found.add(folder);
        throw new FileError(given, undefined, 'a Kustomization names this folder, and there is none.');
      }
      const overlay = overlayOf(spec, tree, folder);
      const resources = kustomizationIn(tree, folder) ? [folder] : scan(tree, folder);
      const components = getList(overlay, 'components')
        .map(String)
        .filter((entry) => !isAddress(entry));
      for (const entry of [folder, ...resources, ...components.map((entry) => posix.join(folder, entry))])
        await filesOfKustomization(tree, entry, found);
      const files = isEmpty(overlay) ? await plainFiles(tree, resources) : undefined;
      return files ? readPlain(tree, files) : this.#run(tree, folder, overlay);
    };
    return { objects: await attempt(build()), files: [...found] };
  }

  /** What the change does not touch is built once, for both sides. */
  async build(side: 'head' | 'base', spec: JsonMap): Promise<Build> {
    const settings = toJson([
      spec.path,
      spec.ignoreMissingComponents,
      ...[...LISTS, ...Object.keys(TEXTS)].map((key) => spec[key]),
    ]);
    const on = (name: 'head' | 'base') =>
      cached(this.#builds, name + settings, () => this.#build(this.#workspace[name], spec));
    const head = await on('head');
    return side === 'head' || !this.#touches(head.files) ? head : on('base');
  }
}
