import fs from 'node:fs';
import path from 'node:path';
import { describe, expect, test } from 'vitest';
import { parse } from 'yaml';
import { root, toolPath } from '../../scripts/tools.mjs';
import { CONFIG, configMap, newTag, template, web } from '../support/charts.mjs';
import { changesOf, cli, cluster, DEPLOYMENT, helms, newPlace, scenario } from '../support/lab.mjs';
import { commit, git } from '../support/pull-request.mjs';
import { succeed, writeTree } from '../support/system.mjs';

const changes = ({ out }) =>
  changesOf(JSON.parse(out).releases[0]).map(({ path, before, after }) => `${path} ${before} ${after}`);

describe.concurrent.each(helms)('Helm %i', (helm) => {
  async function open(settings) {
    const pr = await scenario({ helm, ...settings });
    return { ...pr, cli: (args, options) => cli(args.split(' '), { helm, cwd: pr.origin, ...options }) };
  }

  test('plans the working tree, untracked files too, from any folder in it', async () => {
    const pr = await open();
    expect(await pr.cli('--detailed-exitcode')).toMatchObject({
      code: 0,
      out: expect.stringContaining('no release is affected'),
    });
    writeTree(pr.origin, { ...newTag, [template('new')]: configMap('fresh', { a: 'b' }) });
    const { code, out } = await pr.cli('--detailed-exitcode', { cwd: path.join(pr.origin, 'charts') });
    expect([code, out]).toEqual([2, expect.stringMatching(/\+ +image: shop\/web:1.1.0.*ConfigMap fresh \(new\)/s)]);
    expect(out).not.toContain('\x1b');
    expect((await pr.cli('--color')).out).toContain('\x1b[32m+');
    expect(await pr.cli('-o markdown --fail-on change --kubeconfig none')).toMatchObject({
      code: 1,
      out: expect.stringContaining('```diff'),
    });
  });

  test("upgrade takes helm's flags and helm-diff's exit codes", async () => {
    const pr = await open({ install: ['--set', 'replicas=4'] });
    const upgrade = (flags, options) =>
      pr.cli(`-n ${pr.ns} upgrade web ./charts/web --detailed-exitcode -o json ${flags}`.trim(), options);
    writeTree(pr.folder, { tag: 'from-file' });
    expect((await upgrade('--install --wait --kube-context=lab')).code).toBe(0);
    const piped = await upgrade('-f - --set-file image.tag=../tag', { input: 'replicas: 6\n' });
    expect([piped.code, ...changes(piped)]).toEqual([
      2,
      'spec.replicas 4 6',
      expect.stringContaining('shop/web:from-file'),
    ]);
    expect(changes(await upgrade('--reuse-values --set-json image={"tag":"j"}'))).toEqual([
      expect.stringContaining('web:j'),
    ]);
    expect(changes(await upgrade('--reset-values'))).toEqual(['spec.replicas 4 2']);
    expect((await upgrade('--set replicas=-1')).code).toBe(1);
    expect(await upgrade('--frobnicate')).toMatchObject({
      code: 1,
      err: expect.stringContaining('--frobnicate is not a flag'),
    });
    expect((await pr.cli(`upgrade web charts/web -n ${pr.ns} --set replicas=1 -C 0`)).out).not.toContain('selector');
  });

  test('revision and release compare what is stored, and with --live what was edited', async () => {
    const pr = await open();
    const { ns } = await newPlace();
    await pr.helm('upgrade', 'web', 'charts/web', '--set', 'replicas=3,note=Supplied4ByJob');
    await cluster.helm(helm, ['install', 'copy', 'charts/web', '-n', ns], { cwd: pr.running });
    await pr.edit(DEPLOYMENT, { spec: { replicas: 8 } });
    const compare = async (args) => changes(await pr.cli(`${args} -n ${pr.ns} -o json`));
    expect(await compare('revision web 1')).toEqual(['spec.replicas 2 3']);
    expect(await compare('revision web 2 1')).toEqual(['spec.replicas 3 2']);
    expect(await compare('revision web 2 --live')).toEqual(['spec.replicas 3 8']);
    expect(await compare(`release web ${ns}/copy --live`)).toEqual(['spec.replicas 8 2']);
    expect((await pr.cli(`revision web 1 -n ${pr.ns}`)).out).toContain('note: (hidden)');
    expect(await pr.cli(`revision web 9 -n ${pr.ns}`)).toMatchObject({
      code: 1,
      err: expect.stringContaining('no revision 9'),
    });
  });

  test('init writes a config under which the release is unchanged', async () => {
    const files = {
      'env/common.yaml': 'replicas: 3\na: 1\n',
      'env/prod.yaml': 'replicas: 5\n',
      'env/test.yaml': 'replicas: 1\n',
    };
    const pr = await open({
      config: null,
      base: { ...web, ...files },
      install: ['-f', 'env/common.yaml', '-f', 'env/prod.yaml', '--set', 'image.tag=Deployed7'],
    });
    expect((await pr.cli('init')).code).toBe(0);
    const entry = {
      name: 'web',
      namespace: pr.ns,
      chart: 'charts/web',
      values: ['env/common.yaml', 'env/prod.yaml'],
      'keep-values': ['image.tag'],
    };
    expect(parse(fs.readFileSync(path.join(pr.origin, CONFIG), 'utf8'))).toEqual({ releases: [entry] });
    expect(await pr.cli('--all --detailed-exitcode')).toMatchObject({
      code: 0,
      out: expect.stringContaining('no changes'),
    });
    expect(await pr.cli('init')).toMatchObject({ code: 1, err: expect.stringContaining('--force') });
  });
});

test.concurrent.for(['npm pack', 'a git URL'])('works when installed from %s', async (source) => {
  const pr = await scenario({ head: newTag });
  const [copy, prefix] = [path.join(pr.folder, 'copy'), path.join(pr.folder, 'installed')];
  for (const name of ['package.json', 'package-lock.json', 'dist', 'config.schema.json'])
    fs.cpSync(path.join(root, name), path.join(copy, name), { recursive: true });
  await git(copy, 'init', '--quiet');
  await commit(copy, {});
  const packed = source === 'npm pack' && path.join(copy, await succeed('npm', ['pack', '--silent'], { cwd: copy }));
  await succeed(
    'npm',
    ['install', '--global', '--offline', '--allow-git=all', `--prefix=${prefix}`, packed || `git+file://${copy}`],
    { cwd: pr.folder },
  );
  fs.rmSync(copy, { recursive: true });

  const env = {
    PATH: [toolPath('helm4'), toolPath('node'), '/usr/bin/git'].map(path.dirname).join(path.delimiter),
    KUBECONFIG: path.join(cluster.folder, 'admin.kubeconfig'),
  };
  const installed = (...args) => succeed(path.join(prefix, 'bin/helm-plan'), args, { cwd: pr.origin, env });
  expect(await installed('--help')).toContain('helm-plan upgrade RELEASE CHART');
  expect(await installed()).toContain('shop/web:1.1.0');
});
