import { posix } from 'node:path';
import { fingerprint } from '../../gate/approval.ts';
import { type Report, releaseLabel } from '../../model/report.ts';
import { prose, span } from '../../render/escape.ts';
import { icons } from '../../render/findings.ts';
import type { Api } from './api.ts';
import { tolerate } from './failure.ts';

const COMMENTS = '/repos/{owner}/{repo}/pulls/{pull_number}/comments';
/** Each one notifies the reviewers. */
const MOST_COMMENTS = 10;

/** Puts blocking findings on the changed lines that cause them, each once in the life of the pull request. */
export async function postReviewComments(
  { octokit, repo, persist }: Api,
  report: Report,
  pull: { number: number; changed: ReadonlySet<string>; folder: string },
) {
  const blocking = new Set(
    report.blockers
      .filter((blocker) => !blocker.acceptedBy)
      .map((blocker) => fingerprint({ ...blocker, item: undefined })),
  );
  const wanted = report.releases
    .flatMap((release) => release.findings.map((finding) => ({ ...finding, release: releaseLabel(release) })))
    .filter((finding) => blocking.has(fingerprint(finding)) && finding.line && pull.changed.has(finding.file ?? ''))
    .slice(0, MOST_COMMENTS);
  const target = { ...repo, pull_number: pull.number };
  const list = async () =>
    (await octokit.paginate(`GET ${COMMENTS}`, { ...target, per_page: 100 })).map(({ body }) => body);

  for (const finding of wanted) {
    const marker = `<!-- helm-plan-finding ${fingerprint(finding)} -->`;
    const subject = [finding.resource, finding.release].flatMap((name) => (name ? span(name) : [])).join(' in ');
    const body = `${marker}\n${icons[finding.severity]} ${subject}: ${prose(finding.message)} (${span(finding.rule)})`;
    const place = {
      commit_id: report.commit ?? '',
      path: posix.join(pull.folder, finding.file ?? ''),
      line: finding.line,
      side: 'RIGHT' as const,
    };
    await persist(async () => {
      if ((await list()).some((other) => other.startsWith(marker))) return;
      // GitHub refuses a line outside the diff. That finding still has its annotation.
      await octokit.request(`POST ${COMMENTS}`, { ...target, ...place, body }).catch(tolerate(422));
    });
  }
}
