import { code, codeList, count, listOf } from '../model/prose.ts';
import { type ReportedChange, type ReportedRelease, resourceLabel } from '../model/report.ts';

export const isVersionLabel = (change: ReportedChange): boolean => Boolean(change.folded || change.label);

/** Sentences for the changes that a release's diffs leave out. */
export function notesOf({ resources, namespace }: ReportedRelease, whole: boolean): string[] {
  const changes = resources.flatMap((resource) => resource.changes);
  const relabelled = resources.filter((resource) => resource.changes.some(isVersionLabel));
  const labels = new Set(
    changes.filter(isVersionLabel).map(({ before, after }) => `${code(String(before))} → ${code(String(after))}`),
  );
  const only = relabelled.every((resource) => !resource.diff.length) ? ' only' : '';
  const kept = whole
    ? []
    : resources.filter(({ action }) => action === 'keep').map((resource) => resourceLabel(resource, namespace));
  const ignored = changes.filter((change) => change.ignored).length;
  const notes: string[] = [];
  if (kept.length)
    notes.push(
      `${codeList(kept, 10)} ${kept.length > 1 ? 'leave the chart and stay' : 'leaves the chart and stays'} in the cluster.`,
    );
  if (relabelled.length)
    notes.push(
      `${count(relabelled.length, 'object changes', 'objects change')}${only} version labels: ${listOf([...labels])}.`,
    );
  if (ignored) notes.push(`${count(ignored, 'change is', 'changes are')} ignored by \`ignore\` rules.`);
  return notes;
}
