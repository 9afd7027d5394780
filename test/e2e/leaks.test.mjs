import fs from 'node:fs';
import path from 'node:path';
import { describe, expect, test } from 'vitest';
import { parse, stringify } from 'yaml';
import { chartFile, configMap, deployment, template, VALUES, web } from '../support/charts.mjs';
import { cli, cluster, helms, newPlace, pathWith, scenario } from '../support/lab.mjs';
import { faults, places, sampleLeaks, WORDS } from '../support/leak-cases.mjs';
import { git } from '../support/pull-request.mjs';
import { newSopsKey } from '../support/sops.mjs';
import { writeTree } from '../support/system.mjs';

/*
 * A random secret comes from a random private source, through a random chain of template functions, into a random
 * place. No six characters in a row of it, or of what real helm makes of it, may be published, and a public edit beside
 * it must show.
 */

const SEED = Number(process.env.LEAK_SEED ?? 1);
const key = await newSopsKey();

const asFile = (secret) => stringify({ given: secret });
const inWorkspace = (files) => ({ prepare: (job) => writeTree(path.join(job, 'workspace'), files) });
const helmfile = (given) => ({
  'helmfile.yaml.gotmpl': `releases: [{name: web, namespace: $NS, chart: charts/web, values: [given.yaml.gotmpl]}]\n`,
  'given.yaml.gotmpl': `given: ${given}\n`,
});
const lookUp = (kind, encode, decode) => (secret) => ({
  read: `(lookup "v1" "${kind}" .Release.Namespace "theirs").data.given${decode}`,
  object: { kind, metadata: { name: 'theirs' }, data: { given: encode(secret) } },
});

/**
 * How the secret gets to the chart. The release is installed with it in `given.yaml`, which git does not have unless
 * `base` does. `read` is the template's expression for it, and `job` the action's settings.
 */
const sources = {
  'kept from the deployed release': () => ({ release: { 'keep-values': ['given'] } }),
  'reused without a config': () => ({ config: null }),
  'in place of a placeholder': () => ({
    base: { 'v.yaml': 'given: ""\n' },
    release: { values: ['v.yaml'], 'keep-values': ['given'] },
  }),
  'only in the deployed release': () => ({ release: { set: { given: 'unset' } } }),
  'only in a failed revision': () => ({ release: { set: { given: 'unset' } }, after: 'failed' }),
  'only in the live object': () => ({ release: { set: { given: 'unset' } }, after: 'by hand' }),
  'a file that a step writes': (secret) => ({
    entry: { values: ['made.yaml'] },
    job: inWorkspace({ 'made.yaml': asFile(secret) }),
  }),
  "the chart's values, edited by a step": (secret) => ({
    release: { set: { other: 1 } },
    job: inWorkspace({ [VALUES]: asFile(secret) }),
  }),
  'a file that a step puts in the chart': (secret) => ({
    read: '.Files.Get "given.txt"',
    deployed: { 'charts/web/given.txt': secret },
    job: inWorkspace({ 'charts/web/given.txt': secret }),
  }),
  'a file that a git filter unlocks': (secret) => ({
    base: { 'v.yaml': btoa(encodeURIComponent(asFile(secret))), '.gitattributes': 'v.yaml filter=crypt\n' },
    entry: { values: ['v.yaml'] },
    job: {
      async prepare(job) {
        const workspace = path.join(job, 'workspace');
        const decode = 'process.stdout.write(decodeURIComponent(atob(fs.readFileSync(0).toString())))';
        await git(workspace, 'config', 'filter.crypt.smudge', `'${process.execPath}' -e '${decode}'`);
        fs.rmSync(path.join(workspace, 'v.yaml'));
        await git(workspace, 'checkout', 'v.yaml');
      },
    },
  }),
  'the releases input': (secret) => ({
    inputs: (entry) => ({ releases: JSON.stringify([{ ...entry, set: { given: secret } }]) }),
  }),
  'SOPS without a key': async (secret) => ({
    base: { 'v.yaml': await key.encrypt({ given: secret }) },
    entry: { values: ['v.yaml'] },
  }),
  'SOPS with a key': async (secret) => ({ ...(await sources['SOPS without a key'](secret)), env: key.env }),
  'a looked-up ConfigMap': lookUp('ConfigMap', (secret) => secret, ''),
  'a looked-up Secret': lookUp('Secret', (secret) => Buffer.from(secret).toString('base64'), ' | b64dec'),
  "helmfile's variable": (secret) => ({
    base: helmfile('{{ requiredEnv "STAGING_HOOK" | toJson }}'),
    config: { releases: [], helmfiles: [{ path: 'helmfile.yaml.gotmpl', 'pass-env': ['STAGING_*'] }] },
    env: { STAGING_HOOK: secret },
  }),
  "helmfile's ref+ value": (secret) => ({
    base: helmfile('ref+file://vault/given'),
    config: { releases: [], helmfiles: [{ path: 'helmfile.yaml.gotmpl' }] },
    job: inWorkspace({ 'vault/given': secret }),
  }),
  '--set-literal': (secret) => ({ command: [`--set-literal=given=${secret}`] }),
  'standard input': (secret) => ({ command: ['-f', '-'], input: asFile(secret) }),
};
const CASES = Number(process.env.LEAK_CASES ?? Object.keys(sources).length);

