import { cached } from '../model/data/collections.ts';
import { counterpartsOf } from '../model/objects/counterparts.ts';
import { isBuiltIn, isCrd, kindsDefinedBy, looksClusterScoped, typeOf } from '../model/objects/kinds.ts';
import { type Doc, groupKind, type Placed, place } from '../model/objects/manifest.ts';
import type { SchemaNode } from '../model/objects/schema.ts';
import { isUntouched } from '../model/objects/untouched.ts';
import {
  type KindFacts,
  type Live,
  liveKey,
  type ObservedObjects,
  type Upgrade,
  writesCrds,
} from '../model/snapshot.ts';
import type { Online } from './observation.ts';

export interface Render {
  objects: Doc[];
  again?: Doc[];
  crds: Doc[];
  standIn?: boolean;
  /** As helm printed it. */
  text?: string;
}

/** The kinds that a release's own CRDs define, by `typeOf`. */
type Definitions = Map<string, ReturnType<typeof kindsDefinedBy>[number] & { isWritten: boolean }>;

function definitionsIn(stored: Doc[], head: Render, upgrade: Upgrade): Definitions {
  const unchanged = new Set(stored);
  const appliesCrds = writesCrds(upgrade);
  const definitions: Definitions = new Map();
  for (const crd of [...stored, ...head.crds, ...head.objects].filter(isCrd)) {
    const isWritten = head.crds.includes(crd) ? appliesCrds : !unchanged.has(crd);
    for (const kind of kindsDefinedBy(crd.body)) {
      definitions.set(typeOf(kind), {
        ...kind,
        isWritten: isWritten || definitions.get(typeOf(kind))?.isWritten === true,
      });
    }
  }
  return definitions;
}

/** Gives one release's objects their place in the cluster, their live state and their schema. */
export class ObjectReader {
  readonly #upgrade: Upgrade;
  readonly #online: Online | undefined;
  readonly #live = new Map<string, Promise<Live>>();

  constructor(upgrade: Upgrade, online: Online | undefined) {
    this.#upgrade = upgrade;
    this.#online = online;
  }

  #place(docs: Doc[], defined: Definitions = new Map()): Placed[] {
    const scopes = new Map<string, boolean>();
    return docs.map((doc) => {
      const scope = () =>
        (this.#online?.discovery.kind(doc) ?? defined.get(typeOf(doc)))?.namespaced ?? !looksClusterScoped(doc.kind);
      return place(doc, this.#upgrade.namespace, cached(scopes, typeOf(doc), scope));
    });
  }

  #request(docs: Placed[]): void {
    this.#online?.cluster.live.read(
      docs.filter((doc) => !doc.hook),
      this.#online.discovery,
      this.#live,
    );
  }

  /** Starts the requests that nearly every plan needs, so that they overlap with the render. */
  prefetch(stored: Doc[]): void {
    if (!this.#online) return;
    const { cluster, discovery } = this.#online;
    const placed = this.#place(stored);
    this.#request(placed);
    const workload = placed.find((doc) => groupKind(doc).startsWith('apps/'));
    const kind = workload && discovery.kind(workload);
    if (!kind) return;
    const { schemas, dryRuns } = cluster;
    const { namespace } = workload;
    Promise.allSettled([schemas.of(kind), dryRuns.may('patch', kind, namespace), dryRuns.mayCreatePods(namespace)]);
  }

  async #kindFacts(doc: Placed, defined: Definitions, needsSchema: boolean): Promise<KindFacts> {
    const own = defined.get(typeOf(doc));
    const served = this.#online?.discovery.kind(doc);
    const isRedefined = own?.isWritten;
    const asks = needsSchema && served !== undefined && !isRedefined;
    const published = asks ? await this.#online?.cluster.schemas.of(doc) : undefined;
    return {
      served,
      isRedefined,
      hasStatus: isBuiltIn(doc.apiVersion) || Boolean((served ?? own)?.hasStatus),
      schema: published ?? (own?.schema ? { custom: own.schema as SchemaNode } : undefined),
      lacksSchema: asks && !published,
    };
  }

  async read(storedDocs: Doc[], baseRender: Render, headRender: Render): Promise<ObservedObjects> {
    const upgrade = this.#upgrade;
    const defined = definitionsIn(storedDocs, headRender, upgrade);
    const placed = ({ objects, again, crds, standIn }: Render) => ({
      standIn,
      objects: this.#place(objects, defined),
      again: again && this.#place(again, defined),
      crds: this.#place(crds, defined),
    });
    const stored = this.#place(storedDocs, defined);
    const base = placed(baseRender);
    const head = placed(headRender);

    const written = [...stored, ...head.objects, ...head.crds];
    this.#request(written);
    const answers = [...this.#live].map(async ([key, object]) => [key, await object] as const);
    const live = Object.fromEntries(await Promise.all(answers));

    // A group's schemas are megabytes, so they are fetched only for objects that need a merge.
    const inDoubt = counterpartsOf(stored, base, head)
      .filter((object) => !object.head || !isUntouched(object, live[liveKey(object.head.doc)] ?? 'unknown', upgrade))
      .flatMap((object) => object.head?.doc ?? object.stored ?? []);
    const merged = new Set([...inDoubt, ...head.crds].map(typeOf));
    const samples = new Map(written.map((doc) => [typeOf(doc), doc]));
    const kinds = [...samples].map(
      async ([type, doc]) => [type, await this.#kindFacts(doc, defined, merged.has(type))] as const,
    );
    return { upgrade, stored, base, head, live, kinds: Object.fromEntries(await Promise.all(kinds)) };
  }
}
