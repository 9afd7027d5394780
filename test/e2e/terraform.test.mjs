import fs from 'node:fs';
import path from 'node:path';
import { describe, expect, test } from 'vitest';
import { toolPath } from '../../scripts/tools.mjs';
import { configMap, newTag, template, web } from '../support/charts.mjs';
import { allWritesOf, changesOf, cluster, DEPLOYMENT, helms, rulesOf, scenario, writesBy } from '../support/lab.mjs';
import { LOGIN, publishCharts } from '../support/published.mjs';
import { succeed, writeTree } from '../support/system.mjs';

const { startRepository } = await publishCharts();
const SECRET = 'Zq81xkTr55w';
const plugins = toolPath('terraform-provider-helm').replace(/\/registry\.terraform\.io.*/, '');
const REQUIRED =
  'terraform {\n  required_providers {\n    helm = { source = "registry.terraform.io/hashicorp/helm" }\n  }\n}\n';

const module = (body, { name = 'web', chart = '"../charts/web"', more = '' } = {}) => ({
  'infra/app/main.tf': `${REQUIRED}${more}
resource "helm_release" "web" {
  name      = "${name}"
  namespace = "$NS"
  chart     = ${chart}
  wait      = false
  ${body}
}
`,
});
const root = { 'infra/main.tf': `${REQUIRED}module "app" {\n  source = "./app"\n}\n` };
const settings = { [template('settings')]: configMap('settings', { licence: '{{ upper .Values.licence }}' }) };

describe.concurrent.each(helms)('Helm %i', (helm) => {
  /** Applies `base` with the real OpenTofu and provider, and plans `head` with them. */
  async function open(base, head, between) {
    const config = { releases: [], terraform: [{ plan: 'infra/plan.json' }] };
    const pr = await scenario({ helm, base: { ...web, ...root, ...base }, head, config, deployed: false });
    writeTree(pr.folder, { kubeconfig: cluster.kubeconfig('admin') });
    const env = { PATH: process.env.PATH, HOME: pr.folder, KUBE_CONFIG_PATH: path.join(pr.folder, 'kubeconfig') };
    const tofu = (...args) => succeed(toolPath('tofu'), args, { cwd: path.join(pr.running, 'infra'), env });
    await tofu('init', `-plugin-dir=${plugins}`);
    await tofu('apply', '-auto-approve');
    await between?.(pr);
    fs.cpSync(pr.origin, pr.running, { recursive: true });
    await tofu('plan', '-out=plan');
    const plan = await tofu('show', '-json', 'plan');
    const job = await pr.run({}, { prepare: (folder) => writeTree(folder, { 'workspace/infra/plan.json': plan }) });
    expect(job.published.toUpperCase()).not.toContain(SECRET.toUpperCase());
    return { job, written: await writesBy(pr.ns, () => tofu('apply', 'plan')) };
  }

  test('values, sets and drift are as in a real apply, and sensitive values stay hidden', async () => {
    const body = (replicas, licence) => `values = [yamlencode({ replicas = ${replicas}, image = { tag = "1.0.0" } })]
  set = [{ name = "image.tag", value = "1.${replicas}.0", type = "string" }]
  set_sensitive = [{ name = "licence", value = "${licence}" }]`;
    const drift = (pr) => pr.edit('/api/v1/~/services/web', { spec: { selector: { app: 'other' } } });
    const { job, written } = await open(
      { ...settings, ...module(body(2, 'Old3licence')) },
      module(body(7, SECRET)),
      drift,
    );
    expect(written).toEqual(['update ConfigMap/settings', 'update Deployment/web', 'update Service/web']);
    expect([allWritesOf(job), rulesOf(job)]).toEqual([written, []]);
    expect(changesOf(job.release).map(({ cause, after }) => `${cause} ${after}`)).toEqual(
      expect.arrayContaining(['pr 7', 'pr shop/web:1.7.0', 'drift web']),
    );
    expect(job.published).not.toMatch(/Old3licence/i);
  });

  // The rest does not depend on Helm's version.
  if (helm !== 4) return;

  test('a value that is known only after the apply is not verified, and invents nothing', async () => {
    const later = (input) =>
      module('set = [{ name = "licence", value = terraform_data.id.output }]', {
        more: `resource "terraform_data" "id" {\n  input = "${input}"\n}\n`,
      });
    const { job } = await open({ ...settings, ...later('one') }, later('two'));
    expect([allWritesOf(job), job.outputs.changed]).toEqual([[], 'true']);
    expect(job.comment).toMatch(/⚠️ Helm Plan.*unknown value of/s);
  });

  test('an edit of a local chart without a new version is not deployed, and neither is drift reverted', async () => {
    const { job, written } = await open(module(''), newTag, (pr) => pr.edit(DEPLOYMENT, { spec: { replicas: 5 } }));
    expect([written, allWritesOf(job), rulesOf(job).sort()]).toEqual([[], [], ['drift-kept', 'not-deployed']]);
  });

  test('a remote chart with a login', async () => {
    const { url } = await startRepository(LOGIN);
    const [username, password] = LOGIN.split(':');
    const body = (version) =>
      `repository = "${url}"\n  version = "${version}"\n  repository_username = "${username}"\n  repository_password = "${password}"`;
    const { job, written } = await open(
      module(body('1.0.0'), { chart: '"db"' }),
      module(body('2.0.0'), { chart: '"db"' }),
    );
    expect([written, allWritesOf(job), rulesOf(job)]).toEqual([['update ConfigMap/xdb'], written, []]);
    expect(job.published).not.toContain(password);
  });

  test('a resource that is removed is an uninstall', async () => {
    const { job, written } = await open(module(''), { 'infra/app/main.tf': REQUIRED });
    expect([written, allWritesOf(job), rulesOf(job)]).toEqual([
      ['delete Deployment/web', 'delete Service/web'],
      written,
      [],
    ]);
  });

  test.for([undefined, 'Terraform will perform', '{"format_version":"1.0","values":{}}'])(
    '%s is no plan',
    async (text) => {
      const config = { releases: [], terraform: [{ plan: 'plan.json' }] };
      const pr = await scenario({ config, deployed: false, head: text ? { 'plan.json': text } : {} });
      expect(await pr.run()).toMatchObject({ code: 1, comment: expect.stringContaining('terraform show -json') });
    },
  );
});
