import { groupBy } from '../model/data/collections.ts';
import { failureRules } from '../model/finding.ts';
import { code, codeList, count } from '../model/prose.ts';
import {
  counts,
  type Finding,
  hasEffect,
  type Report,
  type ReportedRelease,
  type ReportedResource,
  releaseLabel,
} from '../model/report.ts';

/* The report in words, for every renderer. Backticks mark names, as in a finding's message. */

export const icons = { error: '❌', warning: '⚠️', notice: 'ℹ️' } as const;

export const willFail = (release: ReportedRelease) =>
  release.findings.some((finding) => failureRules.includes(finding.rule));
export const hasChanges = (release: ReportedRelease) => release.resources.some(hasEffect);

export function planOf(release: ReportedRelease): string {
  if (release.status === 'error') return 'no plan';
  const effective = release.resources.filter(hasEffect);
  const tally = (action: string, verb: string) => {
    const n = effective.filter((resource) => resource.action === action && !resource.hook).length;
    return n ? [`${n} to ${verb}`] : [];
  };
  const hooks = effective.filter((resource) => resource.hook).length;
  const parts = [
    ...tally('create', 'add'),
    ...tally('update', 'change'),
    ...tally('delete', 'delete'),
    ...(hooks ? [count(hooks, 'hook')] : []),
  ];
  if (release.status === 'removed') return parts.length ? `uninstall: ${parts.join(', ')}` : 'not uninstalled';
  if (release.status === 'install') return `install${parts.length ? `: ${parts.join(', ')}` : ''}`;
  if (release.uncompared && !parts.length) return 'may change';
  const generated = release.resources.some((resource) =>
    resource.changes.some((change) => change.cause === 'generated'),
  );
  return parts.join(', ') || (generated ? 'only generated values' : 'no changes');
}

export function chartOf({ chartVersion: { before, after } }: ReportedRelease): string {
  return [...new Set([before, after])].flatMap((version) => (version ? code(version) : [])).join(' → ');
}

function imageChanges(resources: ReportedResource[]): string[] {
  const images = resources
    .flatMap((resource) => resource.changes)
    .filter((change) => counts(change) && /ontainers\[.*\]\.image$/.test(change.path) && change.before && change.after)
    .map(({ before, after }) => {
      const [old = '', now = ''] = [before, after].map((image) => String(image).replace(/(@sha256:\w{8})\w+/, '$1…'));
      const repository = /^.*?[^/:@]+(?=[:@][^/]*$)/.exec(old)?.[0] ?? old;
      const same = now.startsWith(repository) && /^[:@]/.test(now.slice(repository.length));
      return same
        ? `${code(old.slice(repository.lastIndexOf('/') + 1))} → ${code(now.slice(repository.length + 1))}`
        : `${code(old)} → ${code(now)}`;
    });
  return [...new Set(images)];
}

/** What a reviewer should know about a release before reading its diff. */
export function effectsOf(release: ReportedRelease): string[] {
  const all = release.resources.flatMap((resource) => resource.changes).filter((change) => !change.ignored);
  const drifted = all.filter((c) => c.drift).length;
  const undeployed = all.filter((c) => c.cause === 'undeployed' && !c.folded).length;
  const restarts = release.findings.filter((f) => f.rule === 'rollout').map((f) => f.resource?.split('/').at(-1) ?? '');
  const images = imageChanges(release.resources);
  const failure = release.status === 'error' ? '❌ could not be planned' : '❌ will fail';
  return [
    ...(release.status === 'error' || willFail(release) ? [failure] : []),
    ...(images.length > 3 ? [...images.slice(0, 2), `${images.length - 2} more images`] : images),
    ...(restarts.length ? [`restarts ${codeList(restarts, 2)}`] : []),
    ...(drifted ? [count(drifted, 'drifted field')] : []),
    ...(undeployed ? [count(undeployed, 'earlier change')] : []),
  ];
}

/** Failures first, then what this change causes, then the rest. */
export function byImportance(releases: ReportedRelease[]): ReportedRelease[] {
  const rank = (release: ReportedRelease) => {
    if (release.status === 'error' || willFail(release)) return 0;
    if (release.resources.some((resource) => hasEffect(resource) && resource.changes.some((c) => c.cause === 'pr')))
      return 1;
    return release.status === 'unchanged' &&
      !release.resources.length &&
      !release.values.length &&
      !release.findings.length
      ? 3
      : 2;
  };
  return [0, 1, 2, 3].flatMap((wanted) => releases.filter((release) => rank(release) === wanted));
}

export interface FindingGroup {
  finding: Finding;
  /** The releases and objects that it is about, then its message. */
  text: string;
}

/** Each distinct finding once, the gravest first. A restart is part of the release's row instead. */
export function findingGroups(report: Report): FindingGroup[] {
  const placed = [
    ...report.findings.map((finding) => ({ finding, release: undefined })),
    ...report.releases.flatMap((release) =>
      release.findings.map((finding) => ({ finding, release: releaseLabel(release) })),
    ),
  ].filter(({ finding }) => finding.rule !== 'rollout');
  const groups = groupBy(placed, ({ finding: f }) => [f.rule, f.cause, f.message, f.detail].join('\n'));
  const rank = ({ finding }: FindingGroup) =>
    Object.keys(icons).indexOf(finding.severity) * 2 + Number(finding.cause !== undefined && finding.cause !== 'pr');
  return [...groups.values()]
    .map((group) => {
      const [{ finding }] = group;
      const names = (list: (string | undefined)[]) => codeList([...new Set(list.filter((name) => name !== undefined))]);
      const subject = [names(group.map(({ finding }) => finding.resource)), names(group.map(({ release }) => release))];
      const lead = subject.filter(Boolean).join(' in ');
      const origin = finding.cause === 'undeployed' ? ' (Not from this change.)' : '';
      return { finding, text: `${lead ? `${lead}: ` : ''}${finding.message}${origin}` };
    })
    .sort((a, b) => rank(a) - rank(b));
}
