import { styleText } from 'node:util';
import { type Report, releaseLabel } from '../model/report.ts';
import { sectionsOf } from './blocks.ts';
import { findingGroups, icons, standingLimits } from './findings.ts';
import { explainGate, type LabelNames } from './gate.ts';
import { headline } from './headline.ts';
import { byImportance, chartOf, effectsOf, leadOf, planOf } from './verdict.ts';

type Style = 'green' | 'red' | 'yellow' | 'dim' | 'cyan' | 'bold';
const lineStyles: Record<string, Style> = { '+': 'green', '-': 'red', '!': 'yellow', '#': 'dim', '@': 'cyan' };

export function painter(color: boolean) {
  const paint = (style: Style | undefined, text: string) =>
    color && style ? styleText(style, text, { validateStream: false }) : text;
  return { paint, paintLine: (line: string) => paint(lineStyles[line[0] ?? ''], line) };
}

export function findingLines(report: Report, color: boolean): string[] {
  const { paint } = painter(color);
  const found = findingGroups(report).map(({ finding, text, points }) => {
    const below = [...points, ...(finding.detail?.split('\n') ?? [])].map((line) => `   ${line}`);
    return [`${icons[finding.severity]} ${text} ${paint('dim', `[${finding.rule}]`)}`, ...below].join('\n');
  });
  return [...found, ...standingLimits(report).map((text) => paint('dim', text))];
}

interface Options {
  color?: boolean;
  labels?: LabelNames;
  /** Leave the diffs out. */
  brief?: boolean;
  /** Every line, in place of summaries. */
  whole?: boolean;
}

/** The plan as plain text, with the verdict last, where a terminal leaves the eye. */
export function renderTerminal(
  report: Report,
  { color = false, labels = {}, brief = false, whole = false }: Options = {},
): string {
  const { paint, paintLine } = painter(color);
  const releases = byImportance(report.releases);
  const diffs = (brief ? [] : sectionsOf(releases, whole)).flatMap(({ release, blocks, notes }) => [
    paint('bold', `── ${releaseLabel(release)}: ${planOf(release)}`),
    ...blocks.map(({ title, lines }) => [`@@ ${title} @@`, ...lines].map(paintLine).join('\n')),
    ...notes,
    ...leadOf(release),
  ]);
  const rows = releases.map((release) =>
    [paint('bold', releaseLabel(release)), chartOf(release), planOf(release), ...effectsOf(release)]
      .filter(Boolean)
      .join(' · ')
      .replaceAll('`', ''),
  );
  const findings = findingLines(report, color);
  const { blocked, advice, accepted } = explainGate(report, labels);
  const gate = [...blocked.map((line) => `Blocked by ${line}`), ...advice, ...accepted];
  return `${[...diffs, rows.join('\n'), findings.join('\n'), gate.join('\n'), paint('bold', headline(report))].filter(Boolean).join('\n\n')}\n`;
}
