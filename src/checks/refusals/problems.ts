import { formatPath } from '../../model/data/path.ts';
import type { Facts } from '../../model/facts.ts';
import type { Draft } from '../../model/finding.ts';
import { leadingCause, type Problem, type ResourcePlan } from '../../model/plan.ts';
import { code, codeList } from '../../model/prose.ts';
import type { Upgrade } from '../../model/snapshot.ts';

function findingsOf({ type, path, reason, cause }: Problem, plan: ResourcePlan, isStrict: boolean): Draft[] {
  const draft = (rule: Draft['rule'], rest: string): Draft => ({
    rule,
    cause: leadingCause(plan.changes),
    about: plan,
    path,
    message: `${path.length ? code(formatPath(path)) : 'It'} ${rest}`,
  });
  const refusal = draft('server-rejected', `${reason}. The API server will refuse it.`);
  switch (type) {
    case 'mistyped':
    case 'invalid':
      return [refusal];
    case 'null':
      return isStrict ? [refusal] : [];
    case 'unknown':
      return [isStrict ? refusal : draft('unknown-field', `${reason}. The API server will drop it.`)];
    case 'duplicate': {
      const warning = draft('duplicate', `${reason}. Remove one, or Helm may keep the wrong entry.`);
      return isStrict ? [refusal, warning] : [warning];
    }
    case 'unpatchable':
      return [draft('server-rejected', `${reason}. Correct that, or replace the object.`)];
    case 'misapplied': {
      const rest = `will not be as the chart says: a client-side upgrade tells items apart by ${code(reason)} alone, and several share one. Edit the object by hand, or deploy server-side.`;
      return [{ ...draft('duplicate', rest), cause: cause === 'drift' ? 'undeployed' : cause }];
    }
  }
}

/** What a custom resource's CRD rules out, and where that could not be told. */
export function brokenCustomRules(plan: ResourcePlan, facts: Facts): Draft[] {
  const { problems = [], unverified = [] } = facts.customRules(plan) ?? {};
  const refusals = problems.flatMap((problem) => findingsOf(problem, plan, false));
  if (refusals.length || !unverified.length) return refusals;
  const places = codeList([...new Set(unverified.map((path) => formatPath(path) || plan.doc.kind))]);
  return [
    {
      rule: 'not-verified',
      about: plan,
      message: `Its CRD has rules for ${places} that only the API server can evaluate.`,
    },
  ];
}

/** What is wrong in an object's own text. */
export function invalidFields(plan: ResourcePlan, { method }: Upgrade): Draft[] {
  // One wrong type makes the checks of values around it meaningless.
  const isMistyped = plan.problems.some(({ type }) => type === 'mistyped');
  return plan.problems
    .filter(({ type }) => !isMistyped || type !== 'invalid')
    .flatMap((problem) => findingsOf(problem, plan, method === 'server-side'));
}
