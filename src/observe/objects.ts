import { cached } from '../model/data/collections.ts';
import { isMap, type JsonMap } from '../model/data/json.ts';
import { counterpartsOf } from '../model/objects/counterparts.ts';
import { isBuiltIn, isCrd, type KindInfo, kindsDefinedBy, looksClusterScoped, typeOf } from '../model/objects/kinds.ts';
import { type Doc, groupKind, type Placed, place } from '../model/objects/manifest.ts';
import type { SchemaNode } from '../model/objects/schema.ts';
import { hasOnlyHelmsSpec, isSameCrd, isUntouched } from '../model/objects/untouched.ts';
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
  readonly #metadata = new Map<string, Promise<Live>>();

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

  #metadataOf(doc: Placed): Promise<Live> {
    const read = async () => {
      const kind = this.#online?.discovery.kind(doc);
      return (kind && this.#online?.cluster.live.get(kind, undefined, doc.name, 'metadata')) ?? 'absent';
    };
    return cached(this.#metadata, liveKey(doc), read);
  }

  /** A CRD can be a megabyte. Where its text is as deployed and only Helm has written it, the chart's stands for the cluster's. */
  #requestUnchangedCrd(doc: Placed): void {
    const read = async (): Promise<Live> => {
      const live = await this.#metadataOf(doc);
      if (!isMap(live)) return live;
      if (hasOnlyHelmsSpec(live, doc.body, this.#upgrade)) return { ...doc.body, metadata: live.metadata ?? null };
      return this.#online?.cluster.live.get(this.#online.discovery.kind(doc) as KindInfo, undefined, doc.name) ?? live;
    };
    cached(this.#live, liveKey(doc), read).catch(() => {});
  }

  /** Starts the requests that nearly every plan needs, so that they overlap with the render. */
  prefetch(stored: Doc[], crds: Doc[]): void {
    if (!this.#online) return;
    const { cluster, discovery } = this.#online;
    const placed = this.#place(stored);
    this.#request(placed.filter((doc) => !isCrd(doc)));
    const definitions = [...placed, ...this.#place(crds)].filter((doc) => isCrd(doc) && !doc.hook);
    Promise.allSettled(definitions.map((doc) => this.#metadataOf(doc)));
    const workload = placed.find((doc) => groupKind(doc).startsWith('apps/'));
    const kind = workload && discovery.kind(workload);
    if (kind) cluster.dryRuns.may('patch', kind, workload.namespace).catch(() => {});
  }

  async #kindFacts(doc: Placed, defined: Definitions, needsSchema: boolean): Promise<KindFacts> {
    const own = defined.get(typeOf(doc));
    const served = this.#online?.discovery.kind(doc);
    const isRedefined = own?.isWritten;
    const asks = needsSchema && served !== undefined && !isRedefined;
    const published = asks ? await this.#online?.cluster.schemas.of(doc) : undefined;
    const custom = published ? undefined : own?.schema();
    return {
      served,
      isRedefined,
      hasStatus: isBuiltIn(doc.apiVersion) || Boolean((served ?? own)?.hasStatus),
      schema: published ?? (custom ? { custom: custom as SchemaNode } : undefined),
      lacksSchema: asks && !published,
    };
  }

  /** `unchangedCrds` are those of `crds/` that need not be compared if only Helm has written them. */
  async read(
    storedDocs: Doc[],
    baseRender: Render,
    headRender: Render,
    unchangedCrds: Doc[] = [],
  ): Promise<ObservedObjects> {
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
    const unchanged = new Set([...(upgrade.settled ? storedDocs : []), ...unchangedCrds].map(({ body }) => body));
    for (const doc of this.#online ? [...head.objects, ...head.crds] : []) {
      if (isCrd(doc) && !doc.hook && unchanged.has(doc.body)) this.#requestUnchangedCrd(doc);
    }
    this.#request(written);
    const answers = [...this.#live].map(async ([key, object]) => [key, await object] as const);
    const live = Object.fromEntries(await Promise.all(answers));

    // A group's schemas are megabytes, so they are fetched only for objects that need a merge.
    const inDoubt = counterpartsOf(stored, base, head)
      .filter((object) => !object.head || !isUntouched(object, live[liveKey(object.head.doc)] ?? 'unknown', upgrade))
      .flatMap((object) => object.head?.doc ?? object.stored ?? []);
    const isSame = (doc: Placed) =>
      !writesCrds(upgrade) && isMap(live[liveKey(doc)]) && isSameCrd(live[liveKey(doc)] as JsonMap, doc.body);
    const merged = new Set([...inDoubt, ...head.crds.filter((doc) => !isSame(doc))].map(typeOf));
    const samples = new Map(written.map((doc) => [typeOf(doc), doc]));
    const kinds = [...samples].map(
      async ([type, doc]) => [type, await this.#kindFacts(doc, defined, merged.has(type))] as const,
    );
    return { upgrade, stored, base, head, live, kinds: Object.fromEntries(await Promise.all(kinds)) };
  }
}
