import path from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { chartFile } from '../support/charts.mjs';
import { cli, newPlace } from '../support/lab.mjs';
import { startClusterWithNodes } from '../support/nodes.mjs';
import { rollouts } from '../support/rollout-cases.mjs';
import { waitUntil, writeTree } from '../support/system.mjs';

/* Each case is planned with and without dry runs, and judged by `helm upgrade --wait`. */

let cluster;
beforeAll(async () => {
  cluster = await startClusterWithNodes(path.join((await newPlace()).folder, 'cluster'));
});
afterAll(() => cluster?.stop());

async function prepare(ns, { level, given = {} }) {
  const labels = level && { 'pod-security.kubernetes.io/enforce': level };
  const home = `/api/v1/namespaces/${ns}`;
  await cluster.must('POST', '/api/v1/namespaces', { metadata: { name: ns, labels } });
  for (const [resource, body] of Object.entries(given))
    await cluster.must('POST', `${home}/${resource}`, { metadata: { name: 'team' }, ...body });
  await waitUntil('the default account', () => cluster.must('GET', `${home}/serviceaccounts/default`));
  if (given.resourcequotas)
    await waitUntil('the quota', async () => (await cluster.must('GET', `${home}/resourcequotas/team`)).status.used);
}

// What makes a pod more powerful or a Service public is beside the point here.
const isAboutRollout = ({ severity, rule }) => severity !== 'notice' && !['privilege', 'exposure'].includes(rule);

test.concurrent.for(Object.entries(rollouts).map(([name, spec], i) => [name, spec, 3 + (i % 2)]))(
  '%s',
  async ([, spec, helm]) => {
    const { ns, folder } = await newPlace();
    const write = (objects) =>
      writeTree(folder, { 'a/Chart.yaml': chartFile('a'), 'a/templates/a.yaml': objects.join('---\n') });
    const deploy = (timeout) =>
      cluster.helm(helm, ['upgrade', '--install', 'a', 'a', '-n', ns, '--wait', `--timeout=${timeout}`], {
        cwd: folder,
      });
    await prepare(ns, spec);
    write(spec.before);
    expect(await deploy('100s')).toMatchObject({ code: 0 });
    write(spec.after);

    const [rule, word] = spec.finds ?? [];
    for (const user of ['reader', 'admin']) {
      const args = ['upgrade', 'a', 'a', '-n', ns, '-o', 'json', `--kubeconfig=${cluster.kubeconfig(user)}`];
      const { findings } = JSON.parse((await cli(args, { helm, cwd: folder })).out).releases[0];
      const found = findings.filter(isAboutRollout);
      expect(found, user).toMatchObject(rule ? [{ rule }] : []);
      if (word) expect(`${found[0].message} ${found[0].detail}`, user).toContain(word);
    }
    const passes = !rule || spec.passes === true;
    expect((await deploy(passes ? '100s' : '6s')).code === 0).toBe(passes);
  },
);
