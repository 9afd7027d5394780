import { existsSync, readFileSync } from 'node:fs';
import type { BaseHint } from '../../adapters/git/workspace.ts';
import { get, getList, getText, type Json } from '../../model/data/json.ts';
import { UserError } from '../../model/errors.ts';

/** What started this run. */
export interface Event {
  base: BaseHint;
  /** A pull request or merge group, where only what the change causes may block. */
  isChange: boolean;
  /** The commit that a report is about. */
  commit: string;
  pull?: {
    number: number;
    /** A merge group reads the pull request's approval, and leaves its comment alone. */
    queued: boolean;
    from: 'repository' | 'fork' | 'dependabot';
    baseBranch?: string;
    labels: string[];
    addedLabel?: string;
  };
}

const labelsOf = (pull: Json | undefined): string[] =>
  getList(pull, 'labels').flatMap((label) => getText(label, 'name') ?? []);

function commitIn(payload: Json, ...keys: string[]): string {
  const commit = getText(payload, ...keys) ?? '';
  if (!/^[0-9a-f]{40,64}$/.test(commit)) throw new UserError(`The event has no commit at ${keys.join('.')}.`);
  return commit;
}

function pullRequestEvent(payload: Json, env: NodeJS.ProcessEnv): Event {
  const pull = get(payload, 'pull_request') ?? null;
  const head = commitIn(pull, 'head', 'sha');
  const base = commitIn(pull, 'base', 'sha');
  const isFork = get(pull, 'head', 'repo', 'full_name') !== get(pull, 'base', 'repo', 'full_name');
  if (isFork && env.GITHUB_EVENT_NAME === 'pull_request_target') {
    throw new UserError(
      "Helm Plan does not run a fork's code under pull_request_target, which holds your secrets. Use pull_request.",
    );
  }
  const isDependabot = [env.GITHUB_ACTOR, getText(pull, 'user', 'login')].includes('dependabot[bot]');
  const insider = isDependabot ? 'dependabot' : 'repository';
  return {
    base: {
      type: 'pull-request',
      base,
      head,
      formerBase: getText(payload, 'changes', 'base', 'sha', 'from'),
      merge: env.GITHUB_REF?.endsWith('/merge') ? env.GITHUB_SHA : undefined,
    },
    isChange: true,
    commit: head,
    pull: {
      number: Number(get(pull, 'number')),
      queued: false,
      from: isFork ? 'fork' : insider,
      baseBranch: getText(pull, 'base', 'ref'),
      labels: labelsOf(pull),
      addedLabel: get(payload, 'action') === 'labeled' ? getText(payload, 'label', 'name') : undefined,
    },
  };
}

export function readEvent(env = process.env): Event {
  const { GITHUB_EVENT_PATH: file = '', GITHUB_EVENT_NAME: name, GITHUB_SHA: commit = '' } = env;
  const payload: Json = existsSync(file) ? JSON.parse(readFileSync(file, 'utf8')) : {};
  if (name?.startsWith('pull_request')) return pullRequestEvent(payload, env);
  if (name === 'merge_group') {
    const number = Number(/pr-(\d+)-[0-9a-f]+$/.exec(getText(payload, 'merge_group', 'head_ref') ?? '')?.[1]);
    const pull = number ? { number, queued: true, from: 'repository' as const, labels: [] } : undefined;
    return {
      base: { type: 'commit', base: commitIn(payload, 'merge_group', 'base_sha') },
      isChange: true,
      commit,
      pull,
    };
  }
  // A new branch has no earlier commit, and after a force push it may be gone. Then every release is planned.
  const before = name === 'push' ? getText(payload, 'before') : undefined;
  const hasBefore = before && /^(?!0+$)[0-9a-f]{40,64}$/.test(before);
  return {
    base: hasBefore ? { type: 'commit', base: before, optional: true } : { type: 'none' },
    isChange: false,
    commit,
  };
}