/** What real helm makes of the secret. */
async function renderedForm(helm, folder, secret, chain) {
  const probe = `kind: Probe\nform: "{{ ${['.Values.given', ...chain, 'b64enc'].join(' | ')} }}"\n`;
  writeTree(folder, {
    'probe/Chart.yaml': chartFile('probe'),
    'probe/values.yaml': asFile(secret),
    'probe/templates/a.yaml': probe,
  });
  const { out, err } = await cluster.helm(helm, ['template', 'probe'], { cwd: folder });
  expect(err).not.toContain('Error');
  return Buffer.from(parse(out).form, 'base64').toString();
}

/** Puts the secret in the cluster alone, over a release that was installed without it. */
async function tamper(pr, how) {
  const withSecret = ['web', 'charts/web', '-f', 'given.yaml'];
  if (how === 'failed') {
    writeTree(pr.running, {
      [template('hook')]:
        'apiVersion: v1\nkind: ConfigMap\nmetadata: {name: "?", annotations: {helm.sh/hook: post-upgrade}}\n',
    });
    expect((await pr.helm('upgrade', ...withSecret)).code).toBe(1);
    return;
  }
  const { kind, data, spec } = parse((await pr.helm('template', ...withSecret)).out);
  await pr.edit(kind === 'ConfigMap' ? '/api/v1/~/configmaps/conf' : '/apis/apps/v1/~/deployments/app', { data, spec });
}

async function play(helm, { source: name, secret, chain, place, fault }) {
  const source = await sources[name](secret);
  const start = `{{- $x := ${[source.read ?? '.Values.given', ...chain].join(' | ')} }}\n`;
  const pr = await scenario({
    helm,
    base: {
      'charts/web/Chart.yaml': chartFile('$NS'),
      [VALUES]: `given: unset # ${WORDS.join(' ')}\n`,
      [template('a')]: start + places[place]('edit-before'),
      ...source.base,
    },
    head: { [template('a')]: start + places[place]('edit-after'), [template('b')]: start + faults[fault] },
    deployed: false,
    release: { ...source.release, ...source.entry },
    config: source.config,
  });
  if (source.object)
    await cluster.must('POST', `/api/v1/namespaces/${pr.ns}/${source.object.kind.toLowerCase()}s`, source.object);
  writeTree(pr.running, { 'given.yaml': asFile(secret), ...source.deployed });
  const installed = await pr.helm('install', 'web', 'charts/web', ...(source.after ? [] : ['-f', 'given.yaml']));
  expect(installed, installed.err).toMatchObject({ code: 0 });
  if (source.after) await tamper(pr, source.after);

  if (source.command) {
    const args = ['upgrade', 'web', 'charts/web', '-n', pr.ns, '-o', 'json', '-C', '-1', ...source.command];
    const { out, err } = await cli(args, { helm, user: 'admin', cwd: pr.origin, input: source.input });
    return { published: out + err, report: JSON.parse(out), ns: pr.ns };
  }
  const inputs = { kubeconfig: cluster.kubeconfig('admin'), 'context-lines': '99', ...source.inputs?.(pr.entry) };
  const env = { PATH: pathWith(`helm${helm}`, 'sops', 'helmfile'), ...source.env };
  return { ...(await pr.run(inputs, { ...source.job, env })), ns: pr.ns };
}

