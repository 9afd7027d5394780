import http from 'node:http';
import https from 'node:https';
import net from 'node:net';
import path from 'node:path';
import { expect, test } from 'vitest';
import { configMap, newTag, template, web } from '../support/charts.mjs';
import { cli, cluster, scenario } from '../support/lab.mjs';
import { startSite } from '../support/proxy.mjs';
import { listen } from '../support/system.mjs';

/** A name in the API server's certificate. Only the proxy knows where it leads. */
const HOST = 'kubernetes.default.svc';

/** A proxy whose every tunnel ends at a TLS front for one of the test's own HTTP servers. */
async function startTunnel(routeTo) {
  const tls = { cert: cluster.read('certs/apiserver.crt'), key: cluster.read('certs/apiserver.key') };
  const front = https.createServer(tls, (request, response) => {
    const { method, headers, url } = request;
    const relay = (reply) => reply.pipe(response.writeHead(reply.statusCode, reply.headers));
    request.pipe(http.request(routeTo(url) + url, { method, headers }, relay));
  });
  const port = await listen(front);
  const targets = new Set();
  const proxy = http.createServer().on('connect', (request, client) => {
    targets.add(request.url);
    const server = net.connect(port, '127.0.0.1', () => client.write('HTTP/1.1 200 OK\r\n\r\n'));
    for (const socket of [client, server]) socket.on('error', () => {});
    client.pipe(server).pipe(client);
  });
  const env = {
    HTTPS_PROXY: `http://127.0.0.1:${await listen(proxy)}`,
    NODE_EXTRA_CA_CERTS: path.join(cluster.folder, 'certs/apiserver.crt'),
  };
  return { targets, env };
}

test.concurrent('behind HTTPS_PROXY, the bundle reaches GitHub and the download site', async () => {
  const pr = await scenario({ head: newTag });
  const archive = `/helm-v4.2.0-linux-${process.arch === 'x64' ? 'amd64' : process.arch}.tar.gz`;
  const site = await startSite({ [archive]: 'not helm' });
  const tunnel = await startTunnel((url) => (url.startsWith('/api') ? pr.github.url : site.url));
  const env = { ...tunnel.env, GITHUB_API_URL: `https://${HOST}/api/v3` };
  expect((await pr.run({}, { env })).comment).toContain('shop/web:1.1.0');
  expect([...tunnel.targets]).toEqual([`${HOST}:443`]);

  // The default Helm's checksum is pinned, so the site is not asked for one.
  const job = await pr.run({ 'helm-mirror': `https://${HOST}` }, { helm: null, env });
  expect(job).toMatchObject({ code: 1, comment: expect.stringContaining('is not the published one') });
  expect(site.requests).toEqual([archive]);
});

test.concurrent('debug output has steps, commands, requests and timings, and no value', async () => {
  const base = { ...web, [template('a')]: configMap('a', { a: 'x {{ .Values.a }}' }) };
  const pr = await scenario({ base, head: newTag, release: { set: { a: 'Given5Value' } } });
  const job = await pr.run({ mask: pr.ns }, { env: { RUNNER_DEBUG: '1' } });
  const { err } = await cli(['--debug', `--mask=${pr.ns}`], { cwd: pr.origin });
  for (const output of [job.log.match(/^::debug::.*/gm).join('\n'), err]) {
    for (const line of ['observe (hidden)/web → done', 'git diff', '--set-string=(hidden)', 'GET /version → 200'])
      expect(output).toContain(line);
    expect(output).toMatch(/\d+ ms \+\d+ {2}helm template/);
    expect(output).not.toMatch(new RegExp(`Given5Value|${pr.ns}`));
  }
  expect(job.log).toContain('GitHub POST');
  expect((await pr.run()).log).not.toContain(' ms +');
});
