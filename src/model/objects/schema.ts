import { cached } from '../data/collections.ts';

/** The parts of an OpenAPI v3 schema that decide how the API server stores and merges a value. */
export interface SchemaNode {
  $ref?: string;
  allOf?: SchemaNode[];
  type?: string;
  format?: string;
  properties?: Record<string, SchemaNode>;
  additionalProperties?: SchemaNode | boolean;
  items?: SchemaNode;
  default?: unknown;
  nullable?: boolean;
  required?: string[];
  enum?: unknown[];
  minimum?: number;
  maximum?: number;
  exclusiveMinimum?: boolean;
  exclusiveMaximum?: boolean;
  'x-kubernetes-int-or-string'?: boolean;
  'x-kubernetes-group-version-kind'?: { group: string; version: string; kind: string }[];
  'x-kubernetes-preserve-unknown-fields'?: boolean;
  'x-kubernetes-embedded-resource'?: boolean;
  'x-kubernetes-list-type'?: string;
  'x-kubernetes-list-map-keys'?: string[];
  'x-kubernetes-map-type'?: string;
  'x-kubernetes-patch-merge-key'?: string;
  'x-kubernetes-patch-strategy'?: string;
  'x-kubernetes-validations'?: { rule: string; message?: string; optionalOldSelf?: boolean }[];
}

export type Definitions = Record<string, SchemaNode>;

/** A schema node with its references resolved on demand. */
export class Schema {
  readonly node: SchemaNode;
  /** The Go type's name, such as `Container`. Only built-in types have one. */
  readonly name: string | undefined;
  /** Whether the value passes through a Go struct, which drops most empty values. */
  readonly goTyped: boolean;
  readonly #definitions: Definitions;
  readonly #children = new Map<SchemaNode, Schema>();

  constructor(node: SchemaNode, definitions: Definitions, goTyped: boolean) {
    // These unions are published as "anything", yet where they hold a map it is a JSONSchemaProps.
    const reference = (node.$ref ?? node.allOf?.[0]?.$ref)
      ?.split('/')
      .at(-1)
      ?.replace(/PropsOr(Array|Bool)$/, 'Props');
    this.node = reference ? { ...definitions[reference], ...node } : node;
    this.name =
      reference && /^io\.k8s\.(api|kube-aggregator)/.test(reference) ? reference.split('.').at(-1) : undefined;
    this.goTyped = goTyped || this.name === 'ObjectMeta';
    this.#definitions = definitions;
  }

  #child(node: SchemaNode): Schema {
    return cached(this.#children, node, () => new Schema(node, this.#definitions, this.goTyped));
  }

  /** Whether the key is a field of a struct, as opposed to a key of a map. */
  declares(key: string): boolean {
    return this.node.properties !== undefined && Object.hasOwn(this.node.properties, key);
  }

  /** Whether the server keeps this key. */
  allows(key: string): boolean {
    const { node } = this;
    if (this.declares(key) || node.additionalProperties || node['x-kubernetes-preserve-unknown-fields']) return true;
    if (node['x-kubernetes-embedded-resource'] && ['apiVersion', 'kind', 'metadata'].includes(key)) return true;
    return !node.properties && (this.goTyped || node.type !== 'object');
  }

  field(key: string): Schema {
    const node = this.declares(key) ? this.node.properties?.[key] : this.node.additionalProperties;
    return typeof node === 'object' ? this.#child(node) : anything;
  }

  get item(): Schema {
    return this.node.items ? this.#child(this.node.items) : anything;
  }

  patchesBy(strategy: 'merge' | 'retainKeys' | 'replace'): boolean {
    return this.node['x-kubernetes-patch-strategy']?.includes(strategy) ?? false;
  }

  /** How server-side apply tells list items apart: by these fields, by value (`[]`), or not at all. */
  get listKeys(): string[] | undefined {
    const { node } = this;
    const type = node['x-kubernetes-list-type'];
    if (type) return type === 'atomic' ? undefined : (node['x-kubernetes-list-map-keys'] ?? []);
    const key = node['x-kubernetes-patch-merge-key'];
    if (!this.patchesBy('merge')) return undefined;
    return key ? [key] : [];
  }

  get isAtomicMap(): boolean {
    return this.node['x-kubernetes-map-type'] === 'atomic';
  }
}

/** Takes any value as it is. */
export const anything: Schema = new Schema({}, {}, false);
