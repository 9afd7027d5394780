import { count, listOf } from '../model/prose.ts';
import { allFindings, hasUncomparedEdit, type Report, type ReportedRelease } from '../model/report.ts';
import { hasChanges, willFail } from './verdict.ts';

/** "2 of 5 releases", or undefined if none passes the test. */
function shareWhere({ releases }: Report, test: (release: ReportedRelease) => boolean | undefined): string | undefined {
  const n = releases.filter(test).length;
  if (n === 0) return undefined;
  return n === releases.length ? count(n, 'release') : `${n} of ${releases.length} releases`;
}

function problemsOf(report: Report): string[] {
  const problems: string[] = [];
  const failing = shareWhere(report, willFail);
  const broken = shareWhere(report, (release) => release.status === 'error');
  const errors = report.findings.filter(({ severity }) => severity === 'error').map(({ rule }) => rule);
  if (errors.includes('unguarded-account')) problems.push('the account is not guarded');
  if (errors.some((rule) => rule !== 'unguarded-account')) problems.push('the plan is incomplete');
  if (failing) problems.push(`${failing} will fail to deploy`);
  if (broken) problems.push(`${broken} could not be planned`);
  return problems;
}

function outcomeOf(report: Report): string {
  const changing = shareWhere(report, hasChanges);
  if (changing) return `${changing} will change`;
  const removed = shareWhere(report, (release) => release.status === 'removed');
  if (removed) return `${removed} left the repository`;
  const uncompared = shareWhere(report, (release) => release.uncompared);
  if (uncompared) return `${uncompared} may change: some values could not be compared`;
  return report.releases.length
    ? `no changes to ${count(report.releases.length, 'release')}`
    : 'no release is affected';
}

/** Nothing warns, and nothing that decides the result was out of sight. */
function isClean(report: Report): boolean {
  const isInDoubt = (release: ReportedRelease) =>
    release.uncompared && (!hasChanges(release) || hasUncomparedEdit(release));
  return (
    !report.releases.some(isInDoubt) &&
    allFindings(report).every(({ severity, partial }) => severity === 'notice' && !partial)
  );
}

export function headline(report: Report): string {
  const isBlocked = report.gate === 'fail';
  const problems = problemsOf(report);
  if (problems.length) return `${isBlocked ? '❌' : '⚠️'} Helm Plan: ${listOf(problems)}`;
  const isPartial = allFindings(report).some((finding) => finding.partial);
  const outcome = outcomeOf(report) + (isPartial ? ', but the plan is partial' : '');
  if (isBlocked) return `⛔ Helm Plan: ${outcome}, blocked by policy`;
  return `${isClean(report) ? '✅' : '⚠️'} Helm Plan: ${outcome}`;
}
