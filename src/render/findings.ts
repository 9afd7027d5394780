import { groupBy } from '../model/data/collections.ts';
import { codeList, count } from '../model/prose.ts';
import { allFindings, type Finding, type Report, releaseLabel } from '../model/report.ts';

export const icons = { error: '❌', warning: '⚠️', notice: 'ℹ️' } as const;

export interface FindingGroup {
  finding: Finding;
  /** The releases and objects that it is about, then its message. */
  text: string;
  /** A line for each object, where one group stands for findings with several messages. */
  points: string[];
}

interface Placed {
  finding: Finding;
  release?: string;
}

const MOST_POINTS = 5;
const names = (list: (string | undefined)[]) => codeList([...new Set(list.filter((name) => name !== undefined))]);
const keyOf = ({ rule, cause, message, detail }: Finding) => [rule, cause, message, detail].join('\n');
const originOf = ({ cause }: Finding) => (cause === 'undeployed' ? ' (Not from this change.)' : '');
const objectsOf = (group: Placed[]) => names(group.map(({ finding }) => finding.resource));
const releasesOf = (group: Placed[]) => names(group.map(({ release }) => release));

/** The privileges that one upgrade adds are one finding to read. */
function privilegesOf(groups: [Placed, ...Placed[]][], finding: Finding): FindingGroup {
  const points = groups.map((group) => `${objectsOf(group)}: ${group[0].finding.message.replace(/^[^:]*: /, '')}`);
  const rest =
    points.length > MOST_POINTS ? [`${count(points.length - MOST_POINTS, 'more object')}, named in the report.`] : [];
  return {
    finding,
    text: `New privileges in ${releasesOf(groups.flat())}:${originOf(finding)}`,
    points: [...points.slice(0, MOST_POINTS), ...rest],
  };
}

/** Each distinct finding once, the gravest first. A restart is in the release's row, and the account's limits in the footer. */
export function findingGroups(report: Report): FindingGroup[] {
  const placed: Placed[] = [
    ...report.findings.map((finding) => ({ finding })),
    ...report.releases.flatMap((release) =>
      release.findings.map((finding) => ({ finding, release: releaseLabel(release) })),
    ),
  ].filter(({ finding }) => finding.rule !== 'rollout' && !finding.standing);
  const alike = [...groupBy(placed, ({ finding }) => keyOf(finding)).values()];
  const related = groupBy(alike, (group) => {
    const [{ finding }] = group;
    return finding.rule === 'privilege' ? `${finding.cause} ${releasesOf(group)}` : keyOf(finding);
  });
  const rank = ({ finding }: FindingGroup) =>
    Object.keys(icons).indexOf(finding.severity) * 2 + Number(finding.cause !== undefined && finding.cause !== 'pr');
  return [...related.values()]
    .map((groups): FindingGroup => {
      const [group] = groups;
      const [{ finding }] = group;
      if (groups.length > 1) return privilegesOf(groups, finding);
      const lead = [objectsOf(group), releasesOf(group)].filter(Boolean).join(' in ');
      return { finding, text: `${lead ? `${lead}: ` : ''}${finding.message}${originOf(finding)}`, points: [] };
    })
    .sort((a, b) => rank(a) - rank(b));
}

/** What the account cannot check, each once. */
export const standingLimits = (report: Report): string[] => [
  ...new Set(allFindings(report).flatMap(({ standing, message }) => (standing ? message : []))),
];
