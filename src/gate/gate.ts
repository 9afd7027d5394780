import { unacceptableRules } from '../model/finding.ts';
import type { Policy } from '../model/policy.ts';
import { HIDDEN } from '../model/prose.ts';
import {
  type Blocker,
  type Cause,
  counts,
  type Finding,
  hasUncomparedEdit,
  isWrite,
  type Report,
  type ReportedRelease,
  releaseLabel,
  resourceLabel,
} from '../model/report.ts';

interface Provider {
  cluster?: string;
  provides?: string[];
  findings: { needs?: string }[];
}

/** Drops the findings that another release of the same cluster resolves. */
export function settleNeeds<T extends Provider>(releases: T[]): T[] {
  return releases.map((release) => {
    const isProvided = (need: string) =>
      // Two hidden names need not be the same one.
      !need.includes(HIDDEN) &&
      releases.some(
        (other) => other !== release && other.cluster === release.cluster && other.provides?.includes(need),
      );
    return { ...release, findings: release.findings.filter(({ needs }) => !(needs && isProvided(needs))) };
  });
}

function findBlockers({ findings, releases }: Report, { failOn, optional }: Policy, isChange: boolean): Blocker[] {
  const isOurs = (cause?: Cause) => !isChange || cause === 'pr';
  const ofFindings = (list: Finding[], release?: ReportedRelease) =>
    list.flatMap(({ rule, severity, cause, resource, path, items = [undefined] }): Blocker[] => {
      const place = { rule, release: release && releaseLabel(release), resource, path };
      if (severity === 'error') {
        const blocks = !failOn.has('never') || failOn.has('error') || failOn.has(rule);
        const needs = unacceptableRules.includes(rule) ? 'fix' : 'override';
        return blocks && !optional.has(release?.environment ?? '') ? [{ ...place, needs }] : [];
      }
      // A finding with no cause is about the release or the run. It blocks a pull request only when it is named.
      const blocks = failOn.has(rule) ? isOurs(cause ?? 'pr') : failOn.has(severity) && isOurs(cause);
      return blocks ? items.map((item) => ({ ...place, item, needs: 'approval' })) : [];
    });

  const ofChanges = (release: ReportedRelease) =>
    release.resources.flatMap((resource) =>
      resource.changes.flatMap((change): Blocker[] => {
        const ours = isWrite(resource.action) && counts(change) && isOurs(change.cause);
        const applies = {
          delete: ours && resource.action === 'delete',
          change: ours,
          // A rollback, an upgrade by hand or an uninstall leaves the cluster behind the repository.
          drift:
            (!change.ignored && (change.drift !== undefined || change.cause === 'drift')) ||
            (!isChange && ours && change.cause === 'undeployed'),
        };
        const rule = Object.entries(applies).find(([name, holds]) => holds && failOn.has(name))?.[0];
        const place = { release: releaseLabel(release), resource: resourceLabel(resource, release.namespace) };
        return rule ? [{ rule, ...place, path: change.path || undefined, needs: 'approval' }] : [];
      }),
    );

  // An edit of an encrypted value is a change, though no object shows it.
  const ofUncompared = (release: ReportedRelease): Blocker[] =>
    failOn.has('change') && hasUncomparedEdit(release)
      ? [{ rule: 'change', release: releaseLabel(release), needs: 'approval' }]
      : [];

  return [
    ...ofFindings(findings),
    ...releases.flatMap((release) => [
      ...ofFindings(release.findings, release),
      ...ofChanges(release),
      ...ofUncompared(release),
    ]),
  ];
}

export const gateOf = (blockers: Blocker[]): Report['gate'] => (blockers.every((b) => b.acceptedBy) ? 'pass' : 'fail');

/**
 * Judges a whole report, from one job or merged from several, by fields that are never hidden. `isChange`: it is about
 * a pull request or merge group, where only what that change causes may block.
 */
export function judge(report: Report, policy: Policy, isChange: boolean): Report {
  const blockers = findBlockers(report, policy, isChange);
  return { ...report, gate: gateOf(blockers), blockers };
}
