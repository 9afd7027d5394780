import { code, codeList, count, listOf } from '../model/prose.ts';
import { type Report, type ReportedRelease, releaseLabel, resourceLabel } from '../model/report.ts';
import { sectionsOf } from './blocks.ts';
import { Budget, fitBlocks, sizeOf } from './budget.ts';
import { detailsOf, frameOf } from './details.ts';
import { fenced, htmlCode, prose, shorten, span } from './escape.ts';
import { type FindingGroup, findingGroups, icons, standingLimits } from './findings.ts';
import { explainGate, type LabelNames } from './gate.ts';
import { headline } from './headline.ts';
import { describeMove, isBump, leadingMoves, linkOf, stepOf } from './moves.ts';
import { byImportance, chartOf, effectsOf, leadOf, planOf } from './verdict.ts';

export interface MarkdownOptions {
  /** The most bytes that the result may have. Without it, nothing is cut. */
  budget?: number;
  labels?: LabelNames;
  /** Markdown that says where more of the plan is. */
  more?: string;
  /** Every line, in place of summaries. */
  whole?: boolean;
}

/** For the table's head, the "N more" lines and the closing note, whose sizes are known only at the end. */
const RESERVE = 1200;
/** Nobody reads more of somebody else's chart in a comment. */
const BUMP_BYTES = 20_000;

const alert = (type: string, lines: string[]) =>
  [`[!${type}]`, ...lines].map((line) => `> ${line}`.trimEnd()).join('\n');

function gateAlerts(report: Report, labels: LabelNames): string[] {
  const { blocked, advice, accepted } = explainGate(report, labels);
  const item = (line: string) => `- ${prose(shorten(line, 600))}`;
  const open = report.blockers.filter((blocker) => !blocker.acceptedBy);
  // Each error is spelled out right above.
  const rules = codeList([...new Set(open.map((blocker) => blocker.rule))], 6);
  const lines = open.every((blocker) => blocker.needs !== 'approval')
    ? [`**Blocked by** ${count(open.length, 'error')} (${prose(rules)}). ${prose(advice.join(' '))}`]
    : ['**Blocked by**', ...blocked.map(item), '', prose(advice.join(' '))];
  return [
    ...(blocked.length ? [alert('CAUTION', lines)] : []),
    ...accepted.map((line) => alert('TIP', [prose(shorten(line, 1000))])),
  ];
}

function chartCell(release: ReportedRelease): string {
  const moves = leadingMoves(release).map((move) => {
    const [step, link] = [stepOf(move), linkOf(move)];
    return [prose(describeMove(move)), step && `**${step}**`, link && `([source](${link}))`].filter(Boolean).join(' ');
  });
  return moves.length ? listOf(moves) : prose(chartOf(release));
}

const row = (release: ReportedRelease) =>
  `| ${[span(releaseLabel(release)), chartCell(release), planOf(release), effectsOf(release).map(prose).join(' · ')].join(' | ')} |`;

function table(releases: ReportedRelease[], budget: Budget, share: number): string[] {
  const isQuiet = (release: ReportedRelease) => planOf(release) === 'no changes' && !effectsOf(release).length;
  const quiet = releases.filter(isQuiet);
  const listed =
    quiet.length > 5 && budget.left !== Infinity ? releases.filter((release) => !isQuiet(release)) : releases;
  const rows = budget.takeLeading(listed.map(row), share);
  const rest = [
    ...(rows.length < listed.length
      ? [`| ${count(listed.length - rows.length, 'more release')} | | left out | |`]
      : []),
    ...(listed === releases ? [] : [`| ${count(quiet.length, 'release')} | | no changes | |`]),
  ];
  return releases.length
    ? [['| Release | Chart | Plan | Effects |', '| :-- | :-- | :-- | :-- |', ...rows, ...rest].join('\n')]
    : [];
}

function findingText({ finding, text, points }: FindingGroup): string {
  const line = `${icons[finding.severity]} ${prose(text)} <sub>${htmlCode(finding.rule)}</sub>`;
  const list = points.map((point) => `- ${prose(point)}`).join('\n');
  return [line, list, finding.detail && fenced('text', finding.detail)].filter(Boolean).join('\n\n');
}

const DELETIONS_A_LINE = 20;

function deletions(release: ReportedRelease): string[] {
  const gone = release.resources.filter(
    ({ action, changes }) => action === 'delete' && changes.some((c) => !c.ignored && c.cause !== 'generated'),
  );
  const names = gone.map((resource) => {
    const name = span(resourceLabel(resource, release.namespace));
    if (resource.renamedTo) return `${name} (renamed)`;
    return resource.changes[0]?.cause === 'pr' ? name : `${name} (not from this change)`;
  });
  return Array.from({ length: Math.ceil(names.length / DELETIONS_A_LINE) }, (_, i) => {
    const part = names.slice(i * DELETIONS_A_LINE, (i + 1) * DELETIONS_A_LINE);
    return `🗑️ ${span(releaseLabel(release))} deletes ${listOf(part, DELETIONS_A_LINE)}.`;
  });
}

