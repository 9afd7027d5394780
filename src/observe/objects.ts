import type { Cluster } from '../adapters/cluster/cluster.ts';
import type { Discovery } from '../adapters/cluster/discovery.ts';
import { liveKey } from '../adapters/cluster/live.ts';
import { cached } from '../model/data/collections.ts';
import type { Draft } from '../model/finding.ts';
import { counterpartsOf } from '../model/objects/counterparts.ts';
import { builtInFallback, customSchema } from '../model/objects/fallback-schema.ts';
import { isBuiltIn, isCrd, kindsDefinedBy, looksClusterScoped, typeOf } from '../model/objects/kinds.ts';
import { type Doc, groupKind, isSecret, type Placed, place } from '../model/objects/manifest.ts';
import type { KindSchema } from '../model/objects/normalize.ts';
import type { Schema, SchemaNode } from '../model/objects/schema.ts';
import type { Live, ReleaseObjects, Upgrade } from '../model/plan.ts';
import { codeList } from '../model/prose.ts';
import { isUntouched } from '../plan/update.ts';

export interface Online {
  cluster: Cluster;
  discovery: Discovery;
}

export interface Render {
  objects: Doc[];
  again?: Doc[];
  crds: Doc[];
  standIn?: boolean;
  /** As helm printed it. */
  text?: string;
}

/** Gives one release's objects their place in the cluster, their live state and their schema. */
export class Objects {
  readonly #upgrade: Upgrade;
  readonly #online: Online | undefined;
  readonly #live = new Map<string, Promise<Live>>();
  readonly #defined = new Map<string, ReturnType<typeof kindsDefinedBy>[number]>();
  /** Kinds whose schema this very upgrade changes. The cluster's would be the old one. */
  readonly redefined = new Set<string>();
  readonly findings: Draft[] = [];

  constructor(upgrade: Upgrade, online: Online | undefined) {
    this.#upgrade = upgrade;
    this.#online = online;
  }

  #place(docs: Doc[]): Placed[] {
    const scopes = new Map<string, boolean>();
    return docs.map((doc) => {
      const scope = () =>
        (this.#online?.discovery.kind(doc) ?? this.#defined.get(typeOf(doc)))?.namespaced ??
        !looksClusterScoped(doc.kind);
      return place(doc, this.#upgrade.namespace, cached(scopes, typeOf(doc), scope));
    });
  }

  #read(docs: Placed[]): void {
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
    this.#read(placed);
    const workload = placed.find((doc) => groupKind(doc).startsWith('apps/'));
    const kind = workload && discovery.kind(workload);
    if (kind) Promise.allSettled([cluster.schemas.of(kind), cluster.dryRuns.may('patch', kind, workload.namespace)]);
  }

  async #schemasFor(docs: Placed[]): Promise<Map<string, Schema | undefined>> {
    const kinds = new Map(docs.map((doc) => [typeOf(doc), doc]));
    const published = async (doc: Placed) => {
      if (!this.#online?.discovery.kind(doc) || this.redefined.has(typeOf(doc))) return undefined;
      return (await this.#online.cluster.schemas.of(doc)) ?? null;
    };
    const schemas = await Promise.all([...kinds].map(async ([type, doc]) => [type, await published(doc)] as const));
    const missing = schemas.filter(([, schema]) => schema === null).map(([type]) => type);
    if (missing.length) {
      const message = `The cluster gave no schema for ${codeList(missing)}, so lists and defaults in those objects are matched by common rules.`;
      this.findings.push({ rule: 'not-verified', message });
    }
    return new Map(schemas.map(([type, schema]) => [type, schema ?? undefined]));
  }

  async gather(storedDocs: Doc[], baseDocs: Render, headDocs: Render): Promise<ReleaseObjects> {
    const upgrade = this.#upgrade;
    const unchanged = new Set(storedDocs);
    const appliesCrds = upgrade.operation === 'install' && upgrade.method === 'server-side';
    for (const crd of [...storedDocs, ...headDocs.crds, ...headDocs.objects].filter(isCrd)) {
      const isWritten = headDocs.crds.includes(crd) ? appliesCrds : !unchanged.has(crd);
      for (const kind of kindsDefinedBy(crd.body)) {
        this.#defined.set(typeOf(kind), kind);
        if (isWritten) this.redefined.add(typeOf(kind));
      }
    }
    const side = ({ objects, again, crds, standIn }: Render) => ({
      standIn,
      objects: this.#place(objects),
      again: again && this.#place(again),
      crds: this.#place(crds),
    });
    const stored = this.#place(storedDocs);
    const base = side(baseDocs);
    const head = side(headDocs);

    this.#read([...stored, ...head.objects, ...head.crds]);
    const live = new Map(await Promise.all([...this.#live].map(async ([key, object]) => [key, await object] as const)));
    const liveOf = (doc: Placed) => live.get(liveKey(doc)) ?? 'unknown';
    const unreadable = [
      ...new Set(
        [...stored, ...head.objects, ...head.crds]
          .filter((doc) => live.get(liveKey(doc)) === 'unknown')
          .map((doc) => doc.kind),
      ),
    ];
    if (unreadable.length) {
      const message = `The account may not read ${codeList(unreadable, 5)} objects. The stored release stands in for them, so drift and conflicts in them are not seen.`;
      this.findings.push({ rule: 'not-verified', partial: true, message });
    }

    const inDoubt = counterpartsOf(stored, base, head).filter(
      (counterparts) => !counterparts.head || !isUntouched(counterparts, liveOf(counterparts.head.doc), upgrade),
    );
    const schemas = await this.#schemasFor([
      ...inDoubt.flatMap((counterparts) => counterparts.head?.doc ?? counterparts.stored ?? []),
      ...head.crds,
    ]);
    const forms = new Map<string, KindSchema>();
    const kindSchemaOf = (doc: Placed) =>
      cached(forms, typeOf(doc), (): KindSchema => {
        const builtIn = isBuiltIn(doc.apiVersion);
        const defined = this.#defined.get(typeOf(doc));
        const schema =
          schemas.get(typeOf(doc)) ??
          (builtIn ? builtInFallback : customSchema(defined?.schema as SchemaNode | undefined));
        return {
          schema,
          secret: isSecret(doc),
          hasStatus: builtIn || Boolean((this.#online?.discovery.kind(doc) ?? defined)?.hasStatus),
        };
      });
    return { upgrade, stored, base, head, liveOf, kindSchemaOf };
  }
}
