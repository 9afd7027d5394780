import { groupBy } from '../model/data/collections.ts';
import { code, codeList } from '../model/prose.ts';
import { type Finding, type Report, type ReportedRelease, releaseLabel } from '../model/report.ts';
import type { Secrets } from '../report/secrets.ts';
import { settleNeeds } from './gate.ts';

export const byLabel = (a: Parameters<typeof releaseLabel>[0], b: Parameters<typeof releaseLabel>[0]): number =>
  Number(releaseLabel(a) > releaseLabel(b)) - Number(releaseLabel(a) < releaseLabel(b));

export const distinctFindings = (findings: Finding[]): Finding[] =>
  [...new Map(findings.map((finding) => [`${finding.rule} ${finding.message}`, finding]))]
    .sort(([a], [b]) => Number(a > b) - Number(a < b))
    .map(([, finding]) => finding);

/** Every `count`th release, in an order that all shards agree on. */
export const shareOf = <T extends Parameters<typeof byLabel>[0]>(
  releases: T[],
  shard: { index: number; count: number },
): T[] => releases.toSorted(byLabel).filter((_, i) => i % shard.count === shard.index - 1);

function shardGaps(reports: [Report, ...Report[]]): string[] {
  const { environments } = reports[0].scope;
  const where = environments ? ` of ${codeList(environments)}` : '';
  const shards = reports.map(({ scope }) => scope.shard);
  const [first] = shards;
  if (!first || shards.includes(undefined)) return [];
  if (shards.some((shard) => shard?.count !== first.count || shard.of !== first.of)) {
    return [`The shards${where} did not split the same releases in the same way. Run them all again.`];
  }
  return Array.from({ length: first.count }, (_, i) => i + 1)
    .filter((index) => !shards.some((shard) => shard?.index === index))
    .map((index) => `The report of shard ${index}/${first.count}${where} is missing. Look at that job.`);
}

/** Joins the reports of shards or environments. Whatever they do not cover becomes an error. */
export function mergeReports(files: Map<string, Report>, commit: string, expected: string[], secrets: Secrets): Report {
  const reports = [...files.values()].filter((report) => report.commit === commit);
  const scopes = reports.map((report) => report.scope);
  const coversAll = scopes.some((scope) => !scope.environments);
  const missing = coversAll
    ? []
    : expected.filter((name) => !scopes.some((scope) => scope.environments?.includes(name)));
  const gaps = [
    ...(files.size ? [] : ['No file matches `merge-reports`. Download the reports of the plan jobs first.']),
    ...[...files]
      .filter(([, report]) => report.commit !== commit)
      .map(
        ([file, report]) =>
          `${code(file)} is from commit ${code(report.commit?.slice(0, 7) ?? 'unknown')}, not from ${code(commit.slice(0, 7))}.`,
      ),
    ...[...groupBy(reports, ({ scope }) => String(scope.environments?.toSorted())).values()].flatMap(shardGaps),
    ...missing.map((name) => `No report covers the environment ${code(name)}. Look at that job.`),
    ...(!coversAll && scopes.some((scope) => scope.skippedUnassigned)
      ? ['No report covers the affected releases that name no environment. Give them one.']
      : []),
  ];
  const key = (release: ReportedRelease) => `${release.cluster} ${releaseLabel(release)}`;
  const releases = new Map(reports.flatMap((report) => report.releases).map((release) => [key(release), release]));
  return {
    schemaVersion: 1,
    gate: 'fail',
    commit,
    helmVersion: reports.find((report) => report.helmVersion)?.helmVersion,
    scope: {},
    findings: distinctFindings([
      ...gaps.map(
        (message): Finding => ({ rule: 'incomplete-plan', severity: 'error', message: secrets.hide(message) }),
      ),
      ...reports.flatMap((report) => report.findings),
    ]),
    blockers: [],
    releases: settleNeeds([...releases.values()].sort(byLabel)),
  };
}
