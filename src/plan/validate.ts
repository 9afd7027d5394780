import {
  equal,
  get,
  getList,
  getMap,
  getText,
  isMap,
  type Json,
  type JsonMap,
  type Maybe,
} from '../model/data/json.ts';
import { identityField, type Path, stepTo } from '../model/data/path.ts';
import { isBuiltIn } from '../model/objects/kinds.ts';
import type { Doc } from '../model/objects/manifest.ts';
import { parseQuantity } from '../model/objects/quantity.ts';
import type { Schema } from '../model/objects/schema.ts';
import { code } from '../model/prose.ts';
import type { Cause } from '../model/report.ts';
import { itemKey } from './apply/lists.ts';

/** Something in an object that the API server objects to. It never quotes a value, which may be a secret. */
export interface Problem {
  /**
   * `unknown`, `duplicate` and `null` fail only a server-side write. The last two are about Helm's client-side patch: it
   * cannot be made, or it has another result than the chart says. The `reason` of that one is the merge key.
   */
  type: 'invalid' | 'unknown' | 'duplicate' | 'null' | 'unpatchable' | 'misapplied';
  cause?: Cause;
  path: Path;
  reason: string;
}

function typeOf(value: Json): string {
  if (typeof value === 'bigint' || Number.isInteger(value)) return 'integer';
  return Array.isArray(value) ? 'array' : typeof value;
}

const isBase64 = (text: string) => text.length % 4 === 0 && /^[A-Za-z0-9+/]*={0,2}$/.test(text);

/** Finds what the schema rules out: wrong types, unknown fields and repeated list keys. */
export function checkShape(value: Maybe, schema: Schema, path: Path = [], found: Problem[] = []): Problem[] {
  if (
    value === null &&
    !schema.goTyped &&
    schema.node.type &&
    !schema.node.nullable &&
    schema.node.default === undefined
  ) {
    found.push({ type: 'null', path, reason: 'would be null, which its CRD does not allow in a server-side apply' });
  }
  if (value === undefined || value === null) return found;
  const invalid = (reason: string) => found.push({ type: 'invalid', path, reason });
  const wanted = schema.node.type;
  const actual = typeOf(value);
  const union = schema.name === 'JSONSchemaProps';
  if (wanted && wanted !== actual && !(wanted === 'number' && actual === 'integer') && !union) {
    invalid(`must be of type ${wanted}, not ${actual}${wanted === 'string' ? ' (quote it)' : ''}`);
  } else if (schema.name === 'Quantity' && value !== '' && !parseQuantity(value)) {
    invalid('is not a quantity such as `500m` or `2Gi`');
  } else if (schema.node.format === 'byte' && !isBase64(String(value).replace(/[\r\n]/g, ''))) {
    invalid('is not base64');
  } else if (Array.isArray(value)) {
    const keys = schema.listKeys;
    const field = identityField(value);
    const seen = new Set<string>();
    for (const [i, item] of value.entries()) {
      const key = keys && itemKey(item, keys, schema);
      if (key && seen.has(key)) {
        found.push({ type: 'duplicate', path: [...path, stepTo(item, i, keys[0])], reason: 'is listed twice' });
      }
      if (key) seen.add(key);
      checkShape(item, schema.item, [...path, stepTo(item, i, field)], found);
    }
  } else if (isMap(value) && (schema.node.properties || schema.node.additionalProperties || wanted)) {
    for (const [key, child] of Object.entries(value)) {
      if (schema.allows(key)) checkShape(child, schema.field(key), [...path, key], found);
      else found.push({ type: 'unknown', path: [...path, key], reason: 'is not a field of this kind' });
    }
  }
  return found;
}

const longestNames = new Map([
  ['Service', 63],
  ['Namespace', 63],
  ['Job', 63],
  ['CronJob', 52],
]);

/** A name is checked once, when the object is created. */
export function checkName({ apiVersion, kind, body }: Doc): Problem[] {
  const name = getText(body, 'metadata', 'name');
  // These allow nearly any name.
  if (
    name === undefined ||
    /^(rbac\.authorization|certificates|apiregistration)\.k8s\.io\//.test(apiVersion) ||
    /^(CSIDriver|IPAddress|PodDisruptionBudget)$/.test(kind)
  )
    return [];
  const most = (isBuiltIn(apiVersion) && longestNames.get(kind)) || 253;
  const isValid = name.length <= most && name.split('.').every((part) => /^[a-z0-9]([a-z0-9-]*[a-z0-9])?$/.test(part));
  const reason = `must be at most ${most} lower-case letters, digits, dots and dashes`;
  return isValid ? [] : [{ type: 'invalid', path: ['metadata', 'name'], reason }];
}

type Rule = (value: JsonMap) => (false | undefined | [field: string, reason: string])[];

const port =
  (field: string): Rule =>
  (value) => {
    const number = value[field];
    return [typeof number === 'number' && (number < 1 || number > 65535) && [field, 'must be between 1 and 65535']];
  };

