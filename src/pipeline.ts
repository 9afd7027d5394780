import pLimit from 'p-limit';
import type { Clusters } from './adapters/cluster/cluster.ts';
import type { Engine } from './adapters/engine.ts';
import type { Tree } from './adapters/git/tree.ts';
import type { Workspace } from './adapters/git/workspace.ts';
import type { Helm } from './adapters/helm/binary.ts';
import { Downloads } from './adapters/helm/downloads.ts';
import { ChartLoader } from './adapters/helm/loader.ts';
import { sopsDecrypter } from './adapters/helm/sops.ts';
import { applyRules } from './checks/own-rules.ts';
import { judge, settleNeeds } from './gate/gate.ts';
import { byLabel, distinctFindings, shareOf } from './gate/merge.ts';
import { digest } from './model/bytes.ts';
import type { Draft } from './model/finding.ts';
import { type Report, releaseLabel } from './model/report.ts';
import { planRelease } from './observe/observe.ts';
import { type PlannedRelease, Redactor } from './report/redactor.ts';
import type { Secrets } from './report/secrets.ts';
import type { Rule } from './sources/config/schema.ts';
import type { Settings } from './sources/config/settings.ts';
import { selectTargets } from './sources/index.ts';
import { releaseOf, type Target } from './sources/select.ts';

/* The pipeline: config → select → gather → plan → judge → redact. The action and the CLI both end up here. */

const DEFAULT_CONTEXT_LINES = 3;
/** Enough releases at a time to hide the network's latency, and few enough to keep memory flat. */
const RELEASES_AT_ONCE = 12;

export interface Services {
  helm(): Promise<Helm>;
  /** Undefined: compare with the base side, for the reason in `whyNoCluster`. */
  clusters: Clusters | undefined;
  whyNoCluster?: string;
  isOfflineByChoice?: boolean;
  secrets: Secrets;
  /** A fork's files must not be given to a program that has the runner's keys. */
  mayDecrypt: boolean;
  timeoutSeconds: number;
  contextLines?: number;
  onProgress?(done: number, total: number): void;
}

export function createEngine(
  { head, base, changed, committed }: Pick<Workspace, 'head' | 'base' | 'changed' | 'committed'>,
  services: Services,
  settings?: Settings,
): Engine {
  const downloads = new Downloads(services.helm, services.timeoutSeconds);
  const originOf = (tree: Tree, config?: Buffer) => ({ tree, config, charts: new ChartLoader(tree, downloads) });
  const origin = originOf(head, settings?.files.head);
  return {
    ...services,
    head: origin,
    base: base === head ? origin : originOf(base, settings?.files.base),
    changed,
    committed,
    decrypt: services.mayDecrypt ? sopsDecrypter(services.timeoutSeconds) : async () => undefined,
    ignore: settings?.trust.ignore ?? [],
  };
}

/** Redaction comes last and once, because a secret that one release has in clear may show in another. */
export function reportOf(
  planned: PlannedRelease[],
  drafts: Draft[],
  { secrets, contextLines = DEFAULT_CONTEXT_LINES }: Pick<Services, 'secrets' | 'contextLines'>,
  rules: Rule[] = [],
): Report {
  const judged = settleNeeds(planned).map((release) => ({
    ...release,
    findings: [...release.findings, ...applyRules(release, rules)],
  }));
  const redactor = new Redactor(secrets, contextLines);
  return {
    schemaVersion: 1,
    gate: 'pass',
    scope: {},
    findings: distinctFindings(drafts.map((draft) => redactor.finding(draft))),
    blockers: [],
    releases: judged.map((release) => Redactor.release(release, secrets, contextLines)).sort(byLabel),
  };
}

export async function planTargets(
  targets: Target[],
  drafts: Draft[],
  engine: Engine,
  services: Services,
  rules: Rule[] = [],
): Promise<Report> {
  let done = 0;
  const results = await pLimit(RELEASES_AT_ONCE).map(targets, async (target) => {
    const planned = await planRelease(target, engine);
    services.onProgress?.(++done, targets.length);
    return planned ?? [];
  });
  const message = `This plan compares the change with its base, not with a cluster: ${services.whyNoCluster}. It cannot see drift, undeployed changes or most failures.`;
  const offline: Draft[] =
    engine.clusters || !targets.length ? [] : [{ rule: 'no-cluster', partial: !services.isOfflineByChoice, message }];
  const report = reportOf(results.flat(), [...drafts, ...offline], services, rules);
  return { ...report, helmVersion: targets.length ? (await engine.helm()).version : undefined };
}

export interface Request {
  workspace: Workspace;
  settings: Settings;
  environments: string[];
  all: boolean;
  shard?: { index: number; count: number };
  /** A pull request or merge group, where only what the change causes may block. */
  isChange: boolean;
  helmfile(): Promise<string>;
}

/** Plans the releases of a repository that a change affects. */
export async function planRepository(request: Request, services: Services): Promise<Report> {
  const { workspace, settings, environments, shard } = request;
  const { trust } = settings;
  const engine = createEngine(workspace, services, settings);
  const selection = { ...request, trust, config: settings, all: request.all || !workspace.hasBase };
  const { targets, findings, skippedUnassigned } = await selectTargets(selection, engine);

  const labelled = targets.map((target) => ({ ...releaseOf(target), target }));
  const share = shard ? shareOf(labelled, shard).map(({ target }) => target) : targets;
  const contextLines = services.contextLines ?? settings.head['context-lines'];
  const report = await planTargets(
    share,
    [...findings, ...trust.notices],
    engine,
    { ...services, contextLines },
    trust.policy.rules,
  );
  const scope = {
    environments: environments.length ? environments : undefined,
    skippedUnassigned: skippedUnassigned || undefined,
    shard: shard && { ...shard, of: digest(labelled.map(releaseLabel).sort().join()).slice(0, 12) },
  };
  return judge({ ...report, scope }, trust.policy, request.isChange);
}
