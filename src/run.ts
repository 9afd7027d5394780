import pLimit from 'p-limit';
import type { Clusters } from './cluster/cluster.ts';
import type { Rule } from './config/schema.ts';
import type { Settings } from './config/settings.ts';
import type { Engine } from './gather/engine.ts';
import { planRelease } from './gather/release.ts';
import { selectTargets } from './gather/targets.ts';
import type { Helm } from './helm/binary.ts';
import { Downloads } from './helm/downloads.ts';
import { ChartLoader } from './helm/loader.ts';
import { sopsDecrypter } from './helm/sops.ts';
import type { Draft } from './policy/catalog.ts';
import { judge, settleNeeds } from './policy/gate.ts';
import { byLabel, distinctFindings, shareOf } from './policy/merge.ts';
import { applyRules } from './policy/rules.ts';
import { type PlannedRelease, Redactor } from './redact/report.ts';
import type { Secrets } from './redact/secrets.ts';
import { releaseOf, type Target } from './repo/select.ts';
import type { Tree } from './repo/tree.ts';
import type { Workspace } from './repo/workspace.ts';
import { type Report, releaseLabel } from './report.ts';
import { digest } from './text.ts';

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
