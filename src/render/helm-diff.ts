import { failureRules } from '../model/finding.ts';
import {
  hasEffect,
  isWrite,
  type Report,
  type ReportedChange,
  type ReportedRelease,
  type ReportedResource,
} from '../model/report.ts';
import { findingLines, painter } from './terminal.ts';

/* A plan in helm-diff's formats. Its callers take any output for a change, so an unchanged release prints no diff. */

export const DIFF_FORMATS = ['diff', 'simple', 'json', 'structured'] as const;

export interface DiffOptions {
  format: (typeof DIFF_FORMATS)[number];
  color: boolean;
  whole: boolean;
  suppressedKinds: string[];
  isSuppressedLine?: (line: string) => boolean;
  /** Also the differences in `crds/` that an upgrade leaves. */
  includesCrds: boolean;
}

type ChangeType = 'ADD' | 'REMOVE' | 'MODIFY' | 'OWNERSHIP';

interface Entry {
  resource: ReportedResource;
  namespace: string;
  type: ChangeType;
}

const WORDING = {
  ADD: { diff: 'has been added:', simple: 'to be added.', color: 'green' },
  REMOVE: { diff: 'has been removed:', simple: 'to be removed.', color: 'red' },
  MODIFY: { diff: 'has changed:', simple: 'to be changed.', color: 'yellow' },
  OWNERSHIP: { diff: 'changed ownership:', simple: 'to change ownership.', color: 'yellow' },
} as const;

function typeOf({ action, note, changes }: ReportedResource): ChangeType {
  if (action === 'delete' || action === 'keep') return 'REMOVE';
  if (note?.includes('takes it over')) return 'OWNERSHIP';
  return changes[0]?.path === '' && changes[0].before === undefined ? 'ADD' : 'MODIFY';
}

/** A kept object is no write. It is a change all the same, because only an upgrade takes it out of the release. */
function isChange(resource: ReportedResource, { includesCrds }: DiffOptions): boolean {
  const isLeftCrd = resource.action === 'none' && resource.kind === 'CustomResourceDefinition';
  return hasEffect(resource) || resource.action === 'keep' || (includesCrds && isLeftCrd);
}

function entriesOf({ resources, namespace }: ReportedRelease, options: DiffOptions): Entry[] {
  if (!resources.some((resource) => isChange(resource, options))) return [];
  return resources
    .filter((resource) => isChange(resource, options) || isWrite(resource.action))
    .map((resource) => ({ resource, namespace: resource.namespace ?? namespace, type: typeOf(resource) }));
}

const apiOf = ({ apiVersion }: ReportedResource) => apiVersion.replace(/\/[^/]*$/, '');
const keyOf = ({ resource, namespace }: Entry) =>
  `${namespace}, ${resource.name}, ${resource.kind} (${apiOf(resource)})`;

function linesOf(
  { kind, diff, briefDiff, summary, changes, note, renamedTo }: ReportedResource,
  options: DiffOptions,
): string[] {
  if (options.suppressedKinds.includes(kind)) return [`+ Changes suppressed on sensitive content of type ${kind}`];
  const isSummarized = summary && !options.whole;
  const lines = [
    ...changes
      .filter(({ folded }) => folded)
      .flatMap(({ path, before, after }) => [`- ${path}: ${before}`, `+ ${path}: ${after}`]),
    ...(isSummarized ? [`! schema ${summary}`, ...(briefDiff ?? [])] : diff),
    ...(note ? [`# ${note}`] : []),
    ...(renamedTo ? [`# ${renamedTo} takes its place`] : []),
  ];
  return lines.filter((line) => !options.isSuppressedLine?.(line.slice(2)));
}

function asDiff(entries: Entry[], options: DiffOptions): string[] {
  const { paint, paintLine } = painter(options.color);
  return entries.flatMap((entry) => {
    const lines = linesOf(entry.resource, options);
    const { diff, color } = WORDING[entry.type];
    if (options.isSuppressedLine && !lines.some((line) => /^[-+!]/.test(line)))
      return [`${keyOf(entry)} has changed, but diff is empty after suppression.`];
    return [paint(color, `${keyOf(entry)} ${diff}`), ...lines.map(paintLine)];
  });
}

