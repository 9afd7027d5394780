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
import { defaultsOf } from './defaults.ts';
import { isBump } from './moves.ts';
import { notesOf } from './notes.ts';

/** One `@@` hunk: the values, an object, or several objects with the same change. */
export interface Block {
  title: string;
  lines: string[];
  /** Who gets room first. 0: this change's edits. 1: its new and deleted objects. 2: drift, earlier changes and defaults. 3: what has no effect. */
  tier: number;
  /** What this change does, the chart's changed defaults, or what is in the plan for other reasons. */
  part: 'change' | 'defaults' | 'other';
}

/** A release's diffs, in the order of their consequence, and sentences for what they leave out. */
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
  if (action === 'none' && !has(changes, 'drift')) return 3;
  if (has(changes, 'pr')) return action === 'update' || renamedFrom ? 0 : 1;
  return has(changes, 'drift') || has(changes, 'undeployed') ? 2 : 3;
}

const VALUES_RANK = 2;
/** After the values: workloads, configuration, RBAC, and then the rest. */
const KINDS = [
  /^(Deployment|StatefulSet|DaemonSet|ReplicaSet|Rollout|Job|CronJob|Pod)$/,
  /^(ConfigMap|Secret)$/,
  /^((Cluster)?Role(Binding)?|ServiceAccount)$/,
  /^(?!CustomResourceDefinition$)/,
  /./,
];

function rankOf(resource: ReportedResource, { findings, namespace }: ReportedRelease): number {
  const label = resourceLabel(resource, namespace);
  if (findings.some((finding) => finding.severity === 'error' && finding.resource === label)) return 0;
  if (resource.action === 'delete') return 1;
  const isRelabelled = shownChanges(resource.changes).every((change) => change.label);
  const kind = isRelabelled ? KINDS.length : KINDS.findIndex((pattern) => pattern.test(resource.kind));
  return VALUES_RANK + 1 + kind + (resource.hook ? 0.5 : 0);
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

const changedIn = (lines: string[]) => lines.filter((line) => /^[-+!]/.test(line));

/** In a chart's new version, nobody reads a whole object or a long text line by line. */
const MOST_LINES_IN_BUMP = { delete: 8, create: 25, other: 60 };

function linesOf(resource: ReportedResource, release: ReportedRelease, whole: boolean): string[] {
  if (whole) return resource.diff;
  const { action, summary, briefDiff = resource.diff } = resource;
  // A CRD that Helm will not touch is its summary alone, unless more than its schema differs.
  const lines = action === 'none' && resource.changes[0]?.path === '' && summary ? [] : briefDiff;
  const most = isBump(release)
    ? MOST_LINES_IN_BUMP[action === 'delete' || action === 'create' ? action : 'other']
    : Infinity;
  const rest = changedIn(lines.slice(most)).length;
  return rest > 3 ? [...lines.slice(0, most), `# … ${count(rest, 'more changed line')}`] : lines;
}

type Candidate = Block & { key: string; name: string; rank: number };

function valuesBlocks(release: ReportedRelease, whole: boolean): Candidate[] {
  const values = whole ? release.values : release.values.filter((change) => !change.default);
  const lines = (whole ? undefined : release.ownValuesDiff) ?? release.valuesDiff;
  const isOurs = has(values, 'pr');
  const own = {
    title: ['values', ...origin(values).map((tag) => `(${tag})`)].join(' '),
    name: 'values',
    lines,
    key: JSON.stringify([values.map(({ path }) => path), changedIn(lines)]),
    tier: isOurs ? 0 : 2,
    part: isOurs ? 'change' : 'other',
    rank: VALUES_RANK,
  } as const;
  const defaults = whole ? undefined : defaultsOf(release);
  const theirs =
    defaults &&
    ({ ...defaults, name: 'defaults', key: JSON.stringify(defaults), tier: 2, part: 'defaults', rank: 0 } as const);
  return [...(lines.length ? [own] : []), ...(theirs ? [theirs] : [])];
}

const placeOf = (resource: ReportedResource, release: ReportedRelease) => {
  const tier = tierOf(resource);
  return { tier, part: tier < 2 ? 'change' : 'other', rank: rankOf(resource, release) } as const;
};

/** One line for each CRD whose schema changes. */
function schemaBlocks(resources: ReportedResource[], release: ReportedRelease): Candidate[] {
  const summarized = resources.filter((resource) => resource.summary);
  return [...groupBy(summarized, (resource) => tagsOf(resource).join('; '))].map(([tags, group]) => {
    const lines = group.map(({ name, summary }) => `! ${name} ${summary}`);
    const title = `CRD schemas${tags && ` (${tags})`}`;
    return { title, name: 'CRD schemas', lines, key: JSON.stringify([title, lines]), ...placeOf(group[0], release) };
  });
}

function objectBlocks(release: ReportedRelease, whole: boolean): Candidate[] {
  const shown = release.resources.filter(
    (resource) => shownChanges(resource.changes).length && !resource.renamedTo && (whole || resource.action !== 'keep'),
  );
  const printed = shown.map((resource) => ({ resource, lines: linesOf(resource, release, whole) }));
  // Objects with equal keys differ in nothing but their unchanged lines.
  const keyOf = ({ resource, lines }: (typeof printed)[number]) => {
    const isSummarized = !whole && resource.summary;
    const paths = isSummarized ? [] : shownChanges(resource.changes).map(({ path }) => path);
    return digest(JSON.stringify([tagsOf(resource), paths, changedIn(isSummarized ? lines : resource.diff)]));
  };
  const groups = groupBy(
    printed.filter(({ resource, lines }) => lines.length || resource.renamedFrom),
    keyOf,
  );
  const blocks = [...groups].map(([key, group]) => {
    const [{ resource, lines }] = group;
    const names = group.map((entry) => resourceLabel(entry.resource, release.namespace).replace('/', ' '));
    const name = listOf(names, resource.action === 'update' || resource.action === 'none' ? 3 : 20);
    const tags = [...(group.length > 1 ? [`the same in all ${group.length}`] : []), ...tagsOf(resource)];
    return {
      title: tags.length ? `${name} (${tags.join('; ')})` : name,
      name,
      key,
      lines,
      ...placeOf(resource, release),
    };
  });
  return [...(whole ? [] : schemaBlocks(shown, release)), ...blocks];
}

const PARTS = ['change', 'defaults', 'other'];

/** The diffs of the given releases, in that order. A change that was shown already is only pointed to. */
export function sectionsOf(releases: ReportedRelease[], whole: boolean): Section[] {
  const firstSeen = new Map<string, string>();
  return releases
    .map((release) => {
      const candidates = [...valuesBlocks(release, whole), ...objectBlocks(release, whole)];
      const repeats = groupBy(
        candidates.filter(({ key }) => firstSeen.has(key)),
        ({ key }) => firstSeen.get(key) ?? '',
      );
      const pointers = [...repeats].map(
        ([where, group]) =>
          `The same change as in ${code(where)}: ${listOf(
            group.map(({ name }) => code(name)),
            5,
          )}.`,
      );
      const blocks = candidates.filter(({ key }) => !firstSeen.has(key));
      for (const { key } of blocks) firstSeen.set(key, releaseLabel(release));
      const order = (block: Candidate) => PARTS.indexOf(block.part) * 1000 + (block.tier === 3 ? 100 : 0) + block.rank;
      return {
        release,
        blocks: blocks.sort((a, b) => order(a) - order(b)),
        notes: [...pointers, ...notesOf(release, whole)],
      };
    })
    .filter(({ blocks, notes }) => blocks.length || notes.length);
}
