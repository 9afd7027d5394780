import fs from 'node:fs';
import path from 'node:path';
import { describe, expect, test } from 'vitest';
import { stringify } from 'yaml';
import { toolPath } from '../../scripts/tools.mjs';
import {
  chartFile,
  configMap,
  crdFile,
  deployment,
  gadget,
  newTag,
  object,
  template,
  web,
} from '../support/charts.mjs';
import { tokens } from '../support/cluster.mjs';
import { cli, cluster, DEPLOYMENT, helms, newPlace, pathWith, scenario } from '../support/lab.mjs';
import { LOGIN, publishCharts } from '../support/published.mjs';
import { exec, writeTree } from '../support/system.mjs';

const { startRepository } = await publishCharts();
const SECRET = 'Zq81xkTr55w';
const generated = {
  [template('token')]: object('v1', 'Secret', 'token', { stringData: { token: 'a{{ randAlphaNum 20 }}' } }),
};

describe.concurrent.each(helms)('Helm %i', (helm) => {
  /** A scenario, and a home in which the plugin is installed. */
  async function open(settings) {
    const pr = await scenario({ helm, config: null, ...settings });
    const home = path.join(pr.folder, 'home');
    writeTree(home, { '.kube/config': cluster.kubeconfig('admin') });
    const env = { HOME: home, PATH: pathWith(`helm${helm}`, 'helmfile'), HELMFILE_UPGRADE_NOTICE_DISABLED: '1' };
    const install = (...args) => cli(['plugin', 'install', ...args], { helm, env: { HOME: home } });
    expect(await install()).toMatchObject({ code: 0 });
    const run = (tool, args, more) => exec(toolPath(tool), args, { cwd: pr.origin, env: { ...env, ...more } });
    const diff = (line, more) => run(`helm${helm}`, ['diff', ...line.split(' '), '-n', pr.ns], more);
    return { ...pr, home, install, run, diff };
  }

  test('is installed for the helm that HELM_BIN names', async () => {
    const { folder } = await newPlace();
    const env = { PATH: pathWith(), HELM_BIN: toolPath(`helm${helm}`), HELM_PLUGINS: path.join(folder, 'plugins') };
    expect(await cli(['plugin', 'install'], { env })).toMatchObject({ code: 0 });
    expect((await exec(env.HELM_BIN, ['diff', 'version'], { env })).out).toMatch(/^3\.\d+\.\d+\n$/);
  });

  test("prints helm-diff's formats, with its exit codes", async () => {
    const pr = await open({ head: { ...newTag, [template('more')]: configMap('more', { a: 'b' }) } });
    const upgrade = (flags, more) => pr.diff(`upgrade web charts/web ${flags}`.trim(), more);
    expect(await upgrade('')).toMatchObject({
      code: 0,
      out: expect.stringContaining(`${pr.ns}, web, Deployment (apps) has changed:`),
    });
    expect((await upgrade('--detailed-exitcode')).code).toBe(2);
    expect((await upgrade('', { HELM_DIFF_OUTPUT: 'simple' })).out).toMatch(
      /more, ConfigMap \(v1\) to be added\.\n.*Plan: 1 to add, 1 to change, 0 to destroy, 0 to change ownership\.\n$/s,
    );
    expect(JSON.parse((await upgrade('--output json')).out)).toContainEqual({
      api: 'apps',
      kind: 'Deployment',
      namespace: pr.ns,
      name: 'web',
      change: 'MODIFY',
    });
    expect(JSON.parse((await upgrade('--output structured')).out)[1].changes).toEqual([
      {
        path: 'spec.template.spec.containers[name=web]',
        field: 'image',
        change: 'replace',
        oldValue: 'shop/web:1.0.0',
        newValue: 'shop/web:1.1.0',
      },
    ]);
    expect((await upgrade('--suppress ConfigMap --suppress-output-line-regex (?i)IMAGE')).out).toMatch(
      /Changes suppressed.*diff is empty after suppression/s,
    );
    expect((await upgrade('--dry-run')).out).toContain('Service (v1) has been added:');
    expect((await pr.diff(`local ${pr.running}/charts/web charts/web`)).out).toContain('shop/web:1.1.0');
    await pr.upgrade();
    expect(await upgrade('--detailed-exitcode')).toMatchObject({ code: 0, out: '' });
    for (const command of ['revision web 1', 'rollback web 1'])
      expect((await pr.diff(`${command} --detailed-exitcode`)).code).toBe(2);
  });

  test('refuses by name, and is never silent without a plan', async () => {
    const pr = await open({ head: { [template('broken')]: '{{ fail "no" }}' } });
    const failures = [
      ['upgrade web charts/web --show-secrets', '--show-secrets'],
      ['upgrade web charts/web --output dyff', 'dyff'],
      ['upgrade web charts/web --frobnicate 3', '--frobnicate'],
      [`upgrade absent ${pr.running}/charts/web`, '--allow-unreleased'],
      ['upgrade web charts/web', 'broken.yaml'],
    ];
    for (const [line, word] of failures)
      expect(await pr.diff(line)).toMatchObject({
        code: 1,
        out: 'No plan could be made.\n',
        err: expect.stringContaining(word),
      });
    const lenient = await pr.diff(`upgrade web ${pr.running}/charts/web --frobnicate 3`, {
      HELM_DIFF_IGNORE_UNKNOWN_FLAGS: 'true',
    });
    expect(lenient).toMatchObject({ code: 0, out: '' });
  });

  test("replaces another plugin only when told to, and follows helm's own connection flags", async () => {
    const pr = await open({ head: newTag });
    const other = path.join(pr.home, '.local/share/helm/plugins/helm-diff');
    writeTree(other, { 'plugin.yaml': 'name: diff\nversion: 3.0.0\n' });
    expect([(await pr.install()).code, fs.existsSync(other)]).toEqual([1, true]);
    expect([(await pr.install('--replace')).code, fs.existsSync(other)]).toEqual([0, false]);
    fs.rmSync(path.join(pr.home, '.kube'), { recursive: true });
    const direct = {
      HELM_KUBEAPISERVER: cluster.url,
      HELM_KUBETOKEN: tokens.reader,
      HELM_KUBECAFILE: `${cluster.folder}/certs/apiserver.crt`,
    };
    expect((await pr.diff('upgrade web charts/web', direct)).out).toContain('shop/web:1.1.0');
  });

  test('helmfile applies a release whose CRD an earlier one installs, and then finds nothing but drift', async () => {
    const releases = [
      { name: 'crds', namespace: '$NS', chart: './charts/crds' },
      { name: 'web', namespace: '$NS', chart: './charts/web', needs: ['crds'], values: ['untracked.yaml'] },
    ];
    const base = {
      ...web,
      ...generated,
      [template('gadget')]: gadget({ licence: 'is {{ .Values.licence }}' }),
      'charts/crds/Chart.yaml': chartFile('crds'),
      'charts/crds/crds/a.yaml': crdFile(),
      'helmfile.yaml': stringify({ releases }),
    };
    const pr = await open({ base, deployed: false });
    writeTree(pr.origin, { 'untracked.yaml': `licence: ${SECRET}\n` });
    const helmfile = (...args) => pr.run('helmfile', [...args, '--detailed-exitcode']);
    const first = await helmfile('apply');
    expect([first.code, first.out.includes('missing-crd'), first.out.includes(SECRET)], first.err).toEqual([
      2,
      true,
      false,
    ]);
    expect((await helmfile('diff')).code).toBe(0);
    await pr.edit(DEPLOYMENT);
    expect((await helmfile('apply')).code).toBe(2);
    expect((await helmfile('diff')).code).toBe(0);
  });

  test('a foreseen failure is printed, and counts as a change', async () => {
    const moved = deployment(
      {},
      {
        selector: { matchLabels: { app: 'other' } },
        template: { metadata: { labels: { app: 'other' } }, spec: { containers: [{ name: 'web', image: 'a' }] } },
      },
    );
    const pr = await open({ head: { [template('deployment')]: moved } });
    expect(await pr.diff('upgrade web charts/web --detailed-exitcode')).toMatchObject({
      code: 2,
      out: expect.stringContaining('immutable-field'),
    });
  });

  test("helm-plan upgrade takes a chart's address, an added repository and a login", async () => {
    const pr = await open({ deployed: false });
    const { url } = await startRepository(LOGIN);
    const [username, password] = LOGIN.split(':');
    const login = ['--username', username, '--password', password];
    expect((await pr.run(`helm${helm}`, ['repo', 'add', 'own', url, ...login])).code).toBe(0);
    for (const chart of [
      [`${url}/db-1.1.0.tgz`, ...login],
      ['db', '--repo', url, '--version=1.1.0', ...login],
      ['own/db', '--version=1.1.0'],
    ]) {
      const args = ['upgrade', 'db', ...chart, '-n', pr.ns, '--dry-run=server'];
      expect(await cli(args, { helm, env: { HOME: pr.home } })).toMatchObject({
        code: 0,
        out: expect.stringContaining('v1.1.0'),
      });
    }
  });

  // The kubernetes.core of this Ansible refuses Helm 4.
  if (helm !== 3) return;

  test('a playbook changes nothing the second time, and repairs drift', async () => {
    const pr = await open({ base: { ...web, ...generated }, deployed: false });
    const task = {
      'kubernetes.core.helm': {
        name: 'web',
        chart_ref: `${pr.origin}/charts/web`,
        release_namespace: pr.ns,
        values: { replicas: 3 },
      },
    };
    writeTree(pr.folder, { 'play.yaml': stringify([{ hosts: 'localhost', gather_facts: false, tasks: [task] }]) });
    async function changed() {
      const { code, out, err } = await pr.run('ansible-playbook', [`${pr.folder}/play.yaml`], { LC_ALL: 'C.UTF-8' });
      expect([code, /idempotency check|helm.diff/i.test(out + err)], out + err).toEqual([0, false]);
      return out.includes('changed=1');
    }
    expect([await changed(), await changed()]).toEqual([true, false]);
    await pr.edit(DEPLOYMENT, { spec: { replicas: 0 } });
    expect(await changed()).toBe(true);
    expect((await cluster.must('GET', DEPLOYMENT.replace('/~/', `/namespaces/${pr.ns}/`))).spec.replicas).toBe(3);
  });
});
