import { ClusterError, FileError, type UserError } from '../model/errors.ts';
import type { Failure } from '../model/snapshot.ts';
import { HelmError } from './helm/binary.ts';
import { type Chart, fileOfSource } from './helm/chart.ts';

/** The template that a helm error names. Of a chain of includes, the last is where it went wrong. */
function spotOfError(message: string, chart: Chart | undefined): Pick<Failure, 'file' | 'line'> {
  const mentions = [...message.matchAll(/([\w.-]+(?:\/charts\/[\w.-]+)*\/templates\/[^\s:)"]+)(?::(\d+))?/g)];
  const [, template = '', line] = mentions.findLast((mention) => mention[2]) ?? mentions[0] ?? [];
  const file = chart && fileOfSource(chart, template);
  return { file, line: line && !file?.endsWith('Chart.yaml') ? Number(line) : undefined };
}

/** An adapter's error as plain data. */
export function failureOf(error: UserError, chart?: Chart): Failure {
  const { message } = error;
  if (error instanceof ClusterError) return { from: 'cluster', message };
  if (error instanceof HelmError) return { from: 'helm', message, ...spotOfError(message, chart) };
  if (!(error instanceof FileError)) return { from: 'input', message };
  return { from: 'input', message, file: (chart && fileOfSource(chart, error.file)) ?? error.file, line: error.line };
}
