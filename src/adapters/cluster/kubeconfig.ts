import { existsSync, readFileSync } from 'node:fs';
import { homedir } from 'node:os';
import path from 'node:path';
import { decodeText } from '../../model/bytes.ts';
import {
  buildMap,
  get,
  getList,
  getMap,
  getText,
  isMap,
  type JsonMap,
  type Maybe,
  mapValues,
} from '../../model/data/json.ts';
import { parseYaml, schemas } from '../../model/data/yaml.ts';
import { ClusterError, UserError } from '../../model/errors.ts';
import { code, count } from '../../model/prose.ts';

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

/* No message here repeats the kubeconfig or its path: a mangled secret can look like either. */

function parsePart(text: string, folder: string): Part {
  const [document = {}] = parseYaml(text, 'The kubeconfig', { schema: schemas.plain, onDuplicate() {} });
  if (!isMap(document)) throw new UserError('The kubeconfig does not hold a map.');
  return { document, folder };
}

function readPart(file: string): Part {
  let content: Buffer;
  try {
    content = readFileSync(file);
  } catch (error) {
    throw new UserError(`The kubeconfig file cannot be read: ${(error as NodeJS.ErrnoException).code}.`);
  }
  return parsePart(decodeText(content), path.dirname(path.resolve(file)));
}

/** A kubeconfig that is given as its contents, or as their base64. */
function partInText(input: string, label: string): Part {
  const isBase64 = /^[\sA-Za-z0-9+/=]+$/.test(input);
  const text = isBase64 ? decodeText(Buffer.from(input, 'base64')) : input;
  if (!/clusters["']?\s*:/.test(text)) {
    throw new UserError(
      `${label} is neither the contents of a kubeconfig, nor their base64, nor the path of a file that exists.`,
    );
  }
  return parsePart(text, process.cwd());
}

const ACCOUNT_FOLDER = '/var/run/secrets/kubernetes.io/serviceaccount';

/** What helm falls back on inside a pod. */
function partInCluster(folder: string): Part | undefined {
  const { KUBERNETES_SERVICE_HOST: host, KUBERNETES_SERVICE_PORT: port, POD_NAMESPACE } = process.env;
  if (!host || !port || !existsSync(path.join(folder, 'token'))) return undefined;
  const namespaceFile = path.join(folder, 'namespace');
  const namespace = POD_NAMESPACE || (existsSync(namespaceFile) ? readFileSync(namespaceFile, 'utf8').trim() : '');
  const name = 'in-cluster';
  const server = `https://${host.includes(':') ? `[${host}]` : host}:${port}`;
  const document = {
    'current-context': name,
    contexts: [{ name, context: { cluster: name, user: name, namespace } }],
    clusters: [{ name, cluster: { server, 'certificate-authority': 'ca.crt' } }],
    users: [{ name, user: { tokenFile: 'token' } }],
  };
  return { document, folder };
}

/** One or more kubeconfig files, merged as kubectl merges them: the first entry of a name wins. Held in memory only. */
export class Kubeconfig {
  readonly #parts: Part[];

  readonly #overrides: Pick<Context, 'cluster' | 'user'>;

  constructor(parts: Part[], overrides: Pick<Context, 'cluster' | 'user'> = { cluster: {}, user: {} }) {
    this.#parts = parts;
    this.#overrides = overrides;
  }

  /** As helm sees a kubeconfig, with its `HELM_KUBE…` variables. Those that name a server need no file. */
  static forHelm(kubeconfig: Kubeconfig | undefined): Kubeconfig | undefined {
    const variable = (name: string) => process.env[`HELM_KUBE${name}`] || undefined;
    const defined = (settings: Record<string, Maybe>) => buildMap(Object.keys(settings), (key) => settings[key]);
    const authority = variable('CAFILE');
    const cluster = defined({
      server: variable('APISERVER'),
      'tls-server-name': variable('TLS_SERVER_NAME'),
      'insecure-skip-tls-verify': variable('INSECURE_SKIP_TLS_VERIFY') === 'true' || undefined,
      ...(authority && { 'certificate-authority': path.resolve(authority), 'certificate-authority-data': '' }),
    });
    const user = defined({
      token: variable('TOKEN'),
      as: variable('ASUSER'),
      'as-groups': variable('ASGROUPS')?.split(','),
    });
    if (kubeconfig) return new Kubeconfig(kubeconfig.#parts, { cluster, user });
    if (!cluster.server) return undefined;
    const name = 'helm';
    const document = {
      'current-context': name,
      contexts: [{ name, context: { cluster: name } }],
      clusters: [{ name }],
    };
    return new Kubeconfig([{ document, folder: '.' }], { cluster, user });
  }

  /** `KUBECONFIG`, as paths or as contents, or else the home file, or else the account of the pod that we run in. */
  static fromEnvironment(accountFolder = ACCOUNT_FOLDER): Kubeconfig | undefined {
    const given = process.env.KUBECONFIG?.trim();
    const paths = given ? given.split(path.delimiter) : [path.join(homedir(), '.kube', 'config')];
    // Contents hold the delimiter too, and a piece of them may happen to name a file.
    const isContents = given !== undefined && /[\n{]/.test(given);
    const files = isContents ? [] : paths.filter((file) => existsSync(file));
    if (files.length) return new Kubeconfig(files.map(readPart));
    const part = given ? partInText(given, 'KUBECONFIG') : partInCluster(accountFolder);
    return part && new Kubeconfig([part]);
  }

  /** Contents, base64 contents or a path. */
  static fromInput(input: string): Kubeconfig {
    const file = input.replace(/^~(?=[\\/])/, homedir());
    return new Kubeconfig([existsSync(file) ? readPart(file) : partInText(input, 'The kubeconfig')]);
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
    const known = `It has ${count(contexts.length, 'context')}; \`kubectl config get-contexts\` lists them.`;
    if (name === undefined)
      throw new ClusterError(`The kubeconfig has no current context, so set \`kube-context\`. ${known}`);
    const context = contexts.find((entry) => entry.name === name)?.settings;
    if (!context) throw new ClusterError(`The kubeconfig has no context ${code(name)}. ${known}`);
    const linked = (kind: 'cluster' | 'user') => {
      const settings = this.#entries(kind).find((entry) => entry.name === String(context[kind]))?.settings;
      if (settings || (kind === 'user' && !context.user)) return settings ?? {};
      throw new ClusterError(`The context ${code(name)} names a ${kind} that the kubeconfig lacks.`);
    };
    return {
      name,
      namespace: String(context.namespace || 'default'),
      cluster: { ...linked('cluster'), ...this.#overrides.cluster },
      user: { ...linked('user'), ...this.#overrides.user },
    };
  }

  /** The secrets of all its users. */
  get credentials(): string[] {
    return [...this.#entries('user'), { settings: this.#overrides.user }].flatMap(({ settings }) => [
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
