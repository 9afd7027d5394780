import { cached } from '../data/collections.ts';
import { type Definitions, Schema, type SchemaNode } from './schema.ts';

const ref = (name: string): SchemaNode => ({ $ref: `io.k8s.api.${name}` });
const open = (properties: Record<string, SchemaNode>, rest: SchemaNode | true = ref('Open')): SchemaNode => ({
  properties,
  additionalProperties: rest,
  items: ref('Open'),
});
const keyed = (key: string, items = ref('Open')): SchemaNode => ({
  items,
  'x-kubernetes-patch-strategy': 'merge',
  'x-kubernetes-patch-merge-key': key,
});
const strings: SchemaNode = { additionalProperties: { type: 'string' } };
const quantities: SchemaNode = { additionalProperties: ref('Quantity') };
const containers = keyed('name', ref('OpenContainer'));

const fields: Record<string, SchemaNode> = {
  containers,
  initContainers: containers,
  env: keyed('name', open({ value: {} })),
  volumes: keyed('name'),
  volumeMounts: keyed('mountPath'),
  imagePullSecrets: keyed('name'),
  webhooks: keyed('name'),
  ports: keyed('port'),
  resources: { ...open({ limits: quantities, requests: quantities }), default: {} },
  hard: quantities,
  capacity: quantities,
  sizeLimit: ref('Quantity'),
  labels: strings,
  annotations: strings,
  nodeSelector: strings,
  data: strings,
  stringData: strings,
  // A CRD's schema describes fields that may have any of the names above.
  openAPIV3Schema: {},
  ...Object.fromEntries(['args', 'command', 'envFrom', 'tolerations', 'rules'].map((name) => [name, ref('Open')])),
};

const definitions: Definitions = {
  'io.k8s.api.Quantity': {},
  'io.k8s.api.Open': open(fields),
  'io.k8s.api.OpenContainer': open({ ...fields, ports: keyed('containerPort') }),
  'io.k8s.api.ObjectMeta': open({ labels: strings, annotations: strings }, true),
};

/** For built-in kinds when no cluster describes them. It knows fields by their name, wherever they are. */
export const builtInFallback: Schema = new Schema(ref('Open'), definitions, true);

/** For a custom resource, from its CRD's `openAPIV3Schema` or from nothing. */
export function customSchema(node: SchemaNode = { 'x-kubernetes-preserve-unknown-fields': true }): Schema {
  const properties = { ...node.properties, apiVersion: {}, kind: {}, metadata: ref('ObjectMeta') };
  return new Schema({ ...node, properties }, definitions, false);
}

/** A kind's schema as plain data: a built-in type among its group's definitions, or a CRD's `openAPIV3Schema`. */
export type SchemaData = { type: string; definitions: Definitions } | { custom: SchemaNode };

const resolved = new WeakMap<SchemaData, Schema>();

export const schemaFrom = (data: SchemaData): Schema =>
  cached(resolved, data, () =>
    'custom' in data ? customSchema(data.custom) : new Schema({ $ref: data.type }, data.definitions, true),
  );