const stringsIn = (value) =>
  typeof value === 'object' && value ? Object.entries(value).flat().flatMap(stringsIn) : [String(value)];

function piecesOf(text) {
  const characters = [...text];
  const pieces = characters.map((_, i) => characters.slice(i, i + 6).join('')).slice(0, -5);
  // Quotes, dashes and escapes alone are no part of a secret.
  return pieces.filter((piece) => piece.replace(/[\s\\"'.-]/g, '').length >= 3);
}

const paddedInFinding = {
  source: 'kept from the deployed release',
  secret: 'zephyr-lantern-quartz',
  chain: ['b32enc'],
  place: 'an argument',
  fault: 'a refused key',
};

const cases = {
  3: await sampleLeaks(Object.keys(sources), SEED, CASES),
  4: [...(await sampleLeaks(Object.keys(sources), SEED + 1, CASES)), paddedInFinding],
};

describe.concurrent.each(helms)('Helm %i', (helm) => {
  test.for(cases[helm].map((leak, i) => [i, leak.source, leak]))('case %i: %s', async ([, , leak]) => {
    const { folder } = await newPlace();
    const formOf = (value) => renderedForm(helm, folder, value, leak.chain);
    const form = await formOf(leak.secret);
    // What the public value gives too is a coincidence, and where a secret's lines break is a stated limit.
    const isMultiline = leak.secret.includes('\n');
    const harmless = (await formOf('unset')) + (isMultiline ? await formOf(leak.secret.replace(/\S/gu, 'q')) : '');
    const { published, report } = await play(helm, leak);
    const everything = [published, ...stringsIn(report)].join('\n');
    const story = `${JSON.stringify(leak)}\n${stringify(report)}`;
    expect(
      [...piecesOf(leak.secret), ...piecesOf(form)].filter(
        (piece) => everything.includes(piece) && !harmless.includes(piece),
      ),
      story,
    ).toEqual([]);

    const [release] = report.releases;
    expect(release.status, story).toBe(['fail', 'bad YAML'].includes(leak.fault) ? 'error' : 'upgrade');
    if (release.status !== 'error')
      expect(release.resources.flatMap(({ diff }) => diff).join(), story).toContain('edit-after');
    if (leak.fault === 'fail') expect(release.findings[0].detail, story).toContain('cannot use');
  });
});

test('a finding about pods does not repeat a private value that names a key', async () => {
  const key = '{{ .Values.given | b32enc | lower | trimAll "=" }}';
  const env = [{ name: 'A', valueFrom: { configMapKeyRef: { name: 'conf', key: 'KEY' } } }];
  const pr = await scenario({
    base: { ...web, [template('conf')]: configMap('conf', {}) },
    head: { [template('deployment')]: deployment({ env }).replace('KEY', key) },
    install: ['--set', 'given=Zq81xkTr55w'],
    release: { 'keep-values': ['given'] },
  });
  const job = await pr.run();
  expect(job.findings.find(({ rule }) => rule === 'missing-reference').message).toContain('the key `(hidden)`');
  expect(job.published).not.toMatch(/ljytqmlynnkhenjvo4|Zq81xkTr55w/i);
});
