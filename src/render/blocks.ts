import { digest } from '../model/bytes.ts';
import { groupBy } from '../model/data/collections.ts';
import { code, count, listOf } from '../model/prose.ts';
import {
  type ReportedChange,
  type ReportedRelease,
  type ReportedResource,
  releaseLabel,
  resourceLabel,
} from '../model/report.ts';

/** One `@@` hunk: the values, an object, or several objects with the same change. */
export interface Block {
  title: string;
  lines: string[];
  /** 0: this change's edits. 1: its new and deleted objects. 2: drift and earlier changes. 3: what has no effect. */
  tier: number;
}

/** A release's diffs, and sentences for what they leave out. */
export interface Section {
  release: ReportedRelease;
  blocks: Block[];
  notes: string[];
}

const shownChanges = (changes: ReportedChange[]) => changes.filter((change) => !change.ignored && !change.folded);
const has = (changes: ReportedChange[], cause: string) =>
  shownChanges(changes).some((change) => change.cause === cause);
const origin = (changes: ReportedChange[]) =>
  has(changes, 'undeployed') && !has(changes, 'pr') ? ['not from this change'] : [];

function tierOf({ action, changes, renamedFrom }: ReportedResource): number {
  if (has(changes, 'pr')) return action === 'update' || renamedFrom ? 0 : 1;
  return action !== 'none' && (has(changes, 'drift') || has(changes, 'undeployed')) ? 2 : 3;
}

function verbOf({ action, renamedFrom }: ReportedResource): string | undefined {
  if (renamedFrom) return `replaces ${renamedFrom}, which is deleted`;
  if (action === 'create') return 'new';
  return action === 'delete' ? 'deleted' : undefined;
}

function tagsOf(resource: ReportedResource): string[] {
  const { hookEvents, note, changes } = resource;
  const hook = hookEvents && `${hookEvents.join(', ')} hook`;
  return [verbOf(resource), hook, note, ...origin(changes)].filter((tag) => tag !== undefined);
}

/** Objects with equal signatures differ in nothing but their unchanged lines. */
function signature(resource: ReportedResource): string {
  const changed = resource.diff.filter((line) => /^[-+!]/.test(line));
  return digest(JSON.stringify([tagsOf(resource), shownChanges(resource.changes).map(({ path }) => path), changed]));
}

function notesOf({ resources }: ReportedRelease): string[] {
  const folded = resources.filter((resource) => resource.changes.some((change) => change.folded));
  const only = folded.filter((resource) => !resource.diff.length).length;
  const labels = new Set(
    folded.flatMap((r) =>
      r.changes.filter((c) => c.folded).map((c) => `${code(String(c.before))} → ${code(String(c.after))}`),
    ),
  );
  const ignored = resources.flatMap((resource) => resource.changes).filter((change) => change.ignored).length;
  const who =
    only === folded.length
      ? `${count(only, 'object changes', 'objects change')} only`
      : `${count(folded.length, 'object changes', 'objects change')}`;
  return [
    ...(folded.length ? [`${who} version labels: ${listOf([...labels])}.`] : []),
    ...(ignored ? [`${count(ignored, 'change is', 'changes are')} ignored by \`ignore\` rules.`] : []),
  ];
}

/** The diffs of the given releases, in that order. A change that was shown already is only pointed to. */
export function sectionsOf(releases: ReportedRelease[]): Section[] {
  const firstSeen = new Map<string, string>();
  return releases
    .map((release) => {
      const repeats: [title: string, where: string][] = [];
      const block = (key: string, name: string, tags: string[], lines: string[], tier: number): Block[] => {
        const where = firstSeen.get(key);
        if (where) repeats.push([name, where]);
        else firstSeen.set(key, releaseLabel(release));
        return where ? [] : [{ title: tags.length ? `${name} (${tags.join('; ')})` : name, lines, tier }];
      };
      const { values, valuesDiff } = release;
      const valuesKey = digest(
        JSON.stringify([values.map(({ path }) => path), valuesDiff.filter((line) => /^[-+!]/.test(line))]),
      );
      const shown = release.resources.filter(
        (resource) => shownChanges(resource.changes).length && !resource.renamedTo,
      );
      const blocks = [
        ...(valuesDiff.length ? block(valuesKey, 'values', origin(values), valuesDiff, has(values, 'pr') ? 0 : 2) : []),
        ...[...groupBy(shown, signature)].flatMap(([key, group]) => {
          const [first] = group;
          const names = group.map((resource) => resourceLabel(resource, release.namespace).replace('/', ' '));
          const tags = [...(group.length > 1 ? [`the same in all ${group.length}`] : []), ...tagsOf(first)];
          return block(key, listOf(names, first.action === 'update' ? 3 : 20), tags, first.diff, tierOf(first));
        }),
      ];
      const pointers = [...groupBy(repeats, ([, where]) => where)].map(
        ([where, group]) =>
          `The same change as in ${code(where)}: ${listOf(
            group.map(([name]) => code(name)),
            5,
          )}.`,
      );
      return { release, blocks: blocks.sort((a, b) => a.tier - b.tier), notes: [...pointers, ...notesOf(release)] };
    })
    .filter(({ blocks, notes }) => blocks.length || notes.length);
}
