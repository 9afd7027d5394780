import type { Approvals } from '../../gate/approval.ts';
import { once } from '../../model/data/collections.ts';
import type { Api } from './api.ts';
import { statusOf, tolerate } from './failure.ts';
import { formatMarker, type Marker, parseMarker, withoutMarker } from './marker.ts';

const PULL = '/repos/{owner}/{repo}/pulls/{pull_number}';
const COMMENTS = '/repos/{owner}/{repo}/issues/{issue_number}/comments';
const COMMENT = '/repos/{owner}/{repo}/issues/comments/{comment_id}';

interface Comment {
  id: number;
  url: string;
  body: string;
  marker: Marker;
}

/** The pull request as it is now, which may be later than the event. */
export interface Thread {
  head: string;
  baseBranch: string;
  labels: string[];
  isFork: boolean;
  /** Ours, oldest first. There are several only after a race. */
  comments: Comment[];
  approvals: Approvals;
}

const plainLogin = (login = '') => login.replace(/\[bot\]$/, '');

/** Each run has its own number and its own link, and neither is worth a write. */
const essence = (body: string) => body.replace(/ run=\d+|\/actions\/runs\/[\w/]+/g, '').trim();

/** The one comment that a key has on a pull request. */
export class StickyComment {
  readonly #api: Api;
  readonly #number: number;
  readonly #key: string;

  constructor(api: Api, number: number, key: string) {
    this.#api = api;
    this.#number = number;
    this.#key = key;
  }

  /** `GET /user` fails for the workflow's token, and GraphQL works for every kind. */
  readonly login = once(async (): Promise<string> => {
    const ask = () => this.#api.octokit.graphql<{ viewer: { login: string } }>('{ viewer { login } }');
    const isRefusal = (error: unknown) =>
      [403, 404].includes(statusOf(error)) || (error as Error).name === 'GraphqlResponseError';
    const { viewer } = await this.#api
      .persist(ask)
      .catch((error) => (isRefusal(error) ? { viewer: { login: 'github-actions' } } : Promise.reject(error)));
    return plainLogin(viewer.login);
  });

  async #ours(): Promise<Comment[]> {
    const { octokit, repo } = this.#api;
    const all = await octokit.paginate(`GET ${COMMENTS}`, {
      ...repo,
      issue_number: this.#number,
      per_page: 100,
    });
    const login = await this.login();
    return all.flatMap(({ id, html_url: url, body = '', user }) => {
      const marker = plainLogin(user?.login) === login && parseMarker(body, this.#key);
      return marker ? { id, url, body, marker } : [];
    });
  }

  async read(): Promise<Thread> {
    const { octokit, repo, persist } = this.#api;
    await this.login();
    const [{ data: pull }, comments] = await Promise.all([
      persist(() => octokit.request(`GET ${PULL}`, { ...repo, pull_number: this.#number })),
      persist(() => this.#ours()),
    ]);
    const newest = comments.toSorted((a, b) => a.marker.run - b.marker.run).at(-1);
    return {
      head: pull.head.sha,
      baseBranch: pull.base.ref,
      labels: pull.labels.map((label) => label.name),
      isFork: pull.head.repo?.full_name !== pull.base.repo?.full_name,
      comments,
      approvals: newest?.marker.approvals ?? {},
    };
  }

  /** Leaves the oldest comment, with the text of the newest run. */
  async #settle(comments: [Comment, ...Comment[]], marker: Marker, text: string, role: Role): Promise<string> {
    const { octokit, repo } = this.#api;
    const [keeper, ...extra] = comments;
    const isNewer = (other: Marker) => other.run > marker.run && !(role.isRerun && marker.sha.startsWith(other.sha));
    const newer = comments.findLast((comment) => isNewer(comment.marker));
    // A run that was overtaken still records the approval that started it.
    const approvals = {
      ...newer?.marker.approvals,
      ...(role.approves && Object.fromEntries(Object.entries(marker.approvals).filter(([, list]) => list))),
    };
    const body = newer
      ? `${formatMarker({ ...newer.marker, approvals })}\n${withoutMarker(newer.body)}`
      : `${formatMarker(marker)}\n${text}`;
    if (essence(body) !== essence(keeper.body))
      await octokit.request(`PATCH ${COMMENT}`, { ...repo, comment_id: keeper.id, body });
    for (const { id } of extra) {
      await octokit.request(`DELETE ${COMMENT}`, { ...repo, comment_id: id }).catch(tolerate(404));
    }
    return keeper.url;
  }

  /** Returns the comment's address. */
  write(thread: Thread, marker: Marker, text: string, role: Role): Promise<string | undefined> {
    const { octokit, repo, persist } = this.#api;
    let known: Comment[] | undefined = thread.comments;
    return persist(async () => {
      // A retry may come a minute later, when the pull request has moved on.
      if (!known) {
        const { data: pull } = await octokit.request(`GET ${PULL}`, { ...repo, pull_number: this.#number });
        if (pull.head.sha !== thread.head || pull.base.ref !== thread.baseBranch) return undefined;
      }
      const [first, ...rest] = known ?? (await this.#ours());
      known = undefined;
      // Somebody may delete the comment at any time.
      const url = first && (await this.#settle([first, ...rest], marker, text, role).catch(tolerate(404)));
      if (url) return url;
      const body = `${formatMarker(marker)}\n${text}`;
      const { data } = await octokit.request(`POST ${COMMENTS}`, { ...repo, issue_number: this.#number, body });
      // Another run may have found no comment at the same moment.
      const [oldest, ...others] = await this.#ours();
      return oldest && others.length ? this.#settle([oldest, ...others], marker, text, role) : data.html_url;
    });
  }
}

export interface Role {
  /** A re-run has an old number and a fresh plan. */
  isRerun: boolean;
  /** The run was started by adding a label that accepts blockers. */
  approves: boolean;
}
