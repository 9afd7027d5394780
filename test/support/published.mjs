import fs from 'node:fs';
import path from 'node:path';
import { afterAll, expect } from 'vitest';
import { stringify } from 'yaml';
import { toolPath } from '../../scripts/tools.mjs';
import { chartFile, configMap } from './charts.mjs';
import { cluster, newPlace } from './lab.mjs';
import { startSite } from './proxy.mjs';
import { daemon, freePorts, waitUntil, writeTree } from './system.mjs';

export const LOGIN = 'user:Registry5pass';
export const versions = ['1.0.0', '1.1.0', '2.0.0'];

export async function helmOk(args, options) {
  const result = await cluster.helm(4, args, options);
  expect(result, result.err).toMatchObject({ code: 0 });
  return result.out;
}

export const chartIndex = (listed) =>
  stringify({
    apiVersion: 'v1',
    entries: { db: listed.map((version) => ({ apiVersion: 'v2', name: 'db', version, urls: [`db-${version}.tgz`] })) },
  });

/** Three versions of a chart `db`: in a real registry that needs a login, and as files for a repository. */
export async function publishCharts() {
  const { folder } = await newPlace();
  const [port] = await freePorts(1);
  const registry = `127.0.0.1:${port}`;
  const logins = { HELM_REGISTRY_CONFIG: path.join(folder, 'logins.json') };
  const archives = {};
  writeTree(folder, {
    'hash/Chart.yaml': chartFile('hash'),
    'hash/templates/a.yaml': `a: {{ htpasswd "${LOGIN.replace(':', '" "')}" }}`,
  });
  writeTree(folder, {
    htpasswd: /a: (.*)/.exec(await helmOk(['template', 'hash'], { cwd: folder }))[1],
    'logins.json': JSON.stringify({ auths: { [registry]: { auth: btoa(LOGIN) } } }),
    'registry.yaml': stringify({
      version: '0.1',
      storage: { inmemory: {} },
      http: { addr: registry },
      auth: { htpasswd: { realm: 'test', path: 'htpasswd' } },
    }),
  });
  const stop = daemon(toolPath('docker-registry'), ['serve', 'registry.yaml'], { cwd: folder });
  afterAll(() => stop());
  await waitUntil('the registry', () => fetch(`http://${registry}/v2/`));
  for (const version of versions) {
    writeTree(folder, {
      'db/Chart.yaml': chartFile('db', { version }),
      'db/templates/a.yaml': configMap('x{{ .Chart.Name }}', { version: 'v{{ .Chart.Version }}' }),
    });
    await helmOk(['package', 'db'], { cwd: folder });
    await helmOk(['push', `db-${version}.tgz`, `oci://${registry}/charts`, '--plain-http'], {
      cwd: folder,
      env: logins,
    });
    archives[`/db-${version}.tgz`] = fs.readFileSync(path.join(folder, `db-${version}.tgz`));
  }
  const startRepository = (auth) => startSite({ ...archives, '/index.yaml': chartIndex(versions) }, auth);
  return { archives, registry, logins, startRepository };
}
