import { readFileSync } from 'node:fs';
import path from 'node:path';
import { get, getList, getText, isMap, type JsonMap, parseJson, toJson } from '../../model/data/json.ts';
import { forEachLeaf } from '../../model/data/path.ts';
import { ClusterError, messageOf } from '../../model/errors.ts';
import { code, HIDDEN } from '../../model/prose.ts';
import { inheritedEnv, run } from '../system/process.ts';
import type { Context } from './kubeconfig.ts';

export interface Credentials {
  headers: Record<string, string | string[]>;
  cert?: Buffer | string;
  key?: Buffer | string;
  /** The values that must never be shown. */
  secrets: string[];
}

/** A setting that a kubeconfig holds either inline or in a file. */
export function pemOf(settings: JsonMap, key: string): Buffer | undefined {
  const inline = getText(settings, `${key}-data`);
  return inline ? Buffer.from(inline, 'base64') : readSetting(settings, key);
}

function readSetting(settings: JsonMap, key: string): Buffer | undefined {
  const file = getText(settings, key);
  try {
    return file ? readFileSync(file) : undefined;
  } catch (error) {
    throw new ClusterError(`The kubeconfig's ${key} cannot be read: ${(error as NodeJS.ErrnoException).code}.`);
  }
}

/** A plugin's complaint, without what it may echo: its settings, an address, an account or a token. */
function plainWordsOf(complaint: string, { cluster, user }: Context): string {
  const settings = new Set<string>();
  forEachLeaf([cluster, user], (value) => {
    for (const word of String(value).split(/[\s=,]+/)) settings.add(word);
  });
  const isPlain = (word: string) =>
    /^([A-Z]?[a-z]{1,15}([A-Z][a-z]{2,15}){0,3}|[A-Z]{1,5}|\d{1,3}|)$/.test(word) && !settings.has(word);
  return complaint.slice(0, 4000).replace(/\S+/g, (piece) => {
    const word = piece.replace(/^["'`([]+|["'`)\].,:;]+$/g, '');
    return isPlain(word) ? piece : HIDDEN;
  });
}

async function runPlugin(exec: JsonMap, context: Context, timeoutSeconds: number): Promise<JsonMap> {
  const { cluster } = context;
  const command = String(exec.command);
  const config = getList(cluster, 'extensions').find(
    (entry) => get(entry, 'name') === 'client.authentication.k8s.io/exec',
  );
  const details = {
    server: cluster.server,
    'tls-server-name': cluster['tls-server-name'],
    'certificate-authority-data': pemOf(cluster, 'certificate-authority')?.toString('base64'),
    config: get(config, 'extension'),
  };
  const spec = { interactive: false, cluster: exec.provideClusterInfo ? details : undefined };
  const env = {
    // Plugins get their own tokens from the runner's OIDC endpoint.
    ...inheritedEnv(),
    ACTIONS_ID_TOKEN_REQUEST_URL: process.env.ACTIONS_ID_TOKEN_REQUEST_URL,
    ACTIONS_ID_TOKEN_REQUEST_TOKEN: process.env.ACTIONS_ID_TOKEN_REQUEST_TOKEN,
    ...Object.fromEntries(getList(exec, 'env').map((entry) => [get(entry, 'name'), String(get(entry, 'value') ?? '')])),
    KUBERNETES_EXEC_INFO: toJson({ apiVersion: exec.apiVersion, kind: 'ExecCredential', spec }),
  };
  const failure = (reason: string) =>
    new ClusterError(`The credential plugin ${code(path.basename(command))} failed: ${reason}`);
  const { ok, out, err } = await run(command, getList(exec, 'args').map(String), { env, timeoutSeconds }).catch(
    (error) => {
      throw failure(messageOf(error));
    },
  );
  if (!ok) throw failure(plainWordsOf(err.trim(), context).slice(0, 1000) || 'it gave no reason.');
  try {
    const status = get(parseJson(out.toString()), 'status');
    if (isMap(status)) return status;
  } catch {
    // The parser's message would quote the output.
  }
  throw failure('it did not print an ExecCredential.');
}

export async function credentialsFor(context: Context, timeoutSeconds: number): Promise<Credentials> {
  const { user } = context;
  const plugin = isMap(user.exec) && !user.token ? await runPlugin(user.exec, context, timeoutSeconds) : {};
  const token =
    getText(plugin, 'token') ||
    readSetting(user, 'tokenFile')?.toString() ||
    get(user, 'token')?.toString() ||
    getText(user, 'auth-provider', 'config', 'id-token');
  const basic = user.username ? Buffer.from(`${user.username}:${user.password}`).toString('base64') : undefined;
  const key = getText(plugin, 'clientKeyData') ?? pemOf(user, 'client-key');
  const groups = getList(user, 'as-groups').map(String);
  return {
    headers: {
      ...(token ? { authorization: `Bearer ${token.trim()}` } : basic && { authorization: `Basic ${basic}` }),
      ...(user.as ? { 'impersonate-user': String(user.as) } : {}),
      ...(groups.length > 0 && { 'impersonate-group': groups }),
    },
    cert: getText(plugin, 'clientCertificateData') ?? pemOf(user, 'client-certificate'),
    key,
    secrets: [token, basic, key?.toString()].filter((secret) => secret !== undefined),
  };
}
