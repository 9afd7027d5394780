import { groupBy } from '../model/data/collections.ts';
import type { Gap } from '../model/gap.ts';
import { byLabel, type Report, type ReportedRelease, releaseLabel } from '../model/report.ts';
import { settleNeeds } from './gate.ts';

function shardGaps(reports: [Report, ...Report[]]): Gap[] {
  const { environments } = reports[0].scope;
  const shards = reports.map(({ scope }) => scope.shard);
  const [first] = shards;
  if (!first || shards.includes(undefined)) return [];
  const { count } = first;
  if (shards.some((shard) => shard?.count !== count || shard.of !== first.of))
    return [{ type: 'shards-disagree', environments }];
  return Array.from({ length: count }, (_, i) => i + 1)
    .filter((index) => !shards.some((shard) => shard?.index === index))
    .map((index) => ({ type: 'missing-shard', index, count, environments }));
}

function environmentGaps(reports: Report[], expected: string[]): Gap[] {
  const scopes = reports.map((report) => report.scope);
  if (scopes.some((scope) => !scope.environments)) return [];
  const gaps: Gap[] = expected
    .filter((name) => !scopes.some((scope) => scope.environments?.includes(name)))
    .map((name) => ({ type: 'missing-environment', name }));
  if (scopes.some((scope) => scope.skippedUnassigned)) gaps.push({ type: 'missing-unassigned' });
  return gaps;
}

/** Joins the reports of shards or environments, and tells what they do not cover. */
export function mergeReports(
  files: Map<string, Report>,
  commit: string,
  expected: string[],
): { report: Report; gaps: Gap[] } {
  const reports = [...files.values()].filter((report) => report.commit === commit);
  const byEnvironments = groupBy(reports, ({ scope }) => String(scope.environments?.toSorted()));
  const gaps = [...[...byEnvironments.values()].flatMap(shardGaps), ...environmentGaps(reports, expected)];
  if (!files.size) gaps.push({ type: 'no-reports' });
  for (const [file, report] of files) {
    if (report.commit !== commit)
      gaps.push({ type: 'report-of-other-commit', file, commit: report.commit, wanted: commit });
  }
  const keyOf = (release: ReportedRelease) => `${release.cluster} ${releaseLabel(release)}`;
  const releases = new Map(reports.flatMap((report) => report.releases).map((release) => [keyOf(release), release]));
  const report: Report = {
    schemaVersion: 1,
    gate: 'fail',
    commit,
    helmVersion: reports.find((part) => part.helmVersion)?.helmVersion,
    plannedAt: reports.flatMap((part) => part.plannedAt ?? []).sort()[0],
    scope: {},
    findings: reports.flatMap((part) => part.findings),
    blockers: [],
    releases: settleNeeds([...releases.values()].sort(byLabel)),
  };
  return { report, gaps };
}
