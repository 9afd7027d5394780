import type { Facts, Verdict } from '../model/facts.ts';
import { type Draft, severities } from '../model/finding.ts';
import { typeOf } from '../model/objects/kinds.ts';
import { leadingCause, type ResourcePlan } from '../model/plan.ts';
import { code } from '../model/prose.ts';
import { isWrite } from '../model/report.ts';
import type { Check, FullPlan } from './check.ts';
import { isClosed, namespaceObject, namespacesNeededBy } from './missing-namespace.ts';
import { refusedBySettings, settingsNeededBy } from './refusals/cluster-settings.ts';
import { immutableFields } from './refusals/immutable.ts';
import { fieldConflicts, foreignOwnership } from './refusals/ownership.ts';
import { brokenCustomRules, invalidFields } from './refusals/problems.ts';

function predicted(plan: ResourcePlan, { objects, snapshot }: FullPlan, facts: Facts): Draft[] {
  const isOurs = plan.foreignOwner === undefined;
  const found = [
    ...foreignOwnership(plan),
    ...fieldConflicts(plan),
    ...(isOurs ? immutableFields(plan) : []),
    ...invalidFields(plan, objects.upgrade),
  ];
  return found.length || !snapshot.cluster ? found : refusedBySettings(plan, facts);
}

function fromVerdict(plan: ResourcePlan, verdict: Verdict, { resources }: FullPlan): Draft[] {
  if (!('reason' in verdict)) return [];
  const { result, reason, field, isImmutable } = verdict;
  // The dry run cannot see the other objects that the same upgrade creates.
  const isNamed = ({ action, doc }: ResourcePlan) =>
    action === 'create' && doc.name !== plan.doc.name && reason.includes(doc.name);
  if (/not found|no PriorityClass/.test(reason) && resources.some(isNamed)) return [];
  if (result === 'unclear') {
    return [
      {
        rule: 'not-verified',
        about: plan,
        message: 'The server dry run gave no verdict:',
        detail: reason.split('\n')[0],
      },
    ];
  }
  const refusal = isImmutable ? 'immutable-field' : 'server-rejected';
  return [
    {
      rule: result === 'conflict' ? 'field-conflict' : refusal,
      cause: leadingCause(plan.changes),
      about: plan,
      path: plan.changes[0]?.path,
      message: `The API server refuses ${field ? code(field.replace(/^\./, '')) : 'it'} in a dry run. Correct what it names:`,
      detail: reason,
    },
  ];
}

/** The server would judge the objects of a redefined kind by the old CRD. */
function canBeTried(plan: ResourcePlan, { objects }: FullPlan): boolean {
  const kind = objects.kinds[typeOf(plan.doc)];
  return plan.request !== undefined && kind?.served !== undefined && !kind.isRedefined;
}

/** In a namespace that does not exist yet or is being deleted, a dry run says only that. */
function verdictOn(plan: ResourcePlan, facts: Facts): Verdict | undefined {
  const { namespace } = plan.doc;
  return isClosed(namespace, facts) ? undefined : facts.dryRun(plan);
}

/** Whether the server has been asked, if it could be, and has not judged the object. */
export function isLeftToUs(plan: ResourcePlan, release: FullPlan, facts: Facts): boolean {
  if (!isWrite(plan.action) || !plan.states.next) return false;
  if (!canBeTried(plan, release)) return true;
  const result = facts.dryRun(plan)?.result;
  return result !== undefined && (!verdictOn(plan, facts) || result === 'not-allowed' || result === 'unclear');
}

/** The server knows best what it accepts. Our own message says better why it does not. */
function refusalsOf(plan: ResourcePlan, release: FullPlan, facts: Facts): Draft[] {
  const ours = predicted(plan, release, facts);
  const verdict = verdictOn(plan, facts);
  if (verdict?.result === 'accepted')
    return ours.filter(({ rule }) => rule !== 'immutable-field' && rule !== 'server-rejected');
  const isExplained = ours.some(({ rule }) => severities[rule] === 'error');
  if (isExplained) return ours;
  return [...ours, ...brokenCustomRules(plan, facts), ...(verdict ? fromVerdict(plan, verdict, release) : [])];
}

/** Objects that Helm or the API server will refuse: predicted, and put to the server where the account may. */
export const refusedObjects: Check = {
  needs: (release, facts) => [
    ...release.resources.flatMap(settingsNeededBy),
    ...release.resources.filter((plan) => canBeTried(plan, release)).map((plan) => ({ dryRun: plan })),
    ...release.resources
      .filter((plan) => !plan.schema.goTyped && isLeftToUs(plan, release, facts))
      .map((plan) => ({ customRules: plan })),
    ...namespacesNeededBy(release).map((name) => ({ object: namespaceObject(name) })),
  ],
  run(release, facts) {
    const found = release.resources.flatMap((plan) => refusalsOf(plan, release, facts));
    if (!release.resources.some((plan) => verdictOn(plan, facts)?.result === 'not-allowed')) return found;
    const message =
      'The account may not make server dry runs, so admission policies were not checked. The command helm-plan access prints an account that may.';
    return [...found, { rule: 'not-verified', message, standing: true }];
  },
};
