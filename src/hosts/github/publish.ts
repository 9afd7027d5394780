import * as core from '@actions/core';
import { type Approvals, applyLabels } from '../../gate/approval.ts';
import { once } from '../../model/data/collections.ts';
import { UserError } from '../../model/errors.ts';
import { allFindings, isChanged, type Report } from '../../model/report.ts';
import { fenced } from '../../render/escape.ts';
import { headline } from '../../render/headline.ts';
import { renderMarkdown } from '../../render/markdown.ts';
import { renderTerminal } from '../../render/terminal.ts';
import { StickyComment, type Thread } from './comment.ts';
import type { Event } from './event.ts';
import { describeRefusal } from './failure.ts';
import { writeResults } from './files.ts';
import type { Inputs } from './inputs.ts';
import { annotate, inert, logText } from './log.ts';
import { formatMarker } from './marker.ts';
import { postReviewComments } from './review.ts';

/** GitHub's limit is 65,536 characters. */
const COMMENT_BYTES = 65_000;

const warn = (what: string) => (error: unknown) => void core.warning(inert(`${what}: ${describeRefusal(error)}.`));

/** All that a run tells GitHub. A failure to comment is a warning: the gate and the summary do not depend on it. */
export class Publisher {
  readonly #inputs: Inputs;
  readonly #event: Event;

  constructor(inputs: Inputs, event: Event) {
    this.#inputs = inputs;
    this.#event = event;
  }

  get #mayComment(): boolean {
    return this.#inputs.comment !== 'never' && !this.#event.pull?.queued;
  }

  /** Called early, so that loading the client and asking who we are overlap with the plan. */
  readonly connect = once(async () => {
    const { token, timeoutSeconds, commentKey, shard, labels, reviewComments } = this.#inputs;
    const { pull } = this.#event;
    if (!pull || shard || !(this.#mayComment || labels.approval || labels.override || reviewComments)) return undefined;
    const api = (await import('./api.ts')).connect(token, timeoutSeconds);
    const comment = new StickyComment(api, pull.number, commentKey);
    comment.login().catch(() => {});
    return { api, comment };
  });

  async #readThread(): Promise<Thread | undefined> {
    return (await this.connect())?.comment
      .read()
      .catch(warn('The pull request cannot be read, so there is no comment'));
  }

  #isRetargeted({ baseBranch }: Thread): boolean {
    const { pull } = this.#event;
    return !pull?.queued && pull?.baseBranch !== baseBranch;
  }

  async #comment(thread: Thread, approvals: Approvals, render: (budget: number) => string): Promise<void> {
    const { commit, pull } = this.#event;
    if (thread.head !== commit) return core.info('The pull request has a newer commit, so this run posts nothing.');
    if (this.#isRetargeted(thread)) return;
    const marker = {
      key: this.#inputs.commentKey,
      sha: commit,
      run: Number(process.env.GITHUB_RUN_ID ?? 0),
      approvals,
    };
    const role = {
      isRerun: Number(process.env.GITHUB_RUN_ATTEMPT) > 1,
      approves: Object.values(this.#inputs.labels).some((label) => label && label === pull?.addedLabel),
    };
    const text = render(COMMENT_BYTES - formatMarker(marker).length - 1);
    const url = await (await this.connect())?.comment
      .write(thread, marker, text, role)
      .catch(warn('The plan is in the job summary, and not in a comment'));
    if (url) core.setOutput('comment-url', url);
  }

  #deservesComment(report: Report): boolean {
    const hasFindings = allFindings(report).some(
      (finding) => finding.severity !== 'notice' || finding.rule === 'policy-from-base',
    );
    return (
      hasFindings ||
      report.blockers.length > 0 ||
      (this.#inputs.comment === 'changes' ? isChanged(report) : report.releases.length > 0)
    );
  }

  /** `folder` leads from the root of the checkout to where the report's paths start. */
  async publish(planned: Report, files: { changed: ReadonlySet<string>; folder: string }): Promise<void> {
    const inputs = this.#inputs;
    const { pull, commit } = this.#event;
    const thread = await this.#readThread();
    if (thread && this.#isRetargeted(thread)) {
      throw new UserError(
        'The pull request has been given another base branch since this run began. Push to it, or close and reopen it.',
      );
    }
    const present = thread?.labels ?? pull?.labels ?? [];
    // Without a comment an approval cannot be recorded. It held for the head commit, or that would not be queued.
    const isUnrecorded = pull?.queued && !thread?.comments.length && (thread?.isFork || inputs.comment === 'never');
    const justAdded = pull?.addedLabel ? [pull.addedLabel] : [];
    const added = isUnrecorded ? present : justAdded;
    const [report, approvals] = applyLabels(
      { ...planned, commit },
      { names: inputs.labels, present, added },
      thread?.approvals ?? {},
    );
    const labels = pull ? { ...inputs.labels, present } : {};

    writeResults(report, labels);
    annotate(report, files.folder);
    logText(renderTerminal(report, { labels, brief: true }));
    if (thread && this.#mayComment && (thread.comments.length || this.#deservesComment(report))) {
      const { GITHUB_SERVER_URL: server, GITHUB_REPOSITORY: repository, GITHUB_RUN_ID: run } = process.env;
      const more = `the [job summary](${server}/${repository}/actions/runs/${run})`;
      await this.#comment(thread, approvals, (budget) => renderMarkdown(report, { budget, labels, more }));
    }
    const connection = await this.connect();
    if (inputs.reviewComments && connection && pull && !pull.queued && thread?.head === commit) {
      await postReviewComments(connection.api, report, { number: pull.number, ...files }).catch(
        warn('Review comments were not posted'),
      );
    }
    // A shard sees only part of the plan and none of the labels. The job that merges the reports is the gate.
    if (report.gate === 'fail' && !inputs.shard) core.setFailed(headline(report));
  }

  /** An earlier plan must not stand as if it were this commit's. */
  async retract(reason: string): Promise<void> {
    const thread = this.#mayComment ? await this.#readThread() : undefined;
    if (!thread?.comments.length) return;
    await this.#comment(
      thread,
      thread.approvals,
      () => `### ❌ Helm Plan: no plan could be made\n\n${fenced('text', inert(reason))}\n`,
    );
  }
}
