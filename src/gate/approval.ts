import { digest } from '../model/bytes.ts';
import type { Blocker, Report } from '../model/report.ts';
import { gateOf } from './gate.ts';

export type LabelKind = 'approval' | 'override';

/** For each kind of label, fingerprints of what was blocking when it was added. */
export type Approvals = Partial<Record<LabelKind, string[]>>;

export interface Labels {
  names: Partial<Record<LabelKind, string>>;
  present: string[];
  /** Labels that accept what blocks now: the one whose addition started this run. */
  added: string[];
}

/** The fingerprints share the comment with the plan. Beyond this many, one stands for the exact set. */
const MOST_FINGERPRINTS = 1000;

const hash = (text: string) => digest(text).slice(0, 12);

/** No commit, and no values but what is gained, so that it survives a rebase. Comments store it. */
export const fingerprint = ({ rule, release, resource, path, item }: Omit<Blocker, 'needs'>): string =>
  hash(JSON.stringify(item ? [rule, release, resource, item, 'item'] : [rule, release, resource, path]));

/** Accepts the blockers that a label covers. Returns the judged report, and the approvals to remember. */
export function applyLabels(report: Report, labels: Labels, remembered: Approvals): [Report, Approvals] {
  const approvals: Approvals = {};
  let { blockers } = report;
  for (const kind of ['approval', 'override'] as const) {
    const name = labels.names[kind];
    // GitHub compares label names without case.
    const isLabel = (other?: string) => name !== undefined && other?.toLowerCase() === name.toLowerCase();
    if (!labels.present.some(isLabel)) continue;
    const covers = ({ needs }: Blocker) => needs === 'approval' || needs === kind;
    const current = [...new Set(blockers.filter(covers).map(fingerprint))].sort();
    const wholeSet = hash(current.join());
    const fresh = current.length > MOST_FINGERPRINTS ? [wholeSet] : current;
    approvals[kind] = labels.added.some(isLabel) ? fresh : remembered[kind];
    const accepted = new Set(approvals[kind]?.includes(wholeSet) ? current : approvals[kind]);
    blockers = blockers.map((blocker) =>
      covers(blocker) && accepted.has(fingerprint(blocker))
        ? { ...blocker, acceptedBy: blocker.acceptedBy ?? name }
        : blocker,
    );
  }
  return [{ ...report, blockers, gate: gateOf(blockers) }, approvals];
}
