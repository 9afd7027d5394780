import { failureRules } from '../model/finding.ts';
import { code, codeList, count, listOf } from '../model/prose.ts';
import {
  counts,
  hasEffect,
  type ReportedChange,
  type ReportedRelease,
  type ReportedResource,
} from '../model/report.ts';
import { describeMove, leadingMoves, newsOf, stepOf } from './moves.ts';
import { isVersionLabel } from './notes.ts';

/* The report in words, for every renderer. Backticks mark names, as in a finding's message. */

export const willFail = (release: ReportedRelease) =>
  release.findings.some((finding) => failureRules.includes(finding.rule));
export const hasChanges = (release: ReportedRelease) => release.resources.some(hasEffect);

export function planOf(release: ReportedRelease): string {
  if (release.status === 'error') return 'no plan';
  const isReal = ({ changes }: ReportedResource) => changes.some((change) => counts(change) && !isVersionLabel(change));
  const written = release.resources.filter(hasEffect);
  const effective = written.filter(isReal);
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
    ...(written.length > effective.length ? [`${written.length - effective.length} only relabelled`] : []),
  ];
  if (release.status === 'removed') return parts.length ? `uninstall: ${parts.join(', ')}` : 'not uninstalled';
  if (release.status === 'install') return `install${parts.length ? `: ${parts.join(', ')}` : ''}`;
  if (release.uncompared && !parts.length) return 'may change';
  const generated = release.resources.some((resource) =>
    resource.changes.some((change) => change.cause === 'generated'),
  );
  return parts.join(', ') || (generated ? 'only generated values' : 'no changes');
}

export function chartOf(release: ReportedRelease): string {
  const moves = leadingMoves(release).map((move) => [describeMove(move), stepOf(move)].filter(Boolean).join(' '));
  if (moves.length) return listOf(moves);
  const { before, after } = release.chartVersion;
  return [...new Set([before, after])].flatMap((version) => (version ? code(version) : [])).join(' → ');
}

/** In pods and in custom resources alike. */
const isImageChange = ({ path, before, after }: ReportedChange) =>
  /(\.image|[a-z]Image|\.imageName)$/.test(path) && typeof before === 'string' && typeof after === 'string';

function imageChanges(resources: ReportedResource[]): string[] {
  const images = resources
    .filter(hasEffect)
    .flatMap((resource) => resource.changes)
    .filter((change) => counts(change) && isImageChange(change))
    .map(({ before, after }) => {
      const bare = [before, after].map((image) => String(image).replace(/(?<=:[^/@]+)@sha256:\w+/, ''));
      const digests = [before, after].map((image) => String(image).replace(/(@sha256:\w{8})\w+/, '$1…'));
      const [old = '', now = ''] = bare[0] === bare[1] ? digests : bare;
      const repository = /^.*?[^/:@]+(?=[:@][^/]*$)/.exec(old)?.[0] ?? old;
      const same = now.startsWith(repository) && /^[:@]/.test(now.slice(repository.length));
      return same
        ? `${code(old.slice(repository.lastIndexOf('/') + 1))} → ${code(now.slice(repository.length + 1))}`
        : `${code(old)} → ${code(now)}`;
    });
  return [...new Set(images)];
}

/** More get a line of their own. */
const IMAGES_IN_ROW = 2;

/** What a reviewer should know about a release before reading its diff. */
export function effectsOf(release: ReportedRelease): string[] {
  const all = release.resources.flatMap((resource) => resource.changes).filter((change) => !change.ignored);
  const drifted = all.filter((c) => c.drift).length;
  const undeployed = release.resources
    .filter(({ action }) => action !== 'none')
    .flatMap(({ changes }) => changes)
    .filter((c) => c.cause === 'undeployed' && !c.ignored && !isVersionLabel(c)).length;
  const restarts = release.findings.filter((f) => f.rule === 'rollout').map((f) => f.resource?.split('/').at(-1) ?? '');
  const images = imageChanges(release.resources);
  const failure = release.status === 'error' ? '❌ could not be planned' : '❌ will fail';
  return [
    ...(release.status === 'error' || willFail(release) ? [failure] : []),
    ...(images.length > IMAGES_IN_ROW ? [count(images.length, 'image')] : images),
    ...(restarts.length
      ? [`restarts ${restarts.length > 2 ? count(restarts.length, 'workload') : codeList(restarts)}`]
      : []),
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

/** The sentences that follow the table for a release: what its charts say, and its images if the row has no room. */
export function leadOf(release: ReportedRelease): string[] {
  const images = imageChanges(release.resources);
  return [...newsOf(release), ...(images.length > IMAGES_IN_ROW ? [`Images: ${listOf(images, 10)}.`] : [])];
}
