import { once } from '../../model/data/collections.ts';
import { UserError } from '../../model/errors.ts';
import type { Committed } from './committed.ts';
import type { Git } from './git.ts';
import { Tree } from './tree.ts';

/** The two sides of a change. Without a base commit both are the working tree. */
export interface Workspace {
  git: Git;
  head: Tree;
  base: Tree;
  changed: ReadonlySet<string>;
  committed(): Promise<Committed>;
  /** Every `Chart.yaml` of the head side. */
  chartFiles(): Promise<string[]>;
  /** False when there is no earlier commit to compare with. */
  hasBase: boolean;
}

/** Where to look for the base commit. */
export type BaseHint =
  | { type: 'pull-request'; base: string; head: string; merge?: string; formerBase?: string }
  | { type: 'commit'; base: string; optional?: boolean }
  | { type: 'working-tree'; branch?: string }
  | { type: 'none' };

async function haveCommit(git: Git, commit: string, optional = false): Promise<string | undefined> {
  if (await git.object(`${commit}^{tree}`)) return commit;
  const { ok, err } = await git.fetch([commit], 1);
  if (ok || optional) return ok ? commit : undefined;
  throw new UserError(
    `The base commit ${commit.slice(0, 7)} cannot be fetched. The job needs \`contents: read\`. git says: ${err.trim()}`,
  );
}

async function baseOfPullRequest(
  git: Git,
  pull: Extract<BaseHint, { type: 'pull-request' }>,
): Promise<string | undefined> {
  // `HEAD^1` does not exist at depth 1, but the commit still names its parents.
  const [head] = await Promise.all([git.object('HEAD'), git.inScratch().catch(() => {})]);
  if (!head)
    throw new UserError('The workspace is not a git checkout. Run actions/checkout first, with git installed.');
  const id = head.id;
  const commit = head.content.toString();
  const [first, second] = [...(commit.split('\n\n')[0] ?? '').matchAll(/^parent (\w+)$/gm)].map((match) => match[1]);
  // The event's base can be older than the test merge's first parent.
  const isTestMerge = first && second && id !== pull.head && (second === pull.head || id === pull.merge);
  if (isTestMerge && first === pull.formerBase && first !== pull.base) {
    throw new UserError(
      'The checkout is still a merge into the former base branch. Push to the pull request, or close and reopen it.',
    );
  }
  if (isTestMerge) return haveCommit(git, first);
  for (const depth of [0, 50, 1000, 2 ** 31 - 1]) {
    if (depth) await git.fetch([pull.base, pull.head], depth);
    const mergeBase = await git.mergeBase(pull.base);
    if (mergeBase === id && id !== pull.head) break;
    if (mergeBase) return mergeBase;
  }
  throw new UserError(
    `The checkout (${id.slice(0, 7)}) does not hold this pull request. Check out its merge commit or its head.`,
  );
}

async function baseOfWorkingTree(git: Git, branch: string | undefined): Promise<string> {
  for (const name of branch ? [branch] : ['origin/HEAD', 'origin/main', 'origin/master', 'main', 'master']) {
    const mergeBase = await git.optional('merge-base', '--end-of-options', name, 'HEAD');
    if (mergeBase) return mergeBase;
  }
  throw new UserError(
    branch
      ? `"${branch}" is not a branch or commit that shares history with HEAD. Fetch it first.`
      : 'The default branch cannot be found. Name it with --base, or plan every release with --all.',
  );
}

function findBase(git: Git, hint: BaseHint): Promise<string | undefined> | undefined {
  if (hint.type === 'pull-request') return baseOfPullRequest(git, hint);
  if (hint.type === 'commit') return haveCommit(git, hint.base, hint.optional);
  return hint.type === 'working-tree' ? baseOfWorkingTree(git, hint.branch) : undefined;
}

export async function openWorkspace(git: Git, hint: BaseHint): Promise<Workspace> {
  const isWorkingTree = hint.type === 'working-tree';
  const [commit, { submodules, absent }] = await Promise.all([findBase(git, hint), git.index(!isWorkingTree)]);
  const changes = commit ? await git.changes(commit, isWorkingTree ? undefined : 'HEAD') : new Map();
  const head = await Tree.over(git, absent);
  const chartFiles = async () => [
    ...(await git.files('Chart.yaml', '*/Chart.yaml')),
    ...submodules.flatMap((folder) => head.find(folder, 'Chart.yaml')),
  ];
  return {
    git,
    head,
    base: commit ? await Tree.over(git, new Map([...absent, ...changes])) : head,
    changed: new Set(changes.keys()),
    hasBase: commit !== undefined,
    // The action loads this file first, to start git early. What only later steps need stays out of it.
    committed: once(async () => (await import('./committed.ts')).Committed.read([git], changes)),
    chartFiles: once(chartFiles),
  };
}
