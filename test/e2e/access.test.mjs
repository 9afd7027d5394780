import fs from 'node:fs';
import path from 'node:path';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { root } from '../../scripts/tools.mjs';
import { newTag } from '../support/charts.mjs';
import { tokens } from '../support/cluster.mjs';
import { cluster, scenario } from '../support/lab.mjs';

const { rules } = parse(fs.readFileSync(path.join(root, 'examples/rbac.yaml'), 'utf8'));

test('the documented role is enough for a plan, and reaches no subresource', async () => {
  const pr = await scenario({ head: newTag });
  await cluster.grant(pr.ns, rules, { kind: 'User', name: pr.ns });
  const job = await pr.run({ kubeconfig: cluster.kubeconfig({ token: tokens.admin, as: pr.ns }) });
  expect(job.release.status).toBe('upgrade');
  expect(job.comment).not.toContain('may not read');

  const { body: core } = await cluster.request('GET', '/api/v1');
  const subresources = core.resources.map(({ name }) => name).filter((name) => name.includes('/'));
  expect(subresources).toEqual(expect.arrayContaining(['pods/exec', 'nodes/proxy']));
  for (const name of subresources) {
    const [resource, subresource] = name.split('/');
    const { status } = await cluster.must('POST', '/apis/authorization.k8s.io/v1/subjectaccessreviews', {
      spec: { user: pr.ns, resourceAttributes: { verb: 'get', resource, subresource } },
    });
    expect(status.allowed, name).toBe(false);
  }
});
