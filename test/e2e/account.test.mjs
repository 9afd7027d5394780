import fs from 'node:fs';
import path from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { parse, parseAllDocuments } from 'yaml';
import { crd, newTag } from '../support/charts.mjs';
import { connect, startCluster } from '../support/cluster.mjs';
import { cli, newPlace, scenario } from '../support/lab.mjs';
import { startProxy } from '../support/proxy.mjs';
import { samples } from '../support/samples.mjs';
import { succeed, waitUntil, writeTree } from '../support/system.mjs';

// The guard and the account have fixed names, so these tests take turns on a cluster of their own.
const USER = 'system:serviceaccount:helm-plan:helm-plan';
const DENIED = 'This account may only make dry runs.';
const ADMISSION = '/apis/admissionregistration.k8s.io/v1';
const POLICY = `${ADMISSION}/validatingadmissionpolicies/helm-plan-dry-runs-only`;
const BINDING = `${ADMISSION}/validatingadmissionpolicybindings/helm-plan-dry-runs-only`;
const GROUP = 'lab.example.test';
let admin;
let account;
let token;
let folder;
let served;

const routeOf = (apiVersion) => `${apiVersion.includes('/') ? '/apis' : '/api'}/${apiVersion}`;
const collectionOf = ({ apiVersion, name, namespaced }, namespace) =>
  `${routeOf(apiVersion)}${namespaced ? `/namespaces/${namespace}` : ''}/${name}`;

async function discover() {
  const { groups } = await admin.must('GET', '/apis');
  const versions = groups.map(({ name, preferredVersion }) => [name, preferredVersion.groupVersion]);
  const lists = [['', 'v1'], ...versions].map(async ([group, apiVersion]) => {
    const { resources } = await admin.must('GET', routeOf(apiVersion));
    return resources.map((resource) => ({ ...resource, group, apiVersion }));
  });
  return (await Promise.all(lists)).flat();
}

const access = (args, kubeconfig = admin.kubeconfig('admin')) =>
  cli(['access', `--kubeconfig=${kubeconfig}`, ...args], {});
const objectsOf = ({ out }) => parseAllDocuments(out, { version: '1.1' }).map((document) => document.toJS());
const rulesOf = (output) => objectsOf(output).flatMap(({ rules = [] }) => rules);
const verbsOf = (rules) => [...new Set(rules.flatMap(({ verbs }) => verbs))].sort();

async function apply(...args) {
  for (const object of objectsOf(await access(args))) {
    const { name, namespace } = object.metadata;
    const resource = served.find(({ kind, apiVersion }) => kind === object.kind && apiVersion === object.apiVersion);
    const route = `${collectionOf(resource, namespace)}/${name}?fieldManager=admin&force=true`;
    await admin.must('PATCH', route, object, 'application/apply-patch+yaml');
  }
}

async function may(resourceAttributes) {
  const spec = { user: USER, groups: ['system:authenticated', 'system:serviceaccounts'], resourceAttributes };
  return (await admin.must('POST', '/apis/authorization.k8s.io/v1/subjectaccessreviews', { spec })).status.allowed;
}

const untilItMay = (attributes, wanted) => waitUntil('the rights', async () => (await may(attributes)) === wanted);

/** A policy takes about a second to come into force. */
const untilRefused = (send, message) =>
  waitUntil('the policy', async () => (await send()).body.message?.includes(message));

beforeAll(async () => {
  ({ folder } = await newPlace());
  admin = await startCluster(path.join(folder, 'cluster'));
  for (const name of ['shop', 'other']) await admin.must('POST', '/api/v1/namespaces', { metadata: { name } });
  const tokens = {
    ...crd(GROUP, undefined, { kind: 'Token', plural: 'tokens' }),
    metadata: { name: `tokens.${GROUP}` },
  };
  tokens.spec.scope = 'Cluster';
  for (const body of [crd(GROUP), tokens]) {
    await admin.must('POST', '/apis/apiextensions.k8s.io/v1/customresourcedefinitions', body);
  }
  await waitUntil(
    'the CRDs',
    async () => rulesOf(await access([])).filter(({ apiGroups }) => apiGroups[0] === GROUP)[0]?.resources.length === 2,
  );
  served = await discover();
  await apply('--guard');
  await apply('--rights', '-n', 'shop');
  const request = '/api/v1/namespaces/helm-plan/serviceaccounts/helm-plan/token';
  ({ token } = (await admin.must('POST', request, { spec: {} })).status);
  account = connect(admin, token);
  const probe = () =>
    account.request('POST', '/api/v1/namespaces/shop/configmaps', { metadata: { generateName: 'a' } });
  await untilRefused(probe, DENIED);
});

afterAll(() => admin?.stop());

