import pLimit from 'p-limit';
import type { Cluster } from './adapters/cluster/cluster.ts';
import { createEngine, type Engine, type Tools } from './adapters/engine.ts';
import type { Committed } from './adapters/git/committed.ts';
import { Tree } from './adapters/git/tree.ts';
import type { Workspace } from './adapters/git/workspace.ts';
import type { Revision } from './adapters/helm/record.ts';
import { timed } from './adapters/system/debug.ts';
import { findingOfGap } from './checks/gaps.ts';
import { checkComparison, checkRelease, needsOf } from './checks/index.ts';
import { applyRules } from './checks/own-rules.ts';
import { judge, settleNeeds } from './gate/gate.ts';
import { mergeReports } from './gate/merge.ts';
import { attempt, UserError } from './model/errors.ts';
import type { Gap } from './model/gap.ts';
import type { Matcher } from './model/match.ts';
import type { Policy, Rule } from './model/policy.ts';
import { releaseOf, type Target } from './model/release.ts';
import { distinctFindings, type Report, releaseLabel } from './model/report.ts';
import { unguardedAccounts } from './observe/account.ts';
import { gatherFacts } from './observe/facts.ts';
import { locate } from './observe/locate.ts';
import type { Observation } from './observe/observation.ts';
import { observe, withFailure } from './observe/observe.ts';
import { observeRevision, observeRollback, type Rollback } from './observe/revisions.ts';
import { prepareTrace, traceRelease } from './observe/trace.ts';
import { traceRevisions } from './observe/trace-revisions.ts';
import { planComparison } from './plan/comparison.ts';
import { planRelease } from './plan/plan.ts';
import type { PlannedRelease } from './report/redactor.ts';
import { type Hiding, keepForReport, makeReport } from './report/report.ts';
import { type Selection, selectReleases } from './sources/index.ts';
import { scopeOf, shareOf } from './sources/shards.ts';
import type { PlanRequest } from './sources/source.ts';

/* The stages, in order. The action and the CLI both end up here. */

/** Enough releases at a time to hide the network's latency, and few enough to keep memory flat. */
const RELEASES_AT_ONCE = 12;

/** What a host gives a run. */
export interface Services extends Tools, Hiding {
  /** Why there are no `clusters`. */
  offline?: { reason: string; isChosen: boolean };
  onProgress?(done: number, total: number): void;
}

interface Run {
  engine: Engine;
  services: Services;
  rules: Rule[];
  ignore: Matcher[];
}

async function examine(observation: Observation, { engine, services, rules, ignore }: Run): Promise<PlannedRelease> {
  const label = releaseLabel(observation.snapshot);
  const plan = await timed(`plan ${label}`, () => planRelease(observation.snapshot, ignore));
  const [facts, trace] = await Promise.all([
    timed(`facts ${label}`, () => gatherFacts((known) => needsOf(plan, known), observation)),
    services.secrets.reveals ? undefined : timed(`trace ${label}`, () => traceRelease(plan, observation, engine)),
  ]);
  const findings = await timed(`check ${label}`, () => locate(checkRelease(plan, facts), plan, observation, engine));
  return keepForReport(plan, [...findings, ...applyRules(plan, rules)], trace, services.secrets);
}

async function runStages(target: Target, run: Run): Promise<PlannedRelease[]> {
  const onChange = run.services.secrets.reveals ? undefined : prepareTrace;
  const observation = await timed(`observe ${releaseLabel(releaseOf(target))}`, () =>
    observe(target, run.engine, onChange),
  );
  if (!observation) return [];
  const result = await attempt(examine(observation, run));
  // The cluster can still fail while it is asked for facts.
  return [
    result instanceof UserError ? await examine(await withFailure(observation, result, run.engine), run) : result,
  ];
}

