import { groupBy } from '../model/data/collections.ts';
import { code, codeList } from '../model/prose.ts';
import type { Blocker, Report } from '../model/report.ts';

export interface LabelNames {
  approval?: string;
  override?: string;
  /** Labels that the pull request has. */
  present?: string[];
}

const MOST_RULES = 8;

function describeBlockers(blockers: Blocker[]): string[] {
  const groups = [...groupBy(blockers, (blocker) => blocker.rule)];
  const lines = groups.slice(0, MOST_RULES).map(([rule, group]) => {
    const places = group.map(({ release, resource, path }) => [release, resource, path].filter(Boolean).join(' '));
    const list = codeList([...new Set(places)].filter(Boolean));
    return `${code(rule)}${list ? `: ${list}` : ''}`;
  });
  return groups.length > MOST_RULES ? [...lines, `${groups.length - MOST_RULES} more rules`] : lines;
}

/** What blocks the gate and how to proceed, and what a label has accepted. */
export function explainGate(
  { blockers }: Report,
  labels: LabelNames,
): { blocked: string[]; advice: string[]; accepted: string[] } {
  const open = blockers.filter((blocker) => !blocker.acceptedBy);
  const needs = (kind: Blocker['needs']) => open.some((blocker) => blocker.needs === kind);
  const add = (label: string) =>
    labels.present?.includes(label)
      ? `remove the label ${code(label)} and add it again, since this is new to it`
      : `add the label ${code(label)}`;
  const approval = labels.approval ?? labels.override;
  const advice: string[] = [];
  if (needs('fix')) advice.push('Fix the cause, and run the check again.');
  if (needs('override')) {
    const otherwise = labels.override
      ? ` or, if the deploy has a manual step for this, ${add(labels.override)}`
      : ', or mend the cluster and run the check again';
    advice.push(`Push a fix${otherwise}.`);
  }
  if (needs('approval')) {
    const withoutLabel = 'Change what `fail-on` blocks, or set `approve-label` so that a label can accept it.';
    advice.push(approval ? `If this is intended, ${add(approval)}.` : withoutLabel);
  }
  const accepted = [
    ...groupBy(
      blockers.filter((blocker) => blocker.acceptedBy),
      (blocker) => blocker.acceptedBy ?? '',
    ),
  ];
  return {
    blocked: describeBlockers(open),
    advice,
    accepted: accepted.map(
      ([label, group]) => `The label ${code(label)} accepts ${describeBlockers(group).join('; ')}.`,
    ),
  };
}
