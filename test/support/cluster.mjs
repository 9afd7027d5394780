import fs from 'node:fs';
import https from 'node:https';
import path from 'node:path';
import { text } from 'node:stream/consumers';
import { toolPath } from '../../scripts/tools.mjs';
import { daemon, exec, freePorts, succeed, waitUntil, writeTree } from './system.mjs';

/** `reader` may get and list everything. `limited` has only what a test binds to it. */
export const tokens = { admin: 'admin-Vq83kTz1xW', reader: 'reader-Jm57pLc9yB', limited: 'limited-Hd26sRf4nE' };

/** Starts a real etcd and kube-apiserver on loopback. No controllers run, so nothing changes behind a test's back. */
export async function startCluster(folder, settings = {}) {
  const [clientPort, peerPort, port] = await freePorts(3);
  const [client, peer] = [clientPort, peerPort].map((number) => `http://127.0.0.1:${number}`);
  writeTree(folder, {
    'tokens.csv': `${tokens.admin},admin,1,system:masters\n${tokens.reader},reader,2,readers\n${tokens.limited},limited,3\n`,
  });
  // One self-signed certificate is the client CA, the reader's certificate and, by its key, the token signer.
  const certificate =
    'req -x509 -newkey rsa:2048 -nodes -days 2 -subj /CN=reader/O=readers -keyout client.key -out client.crt';
  await succeed('openssl', certificate.split(' '), { cwd: folder });
  const flags = (settings) => Object.entries(settings).map(([name, value]) => `--${name}=${value}`);
  const etcd = {
    'data-dir': 'etcd',
    'listen-client-urls': client,
    'advertise-client-urls': client,
    'listen-peer-urls': peer,
    'initial-advertise-peer-urls': peer,
    'initial-cluster': `default=${peer}`,
  };
  const apiserver = {
    'etcd-servers': client,
    'cert-dir': 'certs',
    'bind-address': '127.0.0.1',
    'advertise-address': '127.0.0.1',
    'secure-port': port,
    'endpoint-reconciler-type': 'none',
    'service-account-key-file': 'client.key',
    'service-account-signing-key-file': 'client.key',
    'service-account-issuer': 'https://kubernetes.default.svc',
    'client-ca-file': 'client.crt',
    'token-auth-file': 'tokens.csv',
    'authorization-mode': 'RBAC',
    'service-cluster-ip-range': '10.96.0.0/16',
    'disable-admission-plugins': 'ServiceAccount',
    'allow-privileged': true,
    // A webhook's Service then has no endpoint, where otherwise its name would be looked up and dialled.
    'enable-aggregator-routing': true,
    ...settings,
  };
  const stops = [
    daemon(toolPath('etcd'), flags(etcd), {
      cwd: folder,
      env: { ...process.env, ETCD_UNSUPPORTED_ARCH: process.arch },
    }),
    daemon(toolPath('kube-apiserver'), flags(apiserver), { cwd: folder }),
  ];
  const cluster = connect({ folder, port });
  await waitUntil('the API server', async () => (await cluster.request('GET', '/readyz')).status === 200);
  await cluster.grant('readers', [{ apiGroups: ['*'], resources: ['*'], verbs: ['get', 'list'] }], {
    kind: 'Group',
    name: 'readers',
  });
  writeTree(folder, { 'admin.kubeconfig': cluster.kubeconfig('admin') });
  return { ...cluster, stop: () => Promise.all(stops.map((stop) => stop())) };
}

export function connect({ folder, port }, token = tokens.admin) {
  const read = (file) => fs.readFileSync(path.join(folder, file));
  const agent = new https.Agent({ keepAlive: true });

  function request(
    method,
    route,
    body,
    type = method === 'PATCH' ? 'application/merge-patch+json' : 'application/json',
  ) {
    const headers = { authorization: `Bearer ${token}`, 'content-type': type, 'user-agent': 'by-hand' };
    return new Promise((resolve, reject) => {
      const answer = async (reply) => {
        const content = await text(reply);
        resolve({ status: reply.statusCode, body: content.startsWith('{') ? JSON.parse(content) : content });
      };
      https
        .request(
          `https://127.0.0.1:${port}${route}`,
          { method, headers, agent, ca: read('certs/apiserver.crt') },
          answer,
        )
        .on('error', reject)
        .end(body && JSON.stringify(body));
    });
  }

  async function must(...args) {
    const { status, body } = await request(...args);
    if (status >= 300) throw new Error(`${args[0]} ${args[1]}: ${body.message}`);
    return body;
  }

  /** Binds rules to a subject, in a namespace or everywhere. */
  async function grant(name, rules, subject, namespace) {
    const [scope, kind] = namespace ? [`namespaces/${namespace}/`, 'Role'] : ['cluster', 'ClusterRole'];
    const route = `/apis/rbac.authorization.k8s.io/v1/${scope}role`;
    await must('POST', `${route}s`, { metadata: { name }, rules });
    await must('POST', `${route}bindings`, { metadata: { name }, roleRef: { kind, name }, subjects: [subject] });
  }

  /** `user` is a name from `tokens` or a kubeconfig's user entry. `servers` maps context names to addresses. */
  function kubeconfig(user = 'reader', { servers = { lab: `https://127.0.0.1:${port}` }, namespace, cluster } = {}) {
    const authority = { 'certificate-authority-data': read('certs/apiserver.crt').toString('base64') };
    return JSON.stringify({
      apiVersion: 'v1',
      kind: 'Config',
      'current-context': Object.keys(servers)[0],
      clusters: Object.entries(servers).map(([name, server]) => ({
        name,
        cluster: { server, ...authority, ...cluster },
      })),
      users: [{ name: 'me', user: typeof user === 'string' ? { token: tokens[user] } : user }],
      contexts: Object.keys(servers).map((name) => ({ name, context: { cluster: name, user: 'me', namespace } })),
    });
  }

  const helm = (major, args, { env, ...options } = {}) =>
    exec(toolPath(`helm${major}`), args, {
      env: { PATH: process.env.PATH, HOME: folder, KUBECONFIG: path.join(folder, 'admin.kubeconfig'), ...env },
      ...options,
    });

  return { folder, port, url: `https://127.0.0.1:${port}`, read, request, must, grant, kubeconfig, helm };
}
