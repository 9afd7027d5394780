import http from 'node:http';
import https from 'node:https';
import { buffer } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { listen } from './system.mjs';

/**
 * A loopback proxy in front of the real API server. `fault(request)` may return a status, `[status, body]`, `'reset'`,
 * `'hang'`, or a function that rewrites the real reply's JSON.
 */
export async function startProxy(cluster, { fault = () => {}, delay = 0 } = {}) {
  const requests = [];
  const agent = new https.Agent({ keepAlive: true, ca: cluster.read('certs/apiserver.crt') });
  const tls = { cert: cluster.read('certs/apiserver.crt'), key: cluster.read('certs/apiserver.key') };
  const server = https.createServer(tls, async (request, response) => {
    const { method, url, headers } = request;
    requests.push(`${method} ${url}`);
    const [body, verdict] = [await buffer(request), fault(request)];
    if (delay) await sleep(delay);
    if (verdict === 'reset') return request.socket.destroy();
    if (verdict === 'hang') return;
    if (verdict && typeof verdict !== 'function') {
      const [code, content = JSON.stringify({ kind: 'Status', code, message: http.STATUS_CODES[code] })] = [
        verdict,
      ].flat();
      return response.writeHead(code, { 'retry-after': '0' }).end(content);
    }
    const relay = async (reply) => {
      if (!verdict) return reply.pipe(response.writeHead(reply.statusCode, reply.headers));
      response.writeHead(reply.statusCode).end(JSON.stringify(verdict(JSON.parse(await buffer(reply)))));
    };
    const forwarded = verdict ? { ...headers, 'accept-encoding': 'identity' } : headers;
    https
      .request(cluster.url + url, { method, headers: forwarded, agent }, relay)
      .on('error', () => response.destroy())
      .end(body);
  });
  const url = `https://127.0.0.1:${await listen(server)}`;
  return { url, requests, kubeconfig: (user) => cluster.kubeconfig(user, { servers: { lab: url } }) };
}

/** A download site on loopback, serving a map of paths. With `auth`, only to that `user:password`. */
export async function startSite(files, auth) {
  const requests = [];
  const server = http.createServer(({ url, headers }, response) => {
    requests.push(url);
    if (auth && headers.authorization !== `Basic ${btoa(auth)}`) return response.writeHead(401).end();
    response.writeHead(files[url] ? 200 : 404).end(files[url]);
  });
  return { url: `http://127.0.0.1:${await listen(server)}`, requests };
}