describe('the rights', () => {
  test('with every granted verb on every kind, a dry run passes and a real write is denied', async () => {
    const key = path.join(admin.folder, 'client.key');
    await succeed('openssl', ['req', '-new', '-key', key, '-subj', '/CN=a', '-out', 'a.csr'], { cwd: folder });
    const certificateRequest = fs.readFileSync(path.join(folder, 'a.csr'), 'utf8');
    const valid = samples({ namespace: 'shop', certificateRequest });
    const rules = rulesOf(await access(['-n', 'shop']));
    expect(verbsOf(rules)).toEqual(['bind', 'create', 'escalate', 'get', 'list', 'patch']);
    const writable = rules
      .filter(({ verbs }) => verbs.includes('create') || verbs.includes('patch'))
      .flatMap(({ apiGroups: [group], resources }) =>
        resources.map((name) => served.find((resource) => resource.group === group && resource.name === name)),
      );
    expect(writable).toHaveLength(Object.keys(valid).length);

    for (const resource of writable) {
      const { apiVersion, kind, name, group } = resource;
      const object = { apiVersion, kind, metadata: { name: 'sample' }, ...(valid[`${name}.${group}`] ?? valid[name]) };
      const collection = collectionOf(resource, 'shop');
      const route = `${collection}/${object.metadata.name}`;
      const tryBoth = async (method, address, ...body) => {
        const query = '?fieldManager=a';
        const dry = await account.request(method, `${address}${query}&dryRun=All`, ...body);
        const real = await account.request(method, `${address}${query}`, ...body);
        expect.soft(dry.status, `${method} ${name}: ${dry.body.message}`).toBeLessThan(300);
        expect.soft(real.body.message, `${method} ${name}`).toContain(DENIED);
      };
      await tryBoth('POST', collection, object);
      await tryBoth('PATCH', route, object, 'application/apply-patch+yaml');
      await admin.must('POST', collection, object);
      await tryBoth('PATCH', route, { metadata: { labels: { edited: 'yes' } } });
      expect((await admin.must('GET', route)).metadata.labels?.edited).toBeUndefined();
    }
  });

  test('reach no subresource, no admission setting, and nothing in another namespace', async () => {
    const parts = served.filter(({ name }) => name.includes('/'));
    expect(parts.map(({ name }) => name)).toEqual(expect.arrayContaining(['pods/exec', 'serviceaccounts/token']));
    const forbidden = [
      ...parts.flatMap(({ group, name }) => {
        const [resource, subresource] = name.split('/');
        return ['get', 'create', 'patch'].map((verb) => ({ verb, group, resource, subresource, namespace: 'shop' }));
      }),
      ...served
        .filter(({ apiVersion }) => routeOf(apiVersion) === ADMISSION)
        .flatMap(({ group, name }) => ['create', 'patch'].map((verb) => ({ verb, group, resource: name }))),
      { verb: 'get', resource: 'secrets', namespace: 'other' },
      { verb: 'get', resource: 'secrets', namespace: 'helm-plan' },
      { verb: 'list', group: GROUP, resource: 'tokens' },
      { verb: 'create', group: 'authentication.k8s.io', resource: 'tokenreviews' },
    ];
    for (const attributes of forbidden) expect(await may(attributes), JSON.stringify(attributes)).toBe(false);
  });

  test('cover the cluster without -n, and shrink again with it', async () => {
    const elsewhere = { verb: 'list', resource: 'secrets', namespace: 'other' };
    await apply();
    await untilItMay(elsewhere, true);
    await apply('-n', 'shop');
    await untilItMay(elsewhere, false);
  });

  test('have no write verb on an aggregated API', async () => {
    const aggregate = (list) => {
      list.items.find(({ spec }) => spec.group === GROUP).spec.service = { namespace: 'a', name: 'a' };
      return list;
    };
    const proxy = await startProxy(admin, { fault: ({ url }) => url.endsWith('/apiservices') && aggregate });
    const rules = rulesOf(await access([], proxy.kubeconfig('admin')));
    expect(verbsOf(rules.filter(({ apiGroups }) => apiGroups[0] === GROUP))).toEqual(['get', 'list']);
    expect(proxy.requests.filter((line) => !line.startsWith('GET '))).toEqual([]);

    const blind = await startProxy(admin, { fault: ({ url }) => url.endsWith('/apiservices') && 403 });
    expect(await access([], blind.kubeconfig('admin'))).toMatchObject({ code: 1, out: '' });
  });

  test('have no write verb with --read-only, or where the cluster has no admission policies', async () => {
    const older = (list) => ({
      ...list,
      items: list.items.filter(({ metadata }) => !ADMISSION.includes(metadata.name)),
    });
    const proxy = await startProxy(admin, { fault: ({ url }) => url === '/apis' && older });
    for (const [args, kubeconfig] of [[['--read-only']], [[], proxy.kubeconfig('admin')]]) {
      const output = await access(args, kubeconfig);
      expect(verbsOf(rulesOf(output))).toEqual(['get', 'list']);
      expect(output.out).not.toContain('kind: ValidatingAdmissionPolicy');
      expect(await access([...args, '--guard'], kubeconfig)).toMatchObject({ code: 1, out: '' });
    }
  });

  test('a namespace stays a name, and an empty one does not mean the cluster', async () => {
    const bindings = objectsOf(await access(['-n', 'no,089', '-n', '1e3'])).filter(
      ({ kind }) => kind === 'RoleBinding',
    );
    expect(bindings.map(({ metadata }) => metadata.namespace)).toEqual(['no', '089', '1e3']);
    for (const name of ['', ',', 'a\nkind: x']) expect(await access(['-n', name])).toMatchObject({ code: 1, out: '' });
  });
});