async function planTargets({ targets, gaps }: Selection, run: Run): Promise<Report> {
  const { engine, services } = run;
  const plannedAt = new Date().toISOString();
  let done = 0;
  const planning = pLimit(RELEASES_AT_ONCE).map(targets, async (target) => {
    const planned = await runStages(target, run);
    services.onProgress?.(++done, targets.length);
    return planned;
  });
  // Without helm no release can be planned, so that ends the run. Git's listing is started early to overlap.
  const [planned, unguarded, helm] = targets.length
    ? await Promise.all([planning, unguardedAccounts(targets, engine), engine.helm(), engine.committed()])
    : [[], []];
  const offline: Gap[] = services.offline && targets.length ? [{ type: 'no-cluster', ...services.offline }] : [];
  const drafts = [...unguarded, ...gaps, ...offline].map(findingOfGap);
  const report = await timed('report', () => makeReport(settleNeeds(planned.flat()), drafts, services));
  return { ...report, helmVersion: helm?.version, plannedAt };
}

export interface RepositoryRequest extends PlanRequest {
  shard?: { index: number; count: number };
  /** A pull request or merge group, where only what the change causes may block. */
  isChange: boolean;
}

/** Plans the releases of a repository that a change affects. */
export async function planRepository(request: RepositoryRequest, given: Services): Promise<Report> {
  const { workspace, settings, environments, shard } = request;
  const { policy, ignore } = settings.trust;
  const services = { ...given, contextLines: given.contextLines ?? settings.head['context-lines'] };
  const engine = createEngine(workspace, services, settings.files);
  const all = request.all || !workspace.hasBase;
  const selection = await timed('sources', () => selectReleases({ ...request, all }, engine));
  const report = await planTargets(shard ? shareOf(selection, shard) : selection, {
    engine,
    services,
    rules: policy.rules,
    ignore,
  });
  return judge({ ...report, scope: scopeOf(selection, environments, shard) }, policy, request.isChange);
}

/** The caller asks about this one upgrade, so it will not wait for a running one to end. */
const ONE_UPGRADE: Policy = { failOn: new Set(['release-pending']), rules: [], optional: new Set() };

/** Plans one `helm upgrade`, whose paths may lead anywhere. */
export async function planUpgrade(
  target: Target,
  committed: Workspace['committed'],
  services: Services,
): Promise<Report> {
  const tree = new Tree(process.cwd(), { confined: false });
  const engine = createEngine({ head: tree, base: tree, changed: new Set(), committed }, services);
  const report = await planTargets({ targets: [target], gaps: [] }, { engine, services, rules: [], ignore: [] });
  return judge(report, ONE_UPGRADE, false);
}

export interface Comparison {
  from: { revision: Revision; isLive: boolean };
  to: { revision: Revision; isLive: boolean };
  cluster: Cluster;
  committed: Committed;
  publicValues: string[];
}

export async function compareRevisions(
  { from, to, cluster, committed, publicValues }: Comparison,
  hiding: Hiding,
): Promise<Report> {
  const read = async ({ revision, isLive }: Comparison['from']) => ({
    snapshot: await observeRevision(revision, cluster),
    isLive,
  });
  const plan = planComparison(...(await Promise.all([read(from), read(to)])));
  const trace = await traceRevisions(plan, [from.revision, to.revision], committed, publicValues);
  return makeReport([keepForReport(plan, checkComparison(plan), trace, hiding.secrets)], [], hiding);
}

/** Plans `helm rollback` from the newest revision to another. */
export async function planRollback(
  rollback: Rollback,
  committed: Committed,
  publicValues: string[],
  hiding: Hiding,
): Promise<Report> {
  const plannedAt = new Date().toISOString();
  const observation = await observeRollback(rollback);
  const plan = planRelease(observation.snapshot);
  const [facts, trace] = await Promise.all([
    gatherFacts((known) => needsOf(plan, known), observation),
    traceRevisions(plan, [rollback.newest, rollback.target], committed, publicValues),
  ]);
  const report = makeReport([keepForReport(plan, checkRelease(plan, facts), trace, hiding.secrets)], [], hiding);
  return judge({ ...report, helmVersion: rollback.helm.version, plannedAt }, ONE_UPGRADE, false);
}

/** Joins the reports of several jobs into one that is still to be judged. */
export function joinReports(files: Map<string, Report>, commit: string, expected: string[], hiding: Hiding): Report {
  const { report, gaps } = mergeReports(files, commit, expected);
  const { findings } = makeReport([], gaps.map(findingOfGap), hiding);
  return { ...report, findings: distinctFindings([...findings, ...report.findings]) };
}
