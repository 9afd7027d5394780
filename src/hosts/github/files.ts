import { appendFileSync, mkdtempSync, readFileSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import * as core from '@actions/core';
import { decodeText, digest } from '../../model/bytes.ts';
import { UserError } from '../../model/errors.ts';
import { countWrites, isChanged, type Report } from '../../model/report.ts';
import { type MarkdownOptions, renderMarkdown } from '../../render/markdown.ts';

/** GitHub drops a summary over 1 MiB whole. */
const SUMMARY_BYTES = 1_000_000;

/** Writes the report, the uncut plan, the job summary and the outputs. */
export function writeResults(report: Report, labels: MarkdownOptions['labels']): void {
  const folder = mkdtempSync(path.join(process.env.RUNNER_TEMP || tmpdir(), 'helm-plan-'));
  // Reports of several jobs can be downloaded into one folder.
  const { shard, environments } = report.scope;
  const suffix = [environments && digest(environments.join()).slice(0, 8), shard?.index]
    .flatMap((part) => (part ? `-${part}` : []))
    .join('');
  const reportFile = path.join(folder, `report${suffix}.json`);
  const markdownFile = path.join(folder, `plan${suffix}.md`);
  const markdown = renderMarkdown(report, { labels, whole: true });
  writeFileSync(reportFile, JSON.stringify(report));
  writeFileSync(markdownFile, markdown);

  const summary = process.env.GITHUB_STEP_SUMMARY;
  const fits = Buffer.byteLength(markdown) <= SUMMARY_BYTES;
  if (summary)
    appendFileSync(summary, fits ? markdown : renderMarkdown(report, { labels, whole: true, budget: SUMMARY_BYTES }));

  const outputs = {
    changed: isChanged(report),
    gate: report.gate,
    creates: countWrites(report.releases, 'create'),
    updates: countWrites(report.releases, 'update'),
    deletes: countWrites(report.releases, 'delete'),
    'report-file': reportFile,
    'markdown-file': markdownFile,
  };
  for (const [name, value] of Object.entries(outputs)) core.setOutput(name, String(value));
}

/** The reports that `merge-reports` names, by file name. */
export async function readReports(patterns: string[]): Promise<Map<string, Report>> {
  const { glob } = await import('tinyglobby');
  const { reportSchema } = await import('../../model/report-schema.ts');
  const files = await glob(
    patterns.map((pattern) => pattern.replaceAll(path.sep, '/')),
    { dot: true, absolute: true },
  );
  const read = (file: string) => {
    try {
      return reportSchema.parse(JSON.parse(decodeText(readFileSync(file))));
    } catch {
      throw new UserError(`${file} matches merge-reports, and is not a report of this version of Helm Plan.`);
    }
  };
  return new Map(files.sort().map((file) => [path.relative('.', file), read(file)]));
}