describe('a plan as the account', () => {
  let kubeconfig;

  const upgrade = async (data) => {
    const object = { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'a' }, data };
    writeTree(folder, {
      'chart/Chart.yaml': 'apiVersion: v2\nname: a\nversion: 1.0.0\n',
      'chart/templates/a.yaml': JSON.stringify(object),
    });
    const { out, code } = await cli(['upgrade', 'a', 'chart', '-o', 'json', `--kubeconfig=${kubeconfig}`], {
      cwd: folder,
    });
    const { findings, releases, blockers } = JSON.parse(out);
    return { code, blockers, findings: [...findings, ...releases[0].findings] };
  };

  test('the printed kubeconfig has its token, and none of the administrator', async () => {
    expect((await access(['--print-kubeconfig'])).err).toContain('not yet put a token');
    // No controller runs here to do this.
    await admin.must('PATCH', '/api/v1/namespaces/helm-plan/secrets/helm-plan', { stringData: { token } });
    const { out } = await access(['--print-kubeconfig', '-n', 'shop']);
    expect(parse(out).users.map(({ user }) => user)).toEqual([{ token }]);
    kubeconfig = btoa(out);
    expect(await upgrade({ a: 'b' })).toEqual({ code: 0, blockers: [], findings: [] });
  });

  test("is judged by the cluster's own policies", async () => {
    const resourceRules = [{ apiGroups: [''], apiVersions: ['*'], operations: ['CREATE'], resources: ['configmaps'] }];
    const validations = [{ expression: "!has(object.data) || !('debug' in object.data)", message: 'debug is off' }];
    const metadata = { name: 'house' };
    const policy = { matchConstraints: { resourceRules }, validations };
    await admin.must('POST', path.dirname(POLICY), { metadata, spec: policy });
    await admin.must('POST', path.dirname(BINDING), {
      metadata,
      spec: { policyName: 'house', validationActions: ['Deny'] },
    });
    const data = { debug: 'on' };
    await untilRefused(
      () => admin.request('POST', '/api/v1/namespaces/shop/configmaps?dryRun=All', { metadata, data }),
      'debug is off',
    );
    expect((await upgrade(data)).findings).toMatchObject([{ rule: 'server-rejected' }]);
  });

  test.for([
    ['the policy is deleted', 'is missing', 'DELETE', POLICY],
    ['the binding is deleted', 'is missing', 'DELETE', BINDING],
    ['the binding only warns', 'was changed', 'PATCH', BINDING, { validationActions: ['Warn'] }],
    [
      'the binding is narrowed',
      'was changed',
      'PATCH',
      BINDING,
      { matchResources: { objectSelector: { matchLabels: { a: 'b' } } } },
    ],
    ['the policy ignores failures', 'was changed', 'PATCH', POLICY, { failurePolicy: 'Ignore' }],
    ['the policy passes all', 'was changed', 'PATCH', POLICY, { validations: [{ expression: 'true' }] }],
  ])('fails when %s', async ([, wording, method, route, spec]) => {
    await admin.must(method, route, spec && { spec });
    expect(await upgrade({ a: 'b' })).toMatchObject({
      code: 1,
      findings: [{ rule: 'unguarded-account', severity: 'error', message: expect.stringContaining(wording) }],
      blockers: [{ needs: 'fix' }],
    });
    await admin.request('DELETE', route);
    await apply('--guard');
  });

  test('in the action, it only reads the guard, and says so in the headline', async () => {
    await admin.must('DELETE', BINDING);
    const proxy = await startProxy(admin);
    const pr = await scenario({ head: newTag, deployed: false });
    await admin.must('POST', '/api/v1/namespaces', { metadata: { name: pr.ns } });
    await apply('--rights', '-n', pr.ns);
    await untilItMay({ verb: 'list', resource: 'secrets', namespace: pr.ns }, true);
    const job = await pr.run({ kubeconfig: proxy.kubeconfig({ token }) });
    expect(job).toMatchObject({ code: 1, comment: expect.stringContaining('the account is not guarded') });
    expect(job.comment).toContain('helm-plan access --guard');
    expect(proxy.requests.filter((line) => !/^GET |dryRun=All|selfsubjectaccessreviews$/.test(line))).toEqual([]);
  });

  test('needs no guard once the account may only read', async () => {
    await apply('--read-only', '-n', 'shop');
    await untilItMay({ verb: 'patch', resource: 'configmaps', namespace: 'shop' }, false);
    expect(await upgrade({ a: 'b' })).toMatchObject({ code: 0, findings: [{ rule: 'not-verified' }] });
  });
});
