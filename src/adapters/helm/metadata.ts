import { posix } from 'node:path';
import { decodeText } from '../../model/bytes.ts';
import { get, getList, getText, isMap, type Json, type JsonMap } from '../../model/data/json.ts';
import { parseYaml } from '../../model/data/yaml.ts';
import { FileError } from '../../model/errors.ts';
import { limits } from '../../model/limits.ts';
import type { Tree } from '../git/tree.ts';

export interface Dependency {
  name: string;
  version: string;
  repository: string;
  alias?: string;
  raw: Json;
}

export interface Metadata {
  name: string;
  version: string;
  type?: string;
  dependencies: Dependency[];
  raw: JsonMap;
}

/** The first document of a file that must hold a map. As in Helm, a repeated key is no error. */
export function parseMap(bytes: Buffer, file: string): JsonMap {
  const [document = {}] = parseYaml(decodeText(bytes), file, { onDuplicate() {} });
  if (!isMap(document)) throw new FileError(file, undefined, 'must hold a map.');
  return document;
}

export const dependenciesIn = (document: JsonMap): Dependency[] =>
  getList(document, 'dependencies').map((raw) => ({
    name: String(get(raw, 'name') ?? ''),
    version: String(get(raw, 'version') ?? ''),
    repository: getText(raw, 'repository') ?? '',
    alias: getText(raw, 'alias'),
    raw,
  }));

export function parseMetadata(chartFile: Buffer, requirements: Buffer | undefined, folder: string): Metadata {
  const file = posix.join(folder, 'Chart.yaml');
  const raw = parseMap(chartFile, file);
  if (!raw.name) throw new FileError(file, undefined, 'has no name.');
  const dependencies = dependenciesIn(
    requirements ? parseMap(requirements, posix.join(folder, 'requirements.yaml')) : raw,
  );
  return { name: String(raw.name), version: String(raw.version ?? ''), type: getText(raw, 'type'), dependencies, raw };
}

export async function readMetadata(tree: Tree, folder: string): Promise<Metadata> {
  const read = (name: string) => tree.read(posix.join(folder, name), limits.valuesBytes);
  const requirements = tree.list(folder).has('requirements.yaml') ? await read('requirements.yaml') : undefined;
  return parseMetadata(await read('Chart.yaml'), requirements, folder);
}

/** The folder of a `file://` dependency. */
export function localDependency(folder: string, { repository }: Dependency): string | undefined {
  if (!repository.startsWith('file://')) return undefined;
  const target = repository.slice('file://'.length);
  return posix.isAbsolute(target) ? target : posix.join(folder, target);
}
