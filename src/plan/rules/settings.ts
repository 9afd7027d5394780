import { get, getMap, isMap, type JsonMap } from '../../model/data/json.ts';
import { parseQuantity } from '../../model/objects/quantity.ts';
import { code } from '../../model/prose.ts';
import { among, dataKey, dnsName, type Format, pathSegment, qualifiedName } from './formats.ts';
import { between, entries, forbidden, holds, inside, is, type Rule, type Rules, required, text, when } from './rule.ts';

/* Configuration, rights and limits. */

const MOST_DATA_BYTES = 1024 * 1024;

const bytesIn = (holder: JsonMap, field: string, encoding: BufferEncoding) =>
  Object.values(getMap(holder, field)).reduce<number>(
    (sum, value) => sum + Buffer.byteLength(String(value), encoding),
    0,
  );

const fits = (size: (holder: JsonMap) => number) =>
  holds('data', 'must be at most 1 MiB in all', (holder) => size(holder) <= MOST_DATA_BYTES);

const needsKeys = (...keys: string[]): Rule =>
  holds('data', `needs ${keys.map((key) => code(key)).join(' or ')} for this type`, (secret) =>
    keys.some((key) => get(secret, 'data', key) !== undefined),
  );

const holdsJson = (key: string): Rule =>
  holds('data', `needs a JSON object under ${code(key)} for this type`, (secret) => {
    try {
      const value = JSON.parse(String(get(secret, 'data', key)));
      return value === null || isMap(value);
    } catch {
      return false;
    }
  });

const amounts = (field: string): Rule =>
  holds(field, 'must not have a negative amount', (holder) =>
    Object.values(getMap(holder, field)).every((amount) => (parseQuantity(amount)?.nanos ?? 0n) >= 0n),
  );

const quotaKey: Format = {
  wanted: 'a resource that a quota can limit',
  test: (key) =>
    key.includes('/')
      ? qualifiedName.test(key)
      : /^(((requests|limits)\.)?(cpu|memory|ephemeral-storage)|(requests\.)?hugepages-.+|requests\.storage|pods|services(\.nodeports|\.loadbalancers)?|replicationcontrollers|resourcequotas|secrets|configmaps|persistentvolumeclaims)$/.test(
          key,
        ),
};

const inOrder: Rule = (limit, refuse) => {
  const fields = ['min', 'defaultRequest', 'default', 'max'];
  for (const name of new Set(fields.flatMap((field) => Object.keys(getMap(limit, field))))) {
    const bounds = fields.flatMap((field) => parseQuantity(get(limit, field, name))?.nanos ?? []);
    if (bounds.some((bound, i) => bound < (bounds[i - 1] ?? bound)))
      refuse('', `needs min, defaultRequest, default and max in rising order for ${code(name)}`);
  }
};

const RBAC = 'rbac.authorization.k8s.io';

/** Flow schemas have a type named Subject too, so these rules belong to the bindings. */
const subjects = inside(
  'subjects',
  text('kind', among('ServiceAccount', 'User', 'Group')),
  when(is('kind', 'ServiceAccount'), text('name', dnsName), forbidden('apiGroup', 'for a ServiceAccount')),
  when(is('kind', 'User', 'Group'), text('apiGroup', among(RBAC))),
);

export const settingRules: Rules = {
  ConfigMap: [
    entries('data', dataKey),
    entries('binaryData', dataKey),
    holds('binaryData', 'repeats a key of `data`', (map) =>
      Object.keys(getMap(map, 'binaryData')).every((key) => get(map, 'data', key) === undefined),
    ),
    fits((map) => bytesIn(map, 'data', 'utf8') + bytesIn(map, 'binaryData', 'base64')),
  ],
  Secret: [
    entries('data', dataKey),
    fits((secret) => bytesIn(secret, 'data', 'latin1')),
    when(is('type', 'kubernetes.io/tls'), needsKeys('tls.crt'), needsKeys('tls.key')),
    when(is('type', 'kubernetes.io/basic-auth'), needsKeys('username', 'password')),
    when(is('type', 'kubernetes.io/ssh-auth'), needsKeys('ssh-privatekey')),
    when(is('type', 'kubernetes.io/dockerconfigjson'), holdsJson('.dockerconfigjson')),
    when(is('type', 'kubernetes.io/dockercfg'), holdsJson('.dockercfg')),
    when(
      is('type', 'kubernetes.io/service-account-token'),
      holds('metadata', 'needs the annotation `kubernetes.io/service-account.name` for this type', (secret) =>
        Boolean(get(secret, 'metadata', 'annotations', 'kubernetes.io/service-account.name')),
      ),
    ),
  ],
  PolicyRule: [
    required('verbs'),
    when((rule) => !rule.nonResourceURLs, required('apiGroups', 'resources')),
    when(
      (rule) => rule.apiGroups ?? rule.resources ?? rule.resourceNames,
      forbidden('nonResourceURLs', 'in a rule about resources'),
    ),
  ],
  Role: [inside('rules', forbidden('nonResourceURLs', 'in a Role'))],
  AggregationRule: [required('clusterRoleSelectors')],
  RoleRef: [text('apiGroup', among(RBAC)), text('kind', among('Role', 'ClusterRole')), text('name', pathSegment)],
  RoleBinding: [required('roleRef'), subjects],
  ClusterRoleBinding: [
    required('roleRef'),
    subjects,
    text('roleRef.kind', among('ClusterRole')),
    inside('subjects', when(is('kind', 'ServiceAccount'), required('namespace'))),
  ],
  ResourceQuotaSpec: [entries('hard', quotaKey), amounts('hard')],
  LimitRangeItem: [
    when(
      (limit) => !String(limit.type).includes('/'),
      text('type', among('Pod', 'Container', 'PersistentVolumeClaim')),
    ),
    when(is('type', 'Pod'), forbidden('default', 'for pods'), forbidden('defaultRequest', 'for pods')),
    inOrder,
  ],
  PriorityClass: [between('value', -(2 ** 31), 2_000_001_000)],
};
