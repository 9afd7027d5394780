import { describe, expect, test } from 'vitest';
import { parse } from 'yaml';
import { configMap, newTag, template, web } from '../support/charts.mjs';
import { kustomization, ROOT, repository } from '../support/flux-cases.mjs';
import { cli, helms, rulesOf, scenario, writesOf } from '../support/lab.mjs';
import { publishCharts } from '../support/published.mjs';

const { startRepository } = await publishCharts();

async function init(pr, ...args) {
  const { code, out, err } = await cli(['init', '--config', '-', ...args], { cwd: pr.origin });
  expect(code, err).toBe(0);
  return parse(out);
}

describe.concurrent('init', () => {
  test.for(helms)('finds a deploy job that stamps versions, and keep-versions takes them: Helm %i', async (helm) => {
    const base = {
      ...web,
      [template('about')]: configMap('about', { is: 'v{{ .Chart.Version }} {{ .Chart.AppVersion }}' }),
    };
    const pr = await scenario({ helm, base, head: newTag, deployed: false, release: { 'keep-versions': true } });
    await pr.helm('package', 'charts/web', '--version=7.1.0', '--app-version=abc123');
    await pr.helm('install', 'web', `${pr.ns}-7.1.0.tgz`);
    expect((await init(pr, '-n', pr.ns)).releases).toEqual([pr.entry]);
    const job = await pr.run();
    expect([writesOf(job.release), rulesOf(job)]).toEqual([['update Deployment/web'], []]);
    expect(job.release.chartVersion).toEqual({ before: '7.1.0', after: '7.1.0' });
  });

  test('finds values for a remote chart', async () => {
    const { url } = await startRepository();
    const pr = await scenario({ base: { 'env/db.yaml': 'size: 3\n' }, config: null, deployed: false });
    await pr.helm('install', 'db', `${url}/db-1.1.0.tgz`, '-f', 'env/db.yaml');
    expect((await init(pr, '-n', pr.ns)).releases).toMatchObject([
      { chart: 'db', version: '1.1.0', values: ['env/db.yaml'] },
    ]);
  });

  test('finds helmfiles anywhere, and Flux clusters, without a cluster', async () => {
    const base = {
      ...repository,
      'clusters/dev/apps.yaml': kustomization()[`${ROOT}/apps.yaml`],
      'platform/helmfile.yaml':
        'environments:\n  default:\n  prod:\n    values: []\n---\nhelmfiles: [a/helmfile.yaml]\n',
      'platform/a/helmfile.yaml': 'releases: []\n',
      'tools/helmfile.d/a.yaml': 'releases: []\n',
    };
    expect(await init(await scenario({ base, config: null, deployed: false }), '--kubeconfig=none')).toEqual({
      environments: { dev: { 'kube-context': 'dev' }, prod: { 'kube-context': 'prod' } },
      helmfiles: [{ path: 'platform/helmfile.yaml', environment: ['prod'] }, { path: 'tools/helmfile.d' }],
      flux: [
        { path: 'clusters/dev', environment: 'dev' },
        { path: 'clusters/prod', environment: 'prod' },
      ],
    });
  });
});

test('kube-version and api-versions are the capabilities without a cluster', async () => {
  const seen = configMap('seen', {
    is: '{{ .Capabilities.KubeVersion.Minor }}-{{ .Capabilities.APIVersions.Has "a.test/v1" }}',
  });
  const release = { 'kube-version': '1.29.0', 'api-versions': ['a.test/v1'] };
  const pr = await scenario({ head: { [template('seen')]: seen }, release, deployed: false });
  expect((await pr.run({ kubeconfig: 'none' })).comment).toContain('29-true');
});