function asSimple(entries: Entry[], { color }: DiffOptions): string[] {
  const total = (type: ChangeType) => entries.filter((entry) => entry.type === type).length;
  return [
    ...entries.map((entry) =>
      painter(color).paint(WORDING[entry.type].color, `${keyOf(entry)} ${WORDING[entry.type].simple}`),
    ),
    `Plan: ${total('ADD')} to add, ${total('MODIFY')} to change, ${total('REMOVE')} to destroy, ${total('OWNERSHIP')} to change ownership.`,
  ];
}

function fieldChangeOf({ path, before, after }: ReportedChange) {
  const [, parent, key, quoted, item] = /^(.*?)(?:\.?([^.[\]]+)|\["(.*)"\]|\[([^[\]]*)\])$/s.exec(path) ?? [];
  const addition = before === undefined ? 'add' : 'replace';
  return {
    path: parent || undefined,
    field: key ?? quoted ?? item,
    change: after === undefined ? 'remove' : addition,
    oldValue: before,
    newValue: after,
  };
}

function structured({ resource, namespace, type }: Entry, { suppressedKinds }: DiffOptions) {
  const { apiVersion, kind, name, changes } = resource;
  const isSuppressed = suppressedKinds.includes(kind);
  return {
    apiVersion,
    kind,
    namespace,
    name,
    changeType: type,
    resourceStatus: { oldExists: type !== 'ADD', newExists: type !== 'REMOVE' },
    changes: type === 'MODIFY' && !isSuppressed ? changes.filter(({ kept }) => !kept).map(fieldChangeOf) : undefined,
    changesSuppressed: isSuppressed || undefined,
  };
}

const brief = ({ resource, namespace, type }: Entry) => ({
  api: apiOf(resource),
  kind: resource.kind,
  namespace,
  name: resource.name,
  change: type,
});

const RENDERERS: Record<DiffOptions['format'], (entries: Entry[], options: DiffOptions) => string[]> = {
  diff: asDiff,
  simple: asSimple,
  json: (entries) => [JSON.stringify(entries.map(brief), null, 2)],
  structured: (entries, options) => [
    JSON.stringify(
      entries.map((entry) => structured(entry, options)),
      null,
      2,
    ),
  ],
};

const text = (lines: string[]) => lines.map((line) => `${line}\n`).join('');

/** A failure that is foreseen counts as a change, so that the caller still gets to the release: an earlier one may mend it. */
export function renderHelmDiff(report: Report, options: DiffOptions) {
  const { releases } = report;
  const findings = findingLines(
    { ...report, findings: report.findings.filter(({ rule }) => rule !== 'no-cluster') },
    options.color,
  );
  if (releases.some(({ status }) => status === 'error') || report.findings.some(({ severity }) => severity === 'error'))
    return { out: 'No plan could be made.\n', err: text(findings), outcome: 'no plan' } as const;

  const entries = releases.flatMap((release) => entriesOf(release, options));
  const isInDoubt = ({ findings: own, uncompared, status }: ReportedRelease) =>
    uncompared ||
    status === 'install' ||
    own.some(({ rule }) => failureRules.includes(rule) || rule === 'release-failed');
  const changes = entries.length > 0 || releases.some(isInDoubt);
  const lines = RENDERERS[options.format](entries, options);
  const isForPeople = changes && (options.format === 'diff' || options.format === 'simple');
  // `simple` ends with its count.
  const out = options.format === 'diff' ? [...lines, ...findings] : [...findings, ...lines];
  return {
    out: text(isForPeople ? out : lines),
    err: isForPeople ? '' : text(findings),
    outcome: changes ? 'changes' : 'no changes',
  } as const;
}
