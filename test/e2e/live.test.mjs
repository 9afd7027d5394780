import { expect, test, vi } from 'vitest';
import { Clusters } from '../../src/adapters/cluster/cluster.ts';
import { Kubeconfig } from '../../src/adapters/cluster/kubeconfig.ts';
import { kindInfo } from '../../src/model/facts.ts';
import { cluster, newPlace } from '../support/lab.mjs';
import { waitUntil } from '../support/system.mjs';

const QUOTA = kindInfo('v1', 'ResourceQuota', 'resourcequotas');
const NAMESPACE = { ...kindInfo('v1', 'Namespace', 'namespaces'), namespaced: false };

test.each([
  ['reader', 5],
  ['limited', 9],
])('each of many namespaces gets its own quotas, as %s in %i requests', async (user, requests) => {
  const namespaces = (await Promise.all(Array.from({ length: 8 }, newPlace))).map(({ ns }) => ns);
  const rules = [{ apiGroups: [''], resources: ['resourcequotas', 'namespaces'], verbs: ['get', 'list'] }];
  for (const name of namespaces) {
    await cluster.must('POST', `/api/v1/namespaces/${name}/resourcequotas`, { metadata: { name } });
    await cluster.grant('quotas', rules, { kind: 'User', name: 'limited' }, name);
  }
  const open = () =>
    new Clusters(Kubeconfig.fromInput(cluster.kubeconfig(user)), undefined, {
      timeoutSeconds: 30,
      onSecret() {},
    }).open();
  await waitUntil('the rights', async () => (await open().live.all(QUOTA, namespaces.at(-1))) !== 'unknown');

  const { client, live } = open();
  const get = vi.spyOn(client, 'get');
  const quotas = await Promise.all(namespaces.map((name) => live.all(QUOTA, name)));
  expect(quotas.map((list) => list.map(({ metadata }) => metadata.name))).toEqual(namespaces.map((name) => [name]));
  expect(get).toHaveBeenCalledTimes(requests);

  const found = await Promise.all([...namespaces, 'nowhere'].map((name) => live.get(NAMESPACE, undefined, name)));
  expect(found.map((object) => object.metadata?.name ?? object)).toEqual([
    ...namespaces,
    user === 'reader' ? 'absent' : 'unknown',
  ]);
});
