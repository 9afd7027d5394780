import { cached } from '../../model/data/collections.ts';
import type { SchemaData } from '../../model/objects/fallback-schema.ts';
import { isBuiltIn } from '../../model/objects/kinds.ts';
import { groupOf } from '../../model/objects/manifest.ts';
import type { Definitions } from '../../model/objects/schema.ts';
import { type Client, jsonOf } from './client.ts';
import { routeOf } from './discovery.ts';

/** A document describes every route before it comes to the schemas, and we need none of that. */
function withoutPaths(document: Buffer): Buffer {
  const start = document.indexOf('"components":{"schemas":');
  return start < 0 ? document : Buffer.concat([Buffer.from('{'), document.subarray(start)]);
}

/** The cluster's OpenAPI v3 schemas. Each group is megabytes, so it is fetched when first needed, and once. */
export class Schemas {
  readonly #client: Client;
  readonly #groups = new Map<string, Promise<Map<string, SchemaData>>>();

  constructor(client: Client) {
    this.#client = client;
  }

  async #read(apiVersion: string): Promise<Map<string, SchemaData>> {
    const reply = await this.#client.get(`/openapi/v3${routeOf(apiVersion)}`);
    if (reply.status === 401) throw this.#client.failure(reply);
    const definitions =
      (jsonOf({ body: withoutPaths(reply.body) }) as { components?: { schemas?: Definitions } }).components?.schemas ??
      {};
    const byKind = new Map<string, SchemaData>();
    for (const [name, node] of Object.entries(definitions)) {
      for (const { group, version, kind } of node['x-kubernetes-group-version-kind'] ?? []) {
        if (group !== groupOf(apiVersion) || !apiVersion.endsWith(version)) continue;
        byKind.set(kind, isBuiltIn(apiVersion) ? { type: name, definitions } : { custom: node });
      }
    }
    return byKind;
  }

  /** Undefined if the cluster does not publish it. */
  async of({ apiVersion, kind }: { apiVersion: string; kind: string }): Promise<SchemaData | undefined> {
    return (await cached(this.#groups, apiVersion, () => this.#read(apiVersion))).get(kind);
  }
}