function footer(report: Report, more: string | undefined): string {
  const { commit, helmVersion, releases, plannedAt } = report;
  const clusters = [...new Set(releases.flatMap((release) => release.cluster ?? []))].map(span);
  const revisions = releases.flatMap((release) =>
    release.revision ? { name: release.name, revision: release.revision } : [],
  );
  const numbered = revisions.map(({ name, revision }) =>
    releases.length > 1 ? `${span(name)} ${revision}` : String(revision),
  );
  const subject = [commit && span(commit.slice(0, 7)), clusters.length && `against ${listOf(clusters)}`]
    .filter(Boolean)
    .join(' ');
  const parts = [
    subject,
    numbered.length && `${numbered.length > 1 ? 'revisions' : 'revision'} ${listOf(numbered, 5)}`,
    plannedAt && prose(`${plannedAt.slice(0, 16).replace('T', ' ')} UTC`),
    helmVersion && `Helm ${prose(helmVersion)}`,
    more && `full plan in ${more}`,
    ...standingLimits(report)
      .slice(0, 2)
      .map((text) => prose(shorten(text, 300))),
  ].filter(Boolean);
  return parts.length ? `<sub>${parts.join(' · ')}</sub>` : '';
}

/** The plan as GitHub Markdown. Room goes to the verdict, then findings and deletions, then small diffs, then large ones. */
export function renderMarkdown(
  report: Report,
  { budget: bytes = Infinity, labels = {}, more, whole = false }: MarkdownOptions = {},
): string {
  const releases = byImportance(report.releases);
  const groups = findingGroups(report);
  const withRule = (test: (group: FindingGroup) => boolean) => groups.filter(test);
  const isBanner = ({ finding }: FindingGroup) => finding.rule === 'no-cluster';
  const title = [
    `### ${headline(report)}`,
    ...withRule(isBanner)
      .slice(0, 1)
      .map(({ text }) => alert('NOTE', [prose(text)])),
  ];
  const gate = gateAlerts(report, labels);
  const end = footer(report, more);
  const isOnlyBumps = !whole && bytes !== Infinity && releases.length > 0 && releases.every(isBump);
  const room = isOnlyBumps ? Math.min(bytes, BUMP_BYTES * releases.length) : bytes;
  const budget = new Budget(room - RESERVE - [...title, ...gate, end].reduce((sum, text) => sum + sizeOf(text), 0));

  const leftOut: string[] = [];
  const spend = (texts: string[], share: number, noun: string) => {
    const taken = budget.takeLeading(texts, share);
    if (taken.length < texts.length)
      leftOut.push(count(texts.length - taken.length, noun, noun.replace(/(?= of|$)/, 's')));
    return taken;
  };
  const ofSeverity = (severity: string) => withRule((group) => group.finding.severity === severity && !isBanner(group));
  const errors = spend(ofSeverity('error').map(findingText), 0.4, 'error');
  const deleted = spend(releases.flatMap(deletions), 0.4, 'line of deletions');
  const warnings = spend(ofSeverity('warning').map(findingText), 0.4, 'warning');
  const overview = table(releases, budget, 0.6);
  const news = spend([...new Set(releases.flatMap(leadOf))].map(prose), 0.1, 'note');
  const notices = spend(
    ofSeverity('notice').map(
      ({ text, finding }) => `<sub>${icons.notice} ${prose([text, finding.detail].filter(Boolean).join(' '))}</sub>`,
    ),
    0.2,
    'notice',
  );

  const sections = sectionsOf(releases, whole);
  const { chosen, opened, shortened, omitted } = fitBlocks(sections, budget, frameOf);
  const diffs = detailsOf(
    sections.filter((section) => opened.has(section)),
    chosen,
    [...errors, ...deleted, ...warnings, ...news, ...notices],
  );
  if (omitted) leftOut.push(count(omitted, 'diff'));
  if (shortened) leftOut.push(`the rest of ${count(shortened, 'long diff')}`);
  const cut = leftOut.length
    ? [`✂️ Left out for size: ${listOf(leftOut, 9)}. See ${more ?? `the action's ${code('markdown-file')}`}.`]
    : [];

  return `${[...title, ...overview, ...errors, ...gate, ...deleted, ...warnings, ...news, ...diffs, ...cut, ...notices, end].filter(Boolean).join('\n\n')}\n`;
}
