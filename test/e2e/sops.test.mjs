import path from 'node:path';
import { describe, expect, test } from 'vitest';
import { stringify } from 'yaml';
import { configMap, deployment, newTag, template, web } from '../support/charts.mjs';
import { cli, helms, pathWith, rulesOf, scenario, writesOf } from '../support/lab.mjs';
import { newSopsKey } from '../support/sops.mjs';
import { writeTree } from '../support/system.mjs';

const FILE = 'secrets.yaml';
const clear = { login: 'apple', pin: 4821, stage: 'web', extra: true, plain_unencrypted: 'one' };
const env = ['login', 'pin', 'stage', 'fresh', 'plain_unencrypted'].map((name) => ({
  name,
  value: `v {{ .Values.${name} }}`,
}));
const chart = {
  ...web,
  [template('deployment')]: deployment({ env }),
  [template('extra')]: `{{- if .Values.extra }}\n${configMap('extra', { a: 'b' })}{{- end }}\n`,
};
const key = await newSopsKey();

describe.concurrent.each(helms)('Helm %i', (helm) => {
  const withoutKey = { PATH: pathWith(`helm${helm}`, 'sops') };
  const withKey = { ...withoutKey, ...key.env };

  async function open(options) {
    const pr = await scenario({
      helm,
      base: { ...chart, [FILE]: await key.encrypt(clear) },
      deployed: { [FILE]: stringify(clear) },
      release: { values: [FILE] },
      ...options,
    });
    const edit = async (...args) => pr.push({ [FILE]: await key.sops([...args, path.join(pr.origin, FILE)]) });
    return { ...pr, edit };
  }

  test('a rotation invents no change, and without a key it is not called "no changes"', async () => {
    const pr = await open();
    await pr.edit('rotate');
    const exact = await pr.run({ 'fail-on': 'change' }, { env: withKey });
    expect(exact).toMatchObject({
      code: 0,
      outputs: { changed: 'false' },
      release: { status: 'unchanged', findings: [] },
    });

    for (const inputs of [{}, { kubeconfig: 'none' }]) {
      const blind = await pr.run({ 'fail-on': 'delete', ...inputs }, { env: withoutKey });
      expect(blind).toMatchObject({
        code: 0,
        outputs: { changed: 'true' },
        release: { resources: [], uncompared: true },
      });
      expect(blind.comment).toContain('⚠️ Helm Plan: 1 release may change');
    }
    expect((await pr.run({ 'fail-on': 'change' }, { env: withoutKey })).code).toBe(1);
  });

  test('with a key the plan is exact, and short values and numbers stay hidden', async () => {
    const edited = { login: 'apple', pin: 7355, stage: 'api', extra: false, plain_unencrypted: 'two' };
    const pr = await open({ head: { [FILE]: await key.encrypt(edited) } });
    await pr.push(pr.configFile({ releases: [{ ...pr.entry, values: [`secrets://${FILE}`] }] }));
    const job = await pr.run({ 'context-lines': '50' }, { env: withKey });
    expect(writesOf(job.release)).toEqual(['delete ConfigMap/extra', 'update Deployment/web']);
    const changes = job.release.resources.find(({ kind }) => kind === 'Deployment').changes;
    expect(changes.map(({ before, after }) => `${before}, ${after}`)).toEqual([
      'v (hidden), v (hidden)',
      'v (hidden), v (hidden)',
      'v one, v two',
    ]);
    expect(job.published).not.toMatch(/apple|\b(4821|7355)\b|v (web|api)|AGE-SECRET/);
    expect(job.leftBehind).not.toContain('apple');
  });

  test('without a key, a new key is a hidden change and a removed one too', async () => {
    const { login: _, ...rest } = clear;
    const job = await (await open({ head: { [FILE]: await key.encrypt({ ...rest, fresh: 'cherry' }) } })).run();
    expect(job.release.values.map(({ path, before, after }) => [path, before, after]).sort()).toEqual([
      ['fresh', undefined, '(hidden)'],
      ['login', '(hidden)', undefined],
    ]);
    expect([writesOf(job.release), rulesOf(job)]).toEqual([['update Deployment/web'], []]);
    expect(job.published).not.toMatch(/apple|ENC\[|sops[a-f\d]{6}/);
  });

  test('upgrade never exits with 0 for a value that it cannot compare', async () => {
    const pr = await open();
    const upgrade = async (env) => {
      const args = ['upgrade', 'web', 'charts/web', '-n', pr.ns, '-f', `secrets://${FILE}`, '--detailed-exitcode'];
      return (await cli(args, { helm, cwd: pr.origin, env })).code;
    };
    expect([await upgrade(withKey), await upgrade(withoutKey)]).toEqual([0, 2]);
    writeTree(pr.origin, { [FILE]: await key.encrypt({ ...clear, login: 'banana' }) });
    expect([await upgrade(withKey), await upgrade(withoutKey), await upgrade({})]).toEqual([2, 2, 2]);
  });

  test('a file that was edited without sops is an error, as it is for the deploy', async () => {
    const tampered = (await key.encrypt(clear)).replace('plain_unencrypted: one', 'plain_unencrypted: two');
    const job = await (await open({ head: { [FILE]: tampered } })).run({}, { env: withKey });
    expect(job).toMatchObject({ code: 1, comment: expect.stringContaining('was changed without sops') });
  });

  test("a fork's files are not given to sops", async () => {
    const pr = await open({ fork: true, head: { ...newTag, [FILE]: await key.encrypt(clear) } });
    expect((await pr.run({}, { env: withKey })).release.uncompared).toBe(true);
  });
});
