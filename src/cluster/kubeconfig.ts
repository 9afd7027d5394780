import { existsSync, readFileSync, statSync } from 'node:fs';
import { homedir } from 'node:os';
import path from 'node:path';
import { ClusterError, UserError } from '../errors.ts';
import { get, getList, getMap, getText, isMap, type JsonMap, mapValues } from '../json.ts';
import { parseYaml, schemas } from '../plan/yaml.ts';
import { decodeText } from '../text.ts';
import { code, codeList } from '../words.ts';

export interface Context {
  name: string;
  namespace: string;
  cluster: JsonMap;
  user: JsonMap;
}

interface Part {
  document: JsonMap;
  /** Where its relative paths start. */
  folder: string;
}

const PATH_KEYS = ['certificate-authority', 'client-certificate', 'client-key', 'tokenFile'];

function parsePart(text: string, label: string, folder: string): Part {
  const [document = {}] = parseYaml(text, label, { schema: schemas.plain, onDuplicate() {} });
  if (!isMap(document)) throw new UserError(`${label} is not a kubeconfig.`);
  return { document, folder };
}

const readPart = (file: string) =>
  parsePart(decodeText(readFileSync(file)), `The kubeconfig ${file}`, path.dirname(path.resolve(file)));

/** One or more kubeconfig files, merged as kubectl merges them: the first entry of a name wins. Held in memory only. */
export class Kubeconfig {
  readonly #parts: Part[];

  constructor(parts: Part[]) {
    this.#parts = parts;
  }

  /** `KUBECONFIG` or the home file, if there is one. */
  static fromEnvironment(): Kubeconfig | undefined {
    const listed = process.env.KUBECONFIG?.split(path.delimiter).filter(Boolean) ?? [];
    const files = (listed.length ? listed : [path.join(homedir(), '.kube', 'config')]).filter((file) =>
      existsSync(file),
    );
    if (listed.length && !files.length)
      throw new UserError(`KUBECONFIG names no kubeconfig file that exists: ${listed.join(', ')}.`);
    return files.length ? new Kubeconfig(files.map(readPart)) : undefined;
  }

  /** Contents, base64 contents or a path. No message repeats the input, which may be a mangled secret. */
  static fromInput(input: string): Kubeconfig {
    const file = input.replace(/^~(?=[\\/])/, homedir());
    const isFile =
      file.length < 1024 &&
      file.split(/[\\/]/).every((part) => part.length < 256) &&
      statSync(file, { throwIfNoEntry: false })?.isFile();
    if (isFile) return new Kubeconfig([readPart(file)]);
    const text = /^[\sA-Za-z0-9+/=]+$/.test(input) ? decodeText(Buffer.from(input, 'base64')) : input;
    if (!text.includes('clusters')) {
      throw new UserError(
        'The kubeconfig is neither the contents of one, nor their base64, nor the path of a file that exists.',
      );
    }
    return new Kubeconfig([parsePart(text, 'The kubeconfig', process.cwd())]);
  }

  #entries(kind: 'context' | 'cluster' | 'user'): { name: string; settings: JsonMap }[] {
    return this.#parts.flatMap(({ document, folder }) =>
      getList(document, `${kind}s`).map((entry) => ({
        name: String(get(entry, 'name')),
        settings: mapValues(getMap(entry, kind), (value, key) => {
          if (key === 'exec' && isMap(value) && /[\\/]/.test(String(value.command)))
            return { ...value, command: path.resolve(folder, String(value.command)) };
          return PATH_KEYS.includes(key) && value ? path.resolve(folder, String(value)) : value;
        }),
      })),
    );
  }

  get currentContext(): string | undefined {
    return this.#parts
      .map(({ document }) => get(document, 'current-context'))
      .find(Boolean)
      ?.toString();
  }

  context(name: string | undefined): Context {
    const contexts = this.#entries('context');
    const known = `It has ${
      contexts.length
        ? codeList(
            contexts.map((entry) => entry.name),
            8,
          )
        : 'none'
    }.`;
    if (name === undefined)
      throw new ClusterError(`The kubeconfig has no current context, so set \`kube-context\`. ${known}`);
    const context = contexts.find((entry) => entry.name === name)?.settings;
    if (!context) throw new ClusterError(`The kubeconfig has no context ${code(name)}. ${known}`);
    const linked = (kind: 'cluster' | 'user') => {
      const settings = this.#entries(kind).find((entry) => entry.name === String(context[kind]))?.settings;
      if (settings || (kind === 'user' && !context.user)) return settings ?? {};
      throw new ClusterError(
        `The context ${code(name)} names the ${kind} ${code(String(context[kind]))}, which the kubeconfig lacks.`,
      );
    };
    return {
      name,
      namespace: String(context.namespace || 'default'),
      cluster: linked('cluster'),
      user: linked('user'),
    };
  }

  /** The secrets of all its users. */
  get credentials(): string[] {
    return this.#entries('user').flatMap(({ settings }) => [
      ...['token', 'password', 'client-key-data'].flatMap((key) => getText(settings, key) || []),
      ...['id-token', 'refresh-token', 'access-token', 'client-secret'].flatMap(
        (key) => getText(settings, 'auth-provider', 'config', key) || [],
      ),
      ...getList(settings, 'exec', 'env').flatMap(
        (entry) => (/secret|token|password|key/i.test(String(get(entry, 'name'))) && getText(entry, 'value')) || [],
      ),
    ]);
  }
}
