import type { Rule } from '../config/schema.ts';
import {
  type Blocker,
  type Cause,
  counts,
  type Finding,
  isWrite,
  type Report,
  type ReportedRelease,
  releaseLabel,
  resourceLabel,
} from '../report.ts';
import { noPlanRules, severities } from './catalog.ts';
import { applyRules } from './rules.ts';

export interface Policy {
  failOn: ReadonlySet<string>;
  rules: Rule[];
  /** Environments with `required: false`. */
  optional: ReadonlySet<string>;
}

export const failOnKeywords: readonly string[] = ['error', 'warning', 'change', 'delete', 'drift', 'never'];

/** What is wrong with a `fail-on` list, if anything. */
export function unknownFailOn(names: string[], rules: Rule[]): string | undefined {
  const known = [...failOnKeywords, ...Object.keys(severities), ...rules.map((rule) => rule.name)];
  const unknown = names.find((name) => !known.includes(name));
  return unknown && `has "${unknown}", which is none of ${failOnKeywords.join(', ')}, nor the name of a rule.`;
}

/** Drops the findings that another release of the same cluster resolves, and adds those of the user's rules. */
function completeFindings(release: ReportedRelease, all: ReportedRelease[], rules: Rule[]): Finding[] {
  const isProvided = (need: string) =>
    all.some((other) => other !== release && other.cluster === release.cluster && other.provides?.includes(need));
  const builtIn = release.findings.filter(({ rule, needs }) => rule in severities && !(needs && isProvided(needs)));
  return [...builtIn, ...applyRules(release, rules)];
}

function findBlockers({ findings, releases }: Report, { failOn, optional }: Policy, isChange: boolean): Blocker[] {
  const isOurs = (cause?: Cause) => !isChange || cause === 'pr';
  const ofFindings = (list: Finding[], release?: ReportedRelease) =>
    list.flatMap(({ rule, severity, cause, resource, path }): Blocker[] => {
      const place = { rule, release: release && releaseLabel(release), resource, path };
      if (severity === 'error') {
        const blocks = !failOn.has('never') || failOn.has('error') || failOn.has(rule);
        const needs = noPlanRules.includes(rule) ? 'fix' : 'override';
        return blocks && !optional.has(release?.environment ?? '') ? [{ ...place, needs }] : [];
      }
      // A finding with no cause is about the release or the run. It blocks a pull request only when it is named.
      const blocks = failOn.has(rule) ? isOurs(cause ?? 'pr') : failOn.has(severity) && isOurs(cause);
      return blocks ? [{ ...place, needs: 'approval' }] : [];
    });

  const ofChanges = (release: ReportedRelease) =>
    release.resources.flatMap((resource) =>
      resource.changes.flatMap((change): Blocker[] => {
        const ours = isWrite(resource.action) && counts(change) && isOurs(change.cause);
        const applies = {
          delete: ours && resource.action === 'delete',
          change: ours,
          drift: !change.ignored && (change.drift !== undefined || change.cause === 'drift'),
        };
        const rule = Object.entries(applies).find(([name, holds]) => holds && failOn.has(name))?.[0];
        const place = { release: releaseLabel(release), resource: resourceLabel(resource, release.namespace) };
        return rule ? [{ rule, ...place, path: change.path || undefined, needs: 'approval' }] : [];
      }),
    );

  return [
    ...ofFindings(findings),
    ...releases.flatMap((release) => [...ofFindings(release.findings, release), ...ofChanges(release)]),
  ];
}

export const gateOf = (blockers: Blocker[]): Report['gate'] => (blockers.every((b) => b.acceptedBy) ? 'pass' : 'fail');

/**
 * Judges a whole report, from one job or merged from several. `isChange`: it is about a pull request or merge group,
 * where only what that change causes may block.
 */
export function judge(report: Report, policy: Policy, isChange: boolean): Report {
  const releases = report.releases.map((release) => ({
    ...release,
    findings: completeFindings(release, report.releases, policy.rules),
  }));
  const blockers = findBlockers({ ...report, releases }, policy, isChange);
  return { ...report, gate: gateOf(blockers), blockers, releases };
}
