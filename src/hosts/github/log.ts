import { randomUUID } from 'node:crypto';
import { posix } from 'node:path';
import * as core from '@actions/core';
import { type Report, releaseLabel, SEVERITIES } from '../../model/report.ts';
import { shorten } from '../../render/escape.ts';

/** Prints text that may come from a chart, in a way that the runner cannot take for a command. */
export function logText(text: string): void {
  const token = randomUUID();
  core.info(`::stop-commands::${token}\n${text.trimEnd()}\n::${token}::`);
}

/** The runner obeys `##[` anywhere in a line. */
export const inert = (text: string): string => shorten(text.replaceAll('##[', '## ['), 4000);

const MOST_ANNOTATIONS = 10;
const annotators = { error: core.error, warning: core.warning, notice: core.notice };

/** Findings become annotations, those that block first. One error is left for the step's own. */
export function annotate(report: Report, folder: string): void {
  const all = [
    ...report.findings.map((finding) => ({ ...finding, release: undefined })),
    ...report.releases.flatMap((release) =>
      release.findings.map((finding) => ({ ...finding, release: releaseLabel(release) })),
    ),
  ];
  const blocking = new Set(report.blockers.map((blocker) => blocker.rule));
  all.sort((a, b) => Number(blocking.has(b.rule)) - Number(blocking.has(a.rule)));
  for (const severity of SEVERITIES) {
    const findings = all.filter(
      (finding) => finding.severity === severity && (finding.rule !== 'rollout' || blocking.has('rollout')),
    );
    const texts = new Map(
      findings.map((finding) => [
        [severity === 'notice' || finding.release, finding.resource, finding.message].join(),
        finding,
      ]),
    );
    for (const { rule, release, resource, message, detail, file, line } of [...texts.values()].slice(
      0,
      MOST_ANNOTATIONS - Number(severity === 'error'),
    )) {
      const subject = [resource, release].filter(Boolean).join(' in ');
      const text = `${subject ? `${subject}: ` : ''}${message}${detail ? `\n${detail}` : ''}`;
      annotators[severity](inert(text), {
        title: `Helm Plan: ${rule}`,
        file: file && inert(posix.join(folder, file)),
        startLine: line,
      });
    }
  }
}
