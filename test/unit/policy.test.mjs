import { describe, expect, test } from 'vitest';
import { applyLabels } from '../../src/gate/approval.ts';
import { formatMarker, parseMarker } from '../../src/hosts/github/marker.ts';
import { config, report, resource, workload } from '../support/core.mjs';

const rbac = 'rbac.authorization.k8s.io/v1';
const role = (verbs, resources) => resource('Role', 'a', { rules: [{ apiGroups: [''], verbs, resources }] }, rbac);
const service = (type) => resource('Service', 'a', { spec: { type } });
const ingress = (...hosts) =>
  resource('Ingress', 'a', { spec: { rules: hosts.map((host) => ({ host })) } }, 'networking.k8s.io/v1');
const warnings = (release) => report(release).releases[0].findings.filter(({ rule }) => rule !== 'rollout');

test.for([
  ['privilege', workload({}), workload({ securityContext: { privileged: true } })],
  ['privilege', workload({}), workload({}, { hostNetwork: true })],
  [
    'privilege',
    workload({ securityContext: { capabilities: { add: ['A'] } } }),
    workload({ securityContext: { capabilities: { add: ['A', 'B'] } } }),
  ],
  ['privilege', role(['get'], ['pods']), role(['get'], ['pods', 'secrets'])],
  [
    'privilege',
    undefined,
    resource('ClusterRoleBinding', 'a', { roleRef: { name: 'admin' }, subjects: [{ name: 'me' }] }, rbac),
  ],
  [undefined, role(['*'], ['*']), role(['get'], ['pods'])],
  [undefined, workload({ image: 'a' }, { hostPID: true }), workload({ image: 'b' }, { hostPID: true })],
  ['exposure', service('ClusterIP'), service('LoadBalancer')],
  ['exposure', ingress('a.test'), ingress('a.test', 'b.test')],
  ['exposure', resource('NetworkPolicy', 'a', {}, 'networking.k8s.io/v1'), undefined],
  [undefined, ingress('a.test', 'b.test'), ingress('a.test')],
  ['scale-down', workload({}, {}, { replicas: 3 }), workload({}, {}, { replicas: 0 })],
  ['scale-down', workload({}, {}, { replicas: 3 }), workload({})],
  [undefined, workload({}, {}, { replicas: 3 }), workload({}, {}, { replicas: 2 })],
  ['server-rejected', undefined, config({}, 'Bad_Name')],
  ['server-rejected', undefined, resource('CronJob', 'a'.repeat(53), {}, 'batch/v1')],
  [undefined, undefined, resource('Role', 'system:A', {}, rbac)],
  ['data-loss', resource('Namespace', 'a'), undefined],
  [
    undefined,
    resource('Namespace', 'a', { metadata: { annotations: { 'helm.sh/resource-policy': 'keep' } } }),
    undefined,
  ],
  [
    'immutable-field',
    resource('StorageClass', 'a', { parameters: { a: '1' } }, 'storage.k8s.io/v1'),
    resource('StorageClass', 'a', { parameters: { a: '2' } }, 'storage.k8s.io/v1'),
  ],
  [
    'immutable-field',
    resource('PriorityClass', 'a', { value: 1 }, 'scheduling.k8s.io/v1'),
    resource('PriorityClass', 'a', { value: 2 }, 'scheduling.k8s.io/v1'),
  ],
])('%#: the finding is %s', ([rule, before, after]) => {
  expect(
    warnings({ before: [before ?? []].flat(), after: [after ?? []].flat() }).map((finding) => finding.rule),
  ).toEqual(rule ? [rule] : []);
});

describe('the gate', () => {
  const claim = resource('PersistentVolumeClaim', 'a');
  const [ours, theirs] = [{ before: [claim] }, { before: [claim], base: [] }];
  const broken = { findings: [{ rule: 'render-error', message: 'no' }] };

  test.for([
    [ours, [], 'pass'],
    [ours, ['delete'], 'fail'],
    [ours, ['change'], 'fail'],
    [ours, ['warning'], 'fail'],
    [ours, ['data-loss'], 'fail'],
    [ours, ['drift', 'privilege'], 'pass'],
    [theirs, ['delete', 'change', 'warning', 'data-loss'], 'pass'],
    [broken, ['delete'], 'fail'],
    [broken, ['never'], 'pass'],
  ])('%#', ([release, failOn, gate]) => {
    expect(report(release, { failOn }).gate).toBe(gate);
  });

  test('outside a pull request every cause counts', () => {
    expect(report(theirs, { failOn: ['delete'], isChange: false }).gate).toBe('fail');
  });

  test.for([
    [{ environment: 'prod', release: 'w*', kind: ['Job', 'Deployment'], action: 'update', cause: 'pr' }, 1],
    [{ path: 'spec.template.spec.containers[*].image' }, 1],
    [{ path: 'spec.template.spec.containers[name=web].env[name=NEW].value' }, 1],
    [{ path: 'spec.temp' }, 0],
    [{ environment: 'staging' }, 0],
    [{ action: 'delete' }, 0],
  ])('the rule %j matches %i times', ([when, count]) => {
    const release = {
      environment: 'prod',
      before: [workload({ image: 'a', env: [{ name: 'A' }] })],
      after: [workload({ image: 'b', env: [{ name: 'A' }, { name: 'NEW', value: '1' }] })],
    };
    expect(report(release, { rules: [{ name: 'mine', when }], failOn: ['mine'] }).blockers).toHaveLength(count);
  });

  test('an ignore path may spell a dotted key plainly', () => {
    const [before, after] = ['1', '2'].map((value) => [config({ 'a.b': value })]);
    expect(report({ before, after }, { failOn: ['change'], ignore: [{ path: 'data.a.b' }] }).gate).toBe('pass');
  });

  test('an approval of thousands of blockers fits the marker, and holds for that set only', () => {
    const creating = (count) =>
      report({ after: Array.from({ length: count }, (_, i) => config({}, `c${i}`)) }, { failOn: ['change'] });
    const labels = { names: { approval: 'ok' }, present: ['OK'], added: [] };
    const [, approvals] = applyLabels(creating(1500), { ...labels, added: ['OK'] }, {});
    expect(approvals.approval).toHaveLength(1);
    expect([1500, 1501].map((count) => applyLabels(creating(count), labels, approvals)[0].gate)).toEqual([
      'pass',
      'fail',
    ]);
  });
});

test('a marker is read back, also a bare one and one with fields from the future', () => {
  const marker = { key: 'a --> b', sha: '1234567', run: 9, approvals: { approval: ['aa', 'bb'], override: undefined } };
  expect(formatMarker(marker)).toBe('<!-- helm-plan key=a%20%2D%2D%3E%20b sha=1234567 run=9 approval=aa,bb -->');
  expect(parseMarker(`${formatMarker(marker)}\ntext`, marker.key)).toEqual(marker);
  expect(parseMarker('<!-- helm-plan key=default later=1 -->', 'default')).toMatchObject({ run: 0 });
  expect(parseMarker(`> ${formatMarker(marker)}`, marker.key)).toBeUndefined();
});
