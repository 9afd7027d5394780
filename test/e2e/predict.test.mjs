import { describe, expect, test } from 'vitest';
import {
  chartFile,
  configMap,
  crd,
  crdFile,
  deployment,
  gadget,
  newTag,
  object,
  template,
  touched,
  VALUES,
  web,
} from '../support/charts.mjs';
import { changesOf, cli, cluster, DEPLOYMENT, helms, rulesOf, scenario, writesOf } from '../support/lab.mjs';
import { startProxy } from '../support/proxy.mjs';
import { waitUntil } from '../support/system.mjs';

const EXTRA = template('extra');
const CRDS = 'charts/web/crds/gadgets.yaml';
const admin = { kubeconfig: cluster.kubeconfig('admin') };
const hook = (events, data, more) => configMap('hook', data, { annotations: { 'helm.sh/hook': events, ...more } });

describe.concurrent.each(helms)('Helm %i', (helm) => {
  const open = (settings) => scenario({ helm, ...settings });

  /** The plan names this rule, and the real upgrade fails too. */
  async function expectFailure(pr, rule, inputs) {
    const job = await pr.run(inputs);
    expect(rulesOf(job)).toContain(rule);
    expect(job.comment).toContain('will fail');
    expect((await pr.upgrade()).code).not.toBe(0);
    return job;
  }

  test('each change has its cause', async () => {
    const pr = await open({
      head: newTag,
      base: { ...web, [EXTRA]: configMap('extra', { a: 'merged' }) },
      deployed: { [EXTRA]: configMap('extra', { a: 'old' }) },
    });
    await pr.edit(DEPLOYMENT, { spec: { replicas: 0 } });
    await pr.edit('/api/v1/~/services/web');
    const job = await pr.run({ 'fail-on': 'drift' });
    expect(
      changesOf(job.release)
        .map(({ path, cause }) => `${cause} ${path}`)
        .sort(),
    ).toEqual([
      ...['drift ', 'drift spec.replicas', 'pr spec.template.spec.containers[name=web].image', 'undeployed data.a'],
    ]);
    expect(job.comment).toMatch(/replicas: 0 +# drift: set by by-hand/);
    expect(job.report.blockers.filter(({ rule }) => rule === 'drift')).toHaveLength(2);
  });

  test('a change that the cluster already has is no change', async () => {
    const pr = await open({ head: { [VALUES]: web[VALUES].replace('2', '5') } });
    await pr.edit(DEPLOYMENT, { spec: { replicas: 5 } });
    expect(await pr.run()).toMatchObject({ code: 0, outputs: { changed: 'false' } });
  });

  test('generated values are hidden and no change, and a real edit beside one shows', async () => {
    const text = (host) =>
      `id = {{ uuidv4 }}\nurl = https://${host}/?k={{ randAlphaNum 20 }}\nat = {{ now | unixEpoch }}\n{{ (genCA "ca" 1).Cert | nindent 4 }}`;
    const files = (host) => ({
      [EXTRA]: configMap('extra', { conf: text(host) }),
      [template('secret')]: object('v1', 'Secret', 'key', {
        stringData: { conf: `host=${host}\nkey={{ randAlphaNum 20 }}` },
      }),
      [template('job')]: configMap('run-{{ randAlpha 8 | lower }}', { a: 'b' }),
    });
    const pr = await open({ base: { ...web, ...files('one.test') }, head: touched });
    const { conf } = (await cluster.must('GET', `/api/v1/namespaces/${pr.ns}/configmaps/extra`)).data;
    const quiet = await pr.run({ 'fail-on': 'change, delete' });
    expect(quiet).toMatchObject({ code: 0, outputs: { changed: 'false' }, release: { status: 'unchanged' } });
    expect(new Set(changesOf(quiet.release).map(({ cause }) => cause))).toEqual(new Set(['generated']));

    await pr.push(files('two.test'));
    const job = await pr.run();
    expect(job.comment).toMatch(/- +url = https:\/\/one.test\/\?k=\(generated\)\n\+ +url = https:\/\/two.test/);
    expect(job.release.resources.find(({ kind }) => kind === 'Secret').changes).toMatchObject([{ cause: 'pr' }]);
    for (const part of conf.match(/[\w+/-]{20,}/g)) expect(job.published + quiet.published).not.toContain(part);
  });

  test('the checksum of a password that the install generated, and that is kept since, is generated', async () => {
    const kept = '{{ dig "data" "a" (randAlphaNum 16 | b64enc) (lookup "v1" "Secret" .Release.Namespace "kept") }}';
    const checksum = '{{ include (print $.Template.BasePath "/secret.yaml") . | sha256sum }}';
    const base = {
      ...web,
      [template('secret')]: object('v1', 'Secret', 'kept', { data: { a: 'KEPT' } }).replace('KEPT', kept),
      [EXTRA]: configMap('user', {}, { annotations: { 'checksum/secret': 'SUM' } }).replace('SUM', checksum),
    };
    const job = await (await open({ base, head: touched })).run();
    expect([job.outputs.changed, changesOf(job.release).map(({ cause }) => cause)]).toEqual(['false', ['generated']]);
  });

  test('a date that a values file passes to tpl is generated', async () => {
    const base = {
      ...web,
      [EXTRA]: configMap('extra', { a: 'x{{ tpl .Values.at . }}' }),
      'prod.yaml': 'at: \'{{ now | date "2006" }}\'\n',
    };
    const pr = await open({
      base,
      deployed: { 'prod.yaml': 'at: "1999"\n' },
      release: { values: ['prod.yaml'] },
      head: touched,
    });
    expect(changesOf((await pr.run()).release)).toMatchObject([{ cause: 'generated' }]);
  });

  test('generated values are told without a base side too', async () => {
    const pr = await open({ base: { ...web, [EXTRA]: configMap('extra', { a: 'x{{ randAlphaNum 20 }}' }) } });
    expect(
      (await cli(['upgrade', 'web', 'charts/web', '-n', pr.ns, '--detailed-exitcode'], { helm, cwd: pr.running })).code,
    ).toBe(0);
  });

  test('the template fast path and the dry run agree', async () => {
    const probes = {
      release:
        '{{ .Release.Name }} {{ .Release.Namespace }} {{ .Release.IsUpgrade }} {{ .Release.IsInstall }} {{ .Release.Service }}',
      kube: '{{ .Capabilities.KubeVersion.Version }} {{ .Capabilities.KubeVersion.Minor }}',
      apis: '{{ .Capabilities.APIVersions.Has "policy/v1/PodDisruptionBudget" }} {{ .Capabilities.APIVersions.Has "no.test/v1" }}',
      values: '{{ .Values.big }} {{ .Values.replicas }}',
    };
    const tail = 'apiVersion: v1\nkind: ConfigMap\nmetadata: {name: tail}\ndata:\n  text: |\n    end\n\n';
    const pr = await open({
      install: ['--set', 'replicas=4,big=20000000'],
      release: { 'public-values': ['big'] },
      head: { [EXTRA]: configMap('extra', probes), [template('z')]: tail },
    });
    const plan = async () => (await pr.run()).release.resources;
    const fast = await plan();
    await pr.push({ 'charts/web/templates/NOTES.txt': '{{ .Release.Revision }}' });
    expect(await plan()).toEqual(fast);
    await pr.upgrade();
    const real = await cluster.must('GET', `/api/v1/namespaces/${pr.ns}/configmaps/extra`);
    expect(fast.find(({ name }) => name === 'extra').changes[0].after.data).toEqual(real.data);
  });

  test('an API version that only `helm template` believes in is not there', async () => {
    const job = await (
      await open({
        head: { [EXTRA]: configMap('extra', { old: 'is {{ .Capabilities.APIVersions.Has "policy/v1beta1" }}' }) },
      })
    ).run();
    expect(job.comment).toContain('old: is false');
  });

  test('a chart that needs the dry run still shows a conflict, an unknown kind and a lookup', async () => {
    const looked = configMap('looked', {
      a: 'got {{ (lookup "v1" "ConfigMap" .Release.Namespace "theirs").data.a }} {{ .Release.Revision }}',
    });
    const pr = await open({
      head: { [EXTRA]: `${looked}---\n${configMap('theirs', { a: 'mine' })}---\n${gadget({})}` },
    });
    await cluster.must('POST', `/api/v1/namespaces/${pr.ns}/configmaps`, {
      metadata: { name: 'theirs' },
      data: { a: 'it' },
    });
    const job = await expectFailure(pr, 'ownership-conflict');
    expect(rulesOf(job)).toContain('missing-crd');
    expect(job.comment).toContain('got (hidden) 2');
  });

  test('keep-values carries over what the deploy job sets, and the rest is named as dropped', async () => {
    const base = { ...web, 'prod.yaml': 'replicas: 3\n' };
    const pr = await open({
      base,
      head: touched,
      release: { values: ['prod.yaml'], 'keep-values': ['image.tag'], set: { 'image.tag': 'first' } },
      install: ['--set', 'image.tag=abc,extra=1'],
    });
    const job = await pr.run();
    expect(job.outputs.changed).toBe('false');
    expect(job.findings).toMatchObject([{ rule: 'dropped-value', message: expect.stringContaining('`extra`') }]);
  });

  test('a kind that may not be read falls back to the stored object, and says so', async () => {
    const pr = await open({ head: newTag });
    await cluster.grant(
      'read',
      [{ apiGroups: [''], resources: ['secrets', 'services'], verbs: ['get', 'list'] }],
      { kind: 'User', name: 'limited' },
      pr.ns,
    );
    const job = await pr.run({ kubeconfig: cluster.kubeconfig('limited') });
    expect(writesOf(job.release)).toEqual(['update Deployment/web']);
    expect(job.comment).toContain('may not read `Deployment`');
  });

  test('the dry run finds what only admission knows, and sends nothing but dry runs', async () => {
    const pr = await open({
      head: {
        ...newTag,
        [EXTRA]: object('v1', 'Pod', 'root', { spec: { hostPID: true, containers: [{ name: 'a', image: 'a' }] } }),
      },
    });
    await cluster.must('PATCH', `/api/v1/namespaces/${pr.ns}`, {
      metadata: { labels: { 'pod-security.kubernetes.io/enforce': 'baseline' } },
    });
    expect((await pr.run()).comment).toContain('may not make server dry runs');
    const proxy = await startProxy(cluster);
    const job = await expectFailure(pr, 'server-rejected', { kubeconfig: proxy.kubeconfig('admin') });
    expect(job.comment).toContain('PodSecurity');
    expect(proxy.requests.filter((line) => !/^GET |dryRun=All|selfsubjectaccessreviews$/.test(line))).toEqual([]);
  });

  test('a namespace, a CRD and a class that the plan creates raise no alarm', async () => {
    const pod = object('v1', 'Pod', 'a', {
      spec: { priorityClassName: '$NS', containers: [{ name: 'a', image: 'a' }] },
    });
    const objects = [
      object('v1', 'Namespace', '$NS-2'),
      configMap('far', {}, { namespace: '$NS-2' }),
      gadget({ a: 1 }),
      object('scheduling.k8s.io/v1', 'PriorityClass', '$NS', { value: 1 }),
      pod,
    ];
    const pr = await open({ deployed: false, head: { [CRDS]: crdFile(), [EXTRA]: objects.join('---\n') } });
    const job = await pr.run(admin);
    expect([rulesOf(job), job.outputs.creates]).toEqual([['release-missing'], '8']);
  });

  test('a missing namespace fails, unless the deploy job creates it', async () => {
    const pr = await open({ deployed: false, head: touched, release: { namespace: '$NS-new' } });
    expect((await pr.run()).findings[0]).toMatchObject({
      rule: 'server-rejected',
      message: expect.stringContaining('--create-namespace'),
    });
    await pr.push(pr.configFile({ releases: [{ ...pr.entry, 'helm-args': ['--create-namespace'] }] }));
    expect(rulesOf(await pr.run(admin))).toEqual(['release-missing']);
  });

  test('a CRD in templates/ or a new one in crds/ comes too late for the same upgrade', async () => {
    for (const file of [template('crd'), CRDS])
      await expectFailure(await open({ head: { [file]: crdFile(), [EXTRA]: gadget({}) } }), 'missing-crd');
  });

  test('a CRD from another release of the pull request is enough', async () => {
    const pr = await open({
      head: {
        [EXTRA]: gadget({}),
        'charts/operator/Chart.yaml': chartFile('operator'),
        'charts/operator/crds/a.yaml': crdFile(),
      },
    });
    await pr.push(pr.configFile({ releases: [pr.entry, { ...pr.entry, name: 'operator', chart: 'charts/operator' }] }));
    expect(rulesOf(await pr.run())).toEqual([]);
  });

  test('a stored kind that is no longer served fails the upgrade', async () => {
    const pr = await open({
      base: { ...web, [CRDS]: crdFile(), [EXTRA]: gadget({}) },
      head: { [CRDS]: null, [EXTRA]: null },
    });
    const route = `/apis/apiextensions.k8s.io/v1/customresourcedefinitions/${crd(`${pr.ns}.example.test`).metadata.name}`;
    await cluster.must('DELETE', route);
    await waitUntil(
      'the CRD to go',
      async () => (await cluster.request('GET', `/apis/${pr.ns}.example.test/v1`)).status === 404,
    );
    expect((await expectFailure(pr, 'missing-crd')).comment).toContain('no longer serves');
  });

  test('a claim grows only if its class allows it', async () => {
    const claim = (storage) =>
      object('v1', 'PersistentVolumeClaim', 'data', {
        spec: {
          accessModes: ['ReadWriteOnce'],
          storageClassName: '$NS',
          volumeName: 'v',
          resources: { requests: { storage } },
        },
      });
    const pr = await open({ base: { ...web, [EXTRA]: claim('1Gi') }, head: { [EXTRA]: claim('2Gi') } });
    await pr.edit('/api/v1/~/persistentvolumeclaims/data/status', { status: { phase: 'Bound' } });
    await expectFailure(pr, 'immutable-field');
    await cluster.must('POST', '/apis/storage.k8s.io/v1/storageclasses', {
      metadata: { name: pr.ns },
      provisioner: 'a.test/b',
      allowVolumeExpansion: true,
    });
    expect(rulesOf(await pr.run())).not.toContain('immutable-field');
    expect((await pr.upgrade()).code).toBe(0);
  });

  test('only a changed hook that this upgrade runs is a change', async () => {
    const pr = await open({
      base: { ...web, [EXTRA]: hook('pre-delete', { a: '1' }) },
      head: { [EXTRA]: hook('pre-delete', { a: '2' }) },
    });
    expect(await pr.run()).toMatchObject({
      outputs: { changed: 'false' },
      comment: expect.stringContaining('pre-delete hook; does not run'),
    });
    await pr.push({ [EXTRA]: hook('post-upgrade', { a: '2' }) });
    expect((await pr.run()).outputs).toMatchObject({ changed: 'true', updates: '0' });
  });

  test('a leftover hook fails a client-side upgrade', async () => {
    const base = {
      ...web,
      [EXTRA]: hook('pre-install,pre-upgrade', {}, { 'helm.sh/hook-delete-policy': 'hook-failed' }),
    };
    await expectFailure(
      await open({ base, head: newTag, install: helm === 4 ? ['--server-side=false'] : [] }),
      'server-rejected',
    );
  });

  test('after a failed first install, the failed revision is the baseline', async () => {
    const pr = await open({ deployed: false, head: newTag });
    expect((await pr.helm('install', 'web', 'charts/web', '--set', 'replicas=-1')).code).not.toBe(0);
    await pr.push(pr.configFile({ releases: [{ ...pr.entry, set: { replicas: 1 } }] }));
    const job = await pr.run();
    expect([rulesOf(job), writesOf(job.release)]).toEqual([['release-failed'], ['create Deployment/web']]);
  });

  test('a restyled chart is unchanged, also without a cluster', async () => {
    const list =
      '{"apiVersion": "v1", "kind": "List", "items": [{"kind": "Service", "apiVersion": "v1", "metadata": {"name": "web", "labels": {}}, "spec": {"ports": [{"port": 0x50}], "selector": {"app": "web"}}}]}';
    const head = {
      [template('service')]: null,
      [template('all')]: `# moved\r\n${list}\r\n`,
      [template('deployment')]: deployment({ args: [], resources: {} }),
    };
    const pr = await open({ head });
    for (const kubeconfig of [cluster.kubeconfig(), 'none'])
      expect((await pr.run({ kubeconfig })).release).toMatchObject({ status: 'unchanged', resources: [] });
  });
});
