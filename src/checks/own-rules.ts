import { forEachLeaf, formatPath } from '../model/data/path.ts';
import type { RuleMatch } from '../model/finding.ts';
import { matches } from '../model/match.ts';
import type { Change, ReleasePlan, ResourcePlan } from '../model/plan.ts';
import type { Rule } from '../model/policy.ts';
import { isWrite } from '../model/report.ts';
import type { Snapshot } from '../model/snapshot.ts';

/** A change touches its own path and, if a whole object or list item comes or goes, every field inside. */
function pathsIn({ path, before, after }: Change): string[] {
  const paths = [formatPath(path)];
  for (const side of [before, after]) forEachLeaf(side, (_, inner) => paths.push(formatPath(inner)), path);
  return paths;
}

function matchesOf(rule: Rule, plan: ResourcePlan, release: Snapshot): RuleMatch[] {
  const { when, severity = 'warning', message = `It matches the rule \`${rule.name}\`.` } = rule;
  if (!isWrite(plan.action) && when.action === undefined) return [];
  const { kind, name, namespace, source } = plan.doc;
  const subject = {
    environment: release.environment,
    release: release.name,
    kind,
    name,
    namespace,
    action: plan.action,
  };
  const found = new Map<string, RuleMatch>();
  for (const change of plan.changes) {
    const { cause } = change;
    if (change.ignored || (cause === 'generated' && when.cause === undefined)) continue;
    if (!matches(when, { ...subject, cause }, () => pathsIn(change))) continue;
    // With a path in the rule, each field is its own finding, so that approving one does not approve the next.
    const path = when.path ? change.path : [];
    const file = release.files[source];
    found.set(`${cause} ${formatPath(path)}`, { rule: rule.name, severity, cause, message, about: plan, path, file });
  }
  return [...found.values()];
}

/** Findings from the config's own `rules`. They see the plan before anything in it is hidden. */
export const applyRules = ({ resources, snapshot }: ReleasePlan, rules: Rule[]): RuleMatch[] =>
  rules.flatMap((rule) => resources.flatMap((plan) => matchesOf(rule, plan, snapshot)));
