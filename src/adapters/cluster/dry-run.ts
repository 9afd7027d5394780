import { cached } from '../../model/data/collections.ts';
import { getList, getText, type JsonMap } from '../../model/data/json.ts';
import { kindInfo, type Verdict } from '../../model/facts.ts';
import type { KindInfo } from '../../model/objects/kinds.ts';
import { writerOf } from '../../model/objects/managed-fields.ts';
import { groupOf, isSecret } from '../../model/objects/manifest.ts';
import type { ResourcePlan } from '../../model/plan.ts';
import type { Upgrade } from '../../model/snapshot.ts';
import { type Client, jsonOf, type Reply } from './client.ts';
import { objectRoute } from './live.ts';

const PODS = kindInfo('v1', 'Pod', 'pods');

function verdictOf(reply: Reply, plan: ResourcePlan): Verdict {
  if (reply.status < 300) return { result: 'accepted' };
  const status = jsonOf(reply);
  const message = getText(status, 'message') ?? `status ${reply.status}`;
  // The server quotes what it refuses, up to the whole object, and a short secret cannot be recognised in that.
  const quoted = /(?<=(?:Invalid|Unsupported|Duplicate) value: )(?:"(?:[^"\\]|\\.)*"|[^\s:]+)/g;
  const reason = message
    .replace(/(?<=Invalid value: )(?:"?[{[]|[\w.*&[\]]+\{).*[}\]]"?(?=: )/gs, '…')
    .replace(quoted, (value) => (isSecret(plan.doc) ? '…' : value));
  const field = getText(getList(status, 'details', 'causes')[0], 'field');
  if (reply.status === 409)
    return { result: /Apply failed with/.test(message) ? 'conflict' : 'unclear', reason, field };
  // These say something about this account or this moment, not about the deploy.
  const inconclusive =
    /not currently held|cannot \w+ resource|does not support dry run|failed calling webhook|to (escalate|bind)/.test(
      message,
    );
  const isFault = reply.status === 429 || (reply.status >= 500 && !message.includes('typed patch object'));
  return {
    result: inconclusive || isFault ? 'unclear' : 'refused',
    reason,
    field,
    isImmutable: reason.includes('immutable'),
  };
}

/** Asks the API server whether it would accept a predicted object. */
export class DryRuns {
  readonly #client: Client;
  readonly #rights = new Map<string, Promise<boolean>>();
  #firstNamespace: string | undefined;

  constructor(client: Client) {
    this.#client = client;
  }

  /** Asked first, because admission refuses with 403 too. From the second namespace on, one question about all leads. */
  async may(verb: string, { apiVersion, resource }: KindInfo, namespace: string | undefined): Promise<boolean> {
    const ask = (where: string | undefined) => {
      const attributes = { verb, group: groupOf(apiVersion), resource, namespace: where };
      return cached(this.#rights, JSON.stringify(attributes), () => this.#client.may(attributes));
    };
    this.#firstNamespace ??= namespace;
    return (namespace !== this.#firstNamespace && (await ask(undefined))) || ask(namespace);
  }

  mayCreatePods(namespace: string | undefined): Promise<boolean> {
    return this.may('create', PODS, namespace);
  }

  /** A workload's own dry run passes even when its pods will be refused. */
  async tryPod(pod: JsonMap, workload: ResourcePlan): Promise<Verdict> {
    const { namespace } = workload.doc;
    if (!(await this.mayCreatePods(namespace))) return { result: 'not-allowed' };
    const reply = await this.#client.dryRun('POST', objectRoute(PODS, namespace), {}, 'application/json', pod);
    if (reply.status === 401) throw this.#client.failure(reply);
    return verdictOf(reply, workload);
  }

  async confirm(plan: ResourcePlan, kind: KindInfo, upgrade: Upgrade): Promise<Verdict> {
    const { method, migrating, forceConflicts } = upgrade;
    const { namespace, name } = plan.doc;
    const { target, merged } = plan.request ?? {};
    const applies = method === 'server-side';
    const verbs = [...(merged || applies ? ['patch'] : []), ...(merged ? [] : ['create'])];
    if ((await Promise.all(verbs.map((verb) => this.may(verb, kind, namespace)))).includes(false))
      return { result: 'not-allowed' };

    const route = objectRoute(kind, namespace, name);
    // A migration rewrites the field owners first, which a dry run cannot imitate. Its conflicts are predicted instead.
    const force = String(forceConflicts || migrating || plan.foreignOwner !== undefined);
    const send = () => {
      if (applies) {
        return this.#client.dryRun(
          'PATCH',
          route,
          { force, fieldManager: writerOf(upgrade), fieldValidation: 'Strict' },
          'application/apply-patch+yaml',
          target,
        );
      }
      if (!merged) return this.#client.dryRun('POST', objectRoute(kind, namespace), {}, 'application/json', target);
      const replacement = [{ op: 'replace', path: '', value: merged }];
      return this.#client.dryRun('PATCH', route, {}, 'application/json-patch+json', replacement);
    };
    const reply = await send();
    if (reply.status === 401) throw this.#client.failure(reply);
    return verdictOf(reply, plan);
  }
}
