import { get, getMap } from '../../model/data/json.ts';
import { parseQuantity } from '../../model/objects/quantity.ts';
import { code } from '../../model/prose.ts';
import { among, dataKey, dnsLabel, dnsName, matching, portName, qualifiedName, relativePath } from './formats.ts';
import {
  atMostOne,
  between,
  distinct,
  exactlyOne,
  forbidden,
  holds,
  inside,
  is,
  notNegative,
  port,
  type Rule,
  type Rules,
  required,
  text,
  when,
} from './rule.ts';

const isStandardResource = (name: string) => /^(cpu|memory|ephemeral-storage|hugepages-.+)$/.test(name);
const isExtendedResource = (name: string) => name.includes('/') && !name.includes('kubernetes.io/');

const resources: Rule = (value, refuse) => {
  const [requests, limits] = [getMap(value, 'requests'), getMap(value, 'limits')];
  for (const name of Object.keys({ ...requests, ...limits })) {
    const [request, limit] = [requests, limits].map((amounts) => parseQuantity(get(amounts, name))?.nanos);
    if (!(name.includes('/') ? qualifiedName.test(name) : isStandardResource(name)))
      refuse('', `has ${code(name)}, which is not a resource that a container can have`);
    else if ((request ?? 0n) < 0n || (limit ?? 0n) < 0n) refuse('', `has a negative amount of ${code(name)}`);
    else if (request !== undefined && limit !== undefined && request > limit)
      refuse('requests', `asks for more ${code(name)} than its limit`);
    else if (isExtendedResource(name) && request !== undefined && request !== limit)
      refuse('requests', `must equal the limit for ${code(name)}`);
  }
};

const namedPort = [required('port'), port('port'), text('port', portName)];
const variableName = matching(/^[ -<>-~]+$/, 'printable ASCII without an equals sign');
const objectName = [required('name'), text('name', dnsName)];
/** The server checks this name as a prefix, so it may end in a dash. */
const sourceName = [
  required('name'),
  text('name', { ...dnsName, test: (name) => dnsName.test(name.replace(/.-$/, 'a')) }),
];
const onlyOneSuccess = between('successThreshold', 1, 1);

const BY_KEY = String.raw`metadata\.(labels|annotations)\['.+'\]`;
const variableField = matching(
  new RegExp(
    String.raw`^(metadata\.(name|namespace|uid)|spec\.(nodeName|host|serviceAccountName)|status\.(host|pod)IPs?|${BY_KEY})$`,
  ),
  'a field of the pod that a variable can show',
);
export const fileField = matching(
  new RegExp(String.raw`^(metadata\.(name|namespace|uid|labels|annotations)|${BY_KEY})$`),
  'a field of the metadata',
);

export const identities = [between('runAsUser', 0, 2 ** 31 - 1), between('runAsGroup', 0, 2 ** 31 - 1)];

const profile = [
  when(is('type', 'Localhost'), required('localhostProfile')),
  when(is('type', 'RuntimeDefault', 'Unconfined'), forbidden('localhostProfile', 'with this type')),
];

export const containerRules: Rules = {
  Container: [
    text('name', dnsLabel),
    required('image'),
    distinct('ports', 'name'),
    distinct('volumeMounts', 'mountPath'),
    inside('resources', resources),
    inside('livenessProbe', onlyOneSuccess),
    inside('startupProbe', onlyOneSuccess),
    forbidden('readinessProbe.terminationGracePeriodSeconds', 'on a readiness probe'),
    text('restartPolicy', among('Always', 'Never', 'OnFailure')),
  ],
  ContainerPort: [port('containerPort'), port('hostPort'), text('name', portName)],
  EnvVar: [
    text('name', variableName),
    when((variable) => variable.value, forbidden('valueFrom', 'together with `value`')),
  ],
  EnvVarSource: [
    exactlyOne('fieldRef', 'resourceFieldRef', 'configMapKeyRef', 'secretKeyRef', 'fileKeyRef'),
    text('fieldRef.fieldPath', variableField),
  ],
  ObjectFieldSelector: [text('apiVersion', among('v1'))],
  ResourceFieldSelector: [
    text(
      'resource',
      matching(/^(limits|requests)\.(cpu|memory|ephemeral-storage|hugepages-.+)$/, 'such as `limits.cpu`'),
    ),
  ],
  ConfigMapKeySelector: [...objectName, text('key', dataKey)],
  SecretKeySelector: [...objectName, text('key', dataKey)],
  EnvFromSource: [exactlyOne('configMapRef', 'secretRef'), text('prefix', variableName)],
  ConfigMapEnvSource: sourceName,
  SecretEnvSource: sourceName,
  VolumeMount: [text('subPath', relativePath), text('subPathExpr', relativePath), atMostOne('subPath', 'subPathExpr')],
  Probe: [
    exactlyOne('exec', 'httpGet', 'tcpSocket', 'grpc'),
    notNegative('initialDelaySeconds', 'timeoutSeconds', 'periodSeconds', 'successThreshold', 'failureThreshold'),
    between('terminationGracePeriodSeconds', 1),
  ],
  LifecycleHandler: [exactlyOne('exec', 'httpGet', 'tcpSocket', 'sleep')],
  ExecAction: [required('command')],
  HTTPGetAction: namedPort,
  TCPSocketAction: namedPort,
  GRPCAction: [port('port')],
  SleepAction: [notNegative('seconds')],
  HTTPHeader: [text('name', matching(/^[A-Za-z\d-]+$/, 'letters, digits and dashes'))],
  SecurityContext: [
    ...identities,
    holds(
      'allowPrivilegeEscalation',
      'cannot be false in a privileged container',
      (context) => context.allowPrivilegeEscalation !== false || context.privileged !== true,
    ),
  ],
  SeccompProfile: [...profile, text('localhostProfile', relativePath)],
  AppArmorProfile: profile,
};
