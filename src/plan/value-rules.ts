import { get, getList, getMap, getText, type JsonMap } from '../model/data/json.ts';
import { code } from '../model/prose.ts';

/** Calls `refuse` for each field of a struct that the API server will not take. The field `''` is the struct itself. */
type Rule = (value: JsonMap, refuse: (field: string, reason: string) => void) => void;

const portIn =
  (field: string): Rule =>
  (value, refuse) => {
    const port = value[field];
    if (typeof port === 'number' && (port < 1 || port > 65535)) refuse(field, 'must be between 1 and 65535');
  };

const LABEL_VALUE = /^([A-Za-z0-9]([\w.-]{0,61}[A-Za-z0-9])?)?$/;

const labelValues: Rule = (metadata, refuse) => {
  for (const [key, value] of Object.entries(getMap(metadata, 'labels'))) {
    if (typeof value !== 'string' || LABEL_VALUE.test(value)) continue;
    refuse('labels', `has a bad value for ${code(key)}: at most 63 letters, digits, dots, dashes and underscores`);
  }
};

const selectsItsPods: Rule = (spec, refuse) => {
  const labels = getMap(spec, 'template', 'metadata', 'labels');
  const wanted = Object.entries(getMap(spec, 'selector', 'matchLabels'));
  if (wanted.some(([key, value]) => get(labels, key) !== value))
    refuse('selector', 'does not match the labels of the pod template');
};

const replicas: Rule = (spec, refuse) => {
  if (Number(spec.replicas) < 0) refuse('replicas', 'must not be negative');
};

const mountsExist: Rule = (spec, refuse) => {
  const pod = getMap(spec, 'template', 'spec');
  const volumes = new Set([
    ...getList(pod, 'volumes').map((volume) => get(volume, 'name')),
    ...getList(spec, 'volumeClaimTemplates').map((claim) => get(claim, 'metadata', 'name')),
  ]);
  const containers = [...getList(pod, 'containers'), ...getList(pod, 'initContainers')];
  const mounts = containers.flatMap((container) => getList(container, 'volumeMounts'));
  if (!mounts.every((mount) => volumes.has(get(mount, 'name'))))
    refuse('template', 'mounts a volume that it does not define');
};

const strategy: Rule = ({ type, rollingUpdate }, refuse) => {
  if (type === 'RollingUpdate' || rollingUpdate === undefined) return;
  refuse(
    'rollingUpdate',
    `may not be set with type ${code(String(type))}; if the cluster added it, patch the strategy by hand once`,
  );
};

const oneValueSource: Rule = (variable, refuse) => {
  if (variable.value && variable.valueFrom) refuse('valueFrom', 'may not be set together with `value`');
};

const oneHandler: Rule = (probe, refuse) => {
  const handlers = ['exec', 'httpGet', 'tcpSocket', 'grpc'].filter((key) => key in probe);
  if (handlers.length !== 1) refuse('', 'needs exactly one handler');
};

const hasRepeats = (keys: unknown[]) => new Set(keys).size < keys.length;

const distinctPortNames: Rule = (holder, refuse) => {
  const names = getList(holder, 'ports').flatMap((port) => getText(port, 'name') ?? []);
  if (hasRepeats(names)) refuse('ports', 'has two ports of one name');
};

const servicePorts: Rule = (spec, refuse) => {
  const ports = getList(spec, 'ports');
  if (ports.length > 1 && ports.some((port) => !getText(port, 'name')))
    refuse('ports', 'needs a name on each of several ports');
  if (hasRepeats(ports.map((port) => `${get(port, 'port')} ${get(port, 'protocol')}`))) {
    refuse('ports', 'has two ports of one number and protocol');
  }
  if (spec.type === 'ClusterIP' && ports.some((port) => get(port, 'nodePort'))) {
    refuse('ports', 'may not have a `nodePort` with type ClusterIP');
  }
};

const headless: Rule = (spec, refuse) => {
  if (spec.clusterIP === 'None' && spec.type !== 'ClusterIP')
    refuse('type', 'must be ClusterIP for a headless Service');
};

const workload = [selectsItsPods, replicas, mountsExist];

/** Common mistakes in built-in kinds, by Go type. A server dry run finds the rest. */
export const rulesByType = new Map<string | undefined, Rule[]>([
  ['ObjectMeta', [labelValues]],
  ['ServicePort', [portIn('port')]],
  ['ContainerPort', [portIn('containerPort')]],
  ['Container', [distinctPortNames]],
  ['DeploymentSpec', workload],
  ['DaemonSetSpec', workload],
  ['StatefulSetSpec', workload],
  ['DeploymentStrategy', [strategy]],
  ['StatefulSetUpdateStrategy', [strategy]],
  ['EnvVar', [oneValueSource]],
  ['Probe', [oneHandler]],
  ['ServiceSpec', [distinctPortNames, servicePorts, headless]],
]);