const labels: Rule = (metadata) =>
  Object.entries(getMap(metadata, 'labels')).map(
    ([key, value]) =>
      typeof value === 'string' &&
      !/^([A-Za-z0-9]([\w.-]{0,61}[A-Za-z0-9])?)?$/.test(value) && [
        'labels',
        `has a bad value for ${code(key)}: at most 63 letters, digits, dots, dashes and underscores`,
      ],
  );

const selectsItsPods: Rule = (spec) => [
  Object.entries(getMap(spec, 'selector', 'matchLabels')).some(
    ([key, value]) => get(spec, 'template', 'metadata', 'labels', key) !== value,
  ) && ['selector', 'does not match the labels of the pod template'],
];

const mountsExist = (pod: JsonMap, claims: Json[] = []): boolean => {
  const volumes = new Set([
    ...getList(pod, 'volumes').map((volume) => get(volume, 'name')),
    ...claims.map((claim) => get(claim, 'metadata', 'name')),
  ]);
  return [...getList(pod, 'containers'), ...getList(pod, 'initContainers')]
    .flatMap((container) => getList(container, 'volumeMounts'))
    .every((mount) => volumes.has(get(mount, 'name')));
};

const workload: Rule = (spec) => [
  ...selectsItsPods(spec),
  Number(spec.replicas) < 0 && ['replicas', 'must not be negative'],
  !mountsExist(getMap(spec, 'template', 'spec'), getList(spec, 'volumeClaimTemplates')) && [
    'template',
    'mounts a volume that it does not define',
  ],
];

const strategy: Rule = ({ type, rollingUpdate }) => [
  type !== 'RollingUpdate' &&
    rollingUpdate !== undefined && [
      'rollingUpdate',
      `may not be set with type ${code(String(type))}; if the cluster added it, patch the strategy by hand once`,
    ],
];

function repeats(items: Json[], ...keys: [string, ...string[]]): boolean {
  const named = items.filter((item) => get(item, keys[0]) !== undefined);
  return new Set(named.map((item) => keys.map((key) => get(item, key)).join())).size < named.length;
}

/** Common mistakes in built-in kinds, by Go type. A server dry run finds the rest. */
const rules = new Map<string | undefined, Rule>([
  ['ObjectMeta', labels],
  ['ServicePort', port('port')],
  ['ContainerPort', port('containerPort')],
  [
    'Container',
    (container) => [repeats(getList(container, 'ports'), 'name') && ['ports', 'has two ports of one name']],
  ],
  ['DeploymentSpec', workload],
  ['DaemonSetSpec', workload],
  ['StatefulSetSpec', workload],
  ['DeploymentStrategy', strategy],
  ['StatefulSetUpdateStrategy', strategy],
  ['EnvVar', (env) => [Boolean(env.value && env.valueFrom) && ['valueFrom', 'may not be set together with `value`']]],
  [
    'Probe',
    (probe) => [
      ['exec', 'httpGet', 'tcpSocket', 'grpc'].filter((key) => key in probe).length !== 1 && [
        '',
        'needs exactly one handler',
      ],
    ],
  ],
  [
    'ServiceSpec',
    (spec) => {
      const ports = getList(spec, 'ports');
      return [
        ports.length > 1 &&
          ports.some((item) => !getText(item, 'name')) && ['ports', 'needs a name on each of several ports'],
        repeats(ports, 'name') && ['ports', 'has two ports of one name'],
        repeats(ports, 'port', 'protocol') && ['ports', 'has two ports of one number and protocol'],
        spec.clusterIP === 'None' && spec.type !== 'ClusterIP' && ['type', 'must be ClusterIP for a headless Service'],
        spec.type === 'ClusterIP' &&
          ports.some((item) => get(item, 'nodePort')) && ['ports', 'may not have a `nodePort` with type ClusterIP'],
      ];
    },
  ],
]);

/** Finds invalid values in the normalized object that an upgrade would store. */
export function checkValues(value: Json, schema: Schema, path: Path = [], found: Problem[] = []): Problem[] {
  const invalid = (field: string, reason: string) =>
    found.push({ type: 'invalid', path: field ? [...path, field] : path, reason });
  const { node, goTyped } = schema;
  if (!goTyped && value !== null && node.enum && !node.enum.some((allowed) => equal(allowed as Json, value))) {
    invalid('', 'is not one of the values that the CRD allows');
  } else if (typeof value === 'number' && (value < (node.minimum ?? value) || value > (node.maximum ?? value))) {
    invalid('', 'is outside the range that the CRD allows');
  } else if (Array.isArray(value) && node.items) {
    const field = identityField(value);
    for (const [i, item] of value.entries()) checkValues(item, schema.item, [...path, stepTo(item, i, field)], found);
  } else if (isMap(value) && (node.properties || node.additionalProperties)) {
    const required = goTyped
      ? []
      : (node.required ?? []).filter((key) => path.length || !/^(apiVersion|kind|metadata)$/.test(key));
    for (const key of required) if (get(value, key) === undefined) invalid(key, 'is required by the CRD');
    for (const problem of rules.get(schema.name)?.(value) ?? []) if (problem) invalid(...problem);
    for (const [key, child] of Object.entries(value)) checkValues(child, schema.field(key), [...path, key], found);
  }
  return found;
}
