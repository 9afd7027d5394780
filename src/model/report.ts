import type { Action, Finding, Report, ReportedChange, ReportedRelease } from './report-schema.ts';

/* What is asked of a report. Only reading a stored one needs its schema, so all other code takes the types from here. */

export type * from './report-schema.ts';

export const CAUSES = ['pr', 'undeployed', 'drift', 'generated'] as const;
export const ACTIONS = ['create', 'update', 'delete', 'keep', 'none'] as const;
export const SEVERITIES = ['error', 'warning', 'notice'] as const;

/** A label is as hidden as its parts are. */
export function releaseLabel<T extends string>(release: { name: T; namespace?: T; environment?: string }): T {
  const environment = release.environment ? `${release.environment}: ` : '';
  const namespace = release.namespace ? `${release.namespace}/` : '';
  return `${environment}${namespace}${release.name}` as T;
}

/** `Kind/name`, with the namespace in between where it is not the release's. */
export function resourceLabel<T extends string>(resource: { kind: T; name: T; namespace?: T }, home: string): T {
  const namespace = resource.namespace === home ? '' : resource.namespace;
  return [resource.kind, namespace, resource.name].filter(Boolean).join('/') as T;
}

export const isWrite = (action: Action): boolean => action === 'create' || action === 'update' || action === 'delete';

/** Whether a change is one that `changed` and the gate count. */
export const counts = (change: Pick<ReportedChange, 'cause' | 'ignored' | 'kept'>): boolean =>
  change.cause !== 'generated' && !change.ignored && !change.kept;

export const hasEffect = (resource: { action: Action; changes: Parameters<typeof counts>[0][] }): boolean =>
  isWrite(resource.action) && resource.changes.some(counts);

/** A release that could not be planned counts as changed: it was not shown to be unchanged. */
export const isChanged = (report: Report): boolean =>
  report.findings.some((finding) => finding.severity === 'error') ||
  report.releases.some(
    (release) => release.status === 'error' || release.uncompared || release.resources.some(hasEffect),
  );

export const countWrites = (releases: ReportedRelease[], action: Action): number =>
  releases.flatMap((release) => release.resources).filter((r) => r.action === action && !r.hook).length;

export const allFindings = (report: Report): Finding[] => [
  ...report.findings,
  ...report.releases.flatMap((release) => release.findings),
];

export const hasUncomparedEdit = ({ uncompared, findings }: ReportedRelease): boolean =>
  uncompared === true && findings.some(({ rule, cause }) => rule === 'not-verified' && cause === 'pr');

export const byLabel = (a: Parameters<typeof releaseLabel>[0], b: Parameters<typeof releaseLabel>[0]): number =>
  Number(releaseLabel(a) > releaseLabel(b)) - Number(releaseLabel(a) < releaseLabel(b));

export const distinctFindings = (findings: Finding[]): Finding[] =>
  [...new Map(findings.map((finding) => [`${finding.rule} ${finding.message}`, finding]))]
    .sort(([a], [b]) => Number(a > b) - Number(a < b))
    .map(([, finding]) => finding);
