import fs from 'node:fs';
import path from 'node:path';
import { parse } from 'yaml';
import { root, toolPath } from '../../scripts/tools.mjs';
import { BOT, startGitHub, TOKEN } from './github.mjs';
import { exec, readTree, succeed, writeTree } from './system.mjs';

/** The runner's random delimiters can have a group of four digits that a test would take for a leaked PIN. */
const DELIMITER = /ghadelimiter_[\da-f-]{36}|^::(stop-commands::[\da-f-]{36}|[\da-f-]{36}::)$/gm;

const identity = [
  '-c',
  'user.name=test',
  '-c',
  'user.email=test@example.test',
  '-c',
  'commit.gpgsign=false',
  '-c',
  'core.autocrlf=false',
];
export const git = (cwd, ...args) => succeed('git', [...identity, ...args], { cwd });

export async function commit(folder, files) {
  writeTree(folder, files);
  await git(folder, 'add', '--all');
  await git(folder, 'commit', '--quiet', '--allow-empty', '--message=change');
  return git(folder, 'rev-parse', 'HEAD');
}

const manifest = parse(fs.readFileSync(path.join(root, 'action.yml'), 'utf8'));
const defaults = Object.fromEntries(
  Object.entries(manifest.inputs).map(([name, input]) => [name, input.default ?? '']),
);

/** A repository whose `main` holds `base`, a pull request into it, and a stand-in GitHub that serves it. */
export async function openPullRequest(folder, base, { action = root, fork = false, author = 'author' } = {}) {
  const origin = path.join(folder, 'origin');
  fs.mkdirSync(origin, { recursive: true });
  await git(origin, 'init', '--quiet', '--initial-branch=main');
  const pull = {
    number: 1,
    user: { login: author },
    labels: [],
    base: { sha: await commit(origin, base), repo: { full_name: 'acme/shop' } },
    head: { repo: { full_name: fork ? 'other/shop' : 'acme/shop' } },
  };
  await git(origin, 'branch', 'topic');
  const github = await startGitHub(pull);
  let [activity, runs] = [{ action: 'opened' }, 100];

  /** Commits to a branch, and makes the test merge again as GitHub does. */
  async function push(files, branch = 'topic') {
    await git(origin, 'checkout', '--quiet', branch);
    const sha = await commit(origin, files);
    if (branch === 'topic') pull.head.sha = sha;
    await git(origin, 'checkout', '--quiet', '--detach', 'main');
    await git(origin, 'merge', '--quiet', '--no-ff', '--message=merge', 'topic');
    await git(origin, 'update-ref', 'refs/pull/1/merge', 'HEAD');
    activity = { action: 'synchronize' };
    return sha;
  }

  function label(name, present = true) {
    pull.labels = [...pull.labels.filter((other) => other.name !== name), ...(present ? [{ name }] : [])];
    activity = { action: present ? 'labeled' : 'unlabeled', label: { name } };
  }

  /** One job, as a runner does it: a depth-1 checkout, then the action. */
  async function run({
    helm = 4,
    inputs = {},
    env = {},
    event = 'pull_request',
    payload,
    ref = 'refs/pull/1/merge',
    prepare,
    onStart,
    node = [],
  } = {}) {
    const job = fs.mkdtempSync(path.join(folder, 'job-'));
    const at = (name) => path.join(job, name);
    writeTree(job, {
      output: '',
      summary: '',
      'home/.keep': '',
      'temp/.keep': '',
      'event.json': JSON.stringify(payload ?? { ...activity, pull_request: pull }),
    });
    await git(job, 'init', '--quiet', 'workspace');
    await git(at('workspace'), 'remote', 'add', 'origin', `file://${origin}`);
    await git(at('workspace'), 'fetch', '--quiet', '--depth=1', 'origin', ref);
    await git(at('workspace'), 'checkout', '--quiet', 'FETCH_HEAD');
    await prepare?.(job);
    const before = readTree(at('workspace'));

    const given = Object.entries({ ...defaults, 'github-token': TOKEN, ...inputs });
    const programs = [...(helm ? [toolPath(`helm${helm}`)] : []), toolPath('node')].map((program) =>
      path.dirname(program),
    );
    const runner = {
      PATH: [at('bin'), ...programs, '/usr/bin', '/bin'].join(path.delimiter),
      HOME: at('home'),
      RUNNER_TEMP: at('temp'),
      RUNNER_TOOL_CACHE: path.join(folder, 'tool-cache'),
      GITHUB_WORKSPACE: at('workspace'),
      GITHUB_EVENT_NAME: event,
      GITHUB_EVENT_PATH: at('event.json'),
      GITHUB_REF: ref,
      GITHUB_SHA: await git(at('workspace'), 'rev-parse', 'HEAD'),
      GITHUB_REPOSITORY: 'acme/shop',
      GITHUB_ACTOR: author,
      GITHUB_RUN_ID: String(++runs),
      GITHUB_RUN_ATTEMPT: '1',
      GITHUB_SERVER_URL: 'https://github.test',
      GITHUB_API_URL: `${github.url}/api/v3`,
      GITHUB_OUTPUT: at('output'),
      GITHUB_STEP_SUMMARY: at('summary'),
      ...Object.fromEntries(given.map(([name, value]) => [`INPUT_${name.toUpperCase()}`, value])),
    };
    const started = performance.now();
    const { code, out, err } = await exec(toolPath('node'), [...node, path.join(action, manifest.runs.main)], {
      cwd: at('workspace'),
      env: { ...runner, ...env },
      onStart,
    });
    const milliseconds = performance.now() - started;

    const read = (file) => (file ? fs.readFileSync(file, 'utf8') : '');
    const outputs = Object.fromEntries(
      [...read(at('output')).matchAll(/^(\S+)<<(\S+)\n(.*?)\n\2$/gms)].map(([, name, , value]) => [name, value]),
    );
    const texts = {
      log: (out + err).replace(/^::add-mask::.*\n/gm, ''),
      summary: read(at('summary')),
      markdown: read(outputs['markdown-file']),
      comment: github.comments.find(({ user }) => user === BOT)?.body ?? '',
    };
    const report = outputs['report-file'] && JSON.parse(read(outputs['report-file']));
    return {
      ...{ code, milliseconds, outputs, report, job, ...texts },
      release: report?.releases[0],
      findings: report ? [...report.findings, ...report.releases.flatMap((release) => release.findings)] : [],
      published: [...Object.values(texts), read(outputs['report-file']), read(at('output'))]
        .join('\n')
        .replace(DELIMITER, ''),
      workspace: { before, after: readTree(at('workspace')) },
      leftBehind: Object.values({ ...readTree(at('temp')), ...readTree(at('home')) }).join('\n'),
    };
  }

  return { origin, pull, github, push, label, run };
}
