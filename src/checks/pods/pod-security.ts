import { get, getList, type Json, type JsonMap, keysOf, type Maybe } from '../../model/data/json.ts';
import { containersIn } from './workload.ts';

/* The Pod Security Standards. Where versions differ, the most lenient one counts. */

type Control = (pod: JsonMap) => boolean;

const contextsIn = (pod: JsonMap): Maybe[] => containersIn(pod).map((container) => get(container, 'securityContext'));

const anyContainer =
  (breaks: (context: Maybe, pod: JsonMap) => unknown): Control =>
  (pod) =>
    contextsIn(pod).some((context) => breaks(context, pod));

/** The pod's own settings and each container's. */
const anyContext =
  (breaks: (context: Maybe) => unknown): Control =>
  (pod) =>
    [pod.securityContext, ...contextsIn(pod)].some(breaks);

const addsBeyond = (allowed: string): Control =>
  anyContainer((context) =>
    getList(context, 'capabilities', 'add').some((name) => !allowed.split(' ').includes(String(name))),
  );

const onLinux =
  (control: Control): Control =>
  (pod) =>
    get(pod, 'os', 'name') !== 'windows' && control(pod);

const outsideUserNamespace =
  (control: Control): Control =>
  (pod) =>
    pod.hostUsers !== false && control(pod);

const SAFE_SYSCTLS =
  /^(kernel\.shm_rmid_forced|net\.ipv4\.(ip_local_(port_range|reserved_ports)|ip_unprivileged_port_start|ping_group_range|tcp_\w+))$/;
const SAFE_VOLUMES =
  /^(name|configMap|csi|downwardAPI|emptyDir|ephemeral|image|persistentVolumeClaim|projected|secret)$/;

const portsIn = (pod: JsonMap): Json[] => containersIn(pod).flatMap((container) => getList(container, 'ports'));

/** By what a pod may not have. */
const BASELINE: Record<string, Control> = {
  'host namespaces': (pod) => Boolean(pod.hostNetwork || pod.hostPID || pod.hostIPC),
  'privileged containers': anyContainer((context) => get(context, 'privileged')),
  'added capabilities': addsBeyond(
    'AUDIT_WRITE CHOWN DAC_OVERRIDE FOWNER FSETID KILL MKNOD NET_BIND_SERVICE SETFCAP SETGID SETPCAP SETUID SYS_CHROOT',
  ),
  'hostPath volumes': (pod) => getList(pod, 'volumes').some((volume) => get(volume, 'hostPath')),
  'host ports': (pod) => portsIn(pod).some((port) => get(port, 'hostPort')),
  'unconfined profiles': anyContext((context) =>
    ['seccompProfile', 'appArmorProfile'].some((profile) => get(context, profile, 'type') === 'Unconfined'),
  ),
  'SELinux users or roles': anyContext(
    (context) => get(context, 'seLinuxOptions', 'user') ?? get(context, 'seLinuxOptions', 'role'),
  ),
  'unsafe sysctls': (pod) =>
    getList(pod, 'securityContext', 'sysctls').some((sysctl) => !SAFE_SYSCTLS.test(String(get(sysctl, 'name')))),
};

const inherited = (context: Maybe, pod: JsonMap, field: string) =>
  get(context, field) ?? get(pod, 'securityContext', field);

const RESTRICTED: Record<string, Control> = {
  ...BASELINE,
  'volumes of this type': (pod) =>
    getList(pod, 'volumes').some((volume) => [...keysOf(volume)].some((key) => !SAFE_VOLUMES.test(key))),
  'containers without `allowPrivilegeEscalation: false`': onLinux(
    anyContainer((context) => get(context, 'allowPrivilegeEscalation') !== false),
  ),
  'containers without `runAsNonRoot: true`': outsideUserNamespace(
    anyContainer((context, pod) => inherited(context, pod, 'runAsNonRoot') !== true),
  ),
  'the user 0': outsideUserNamespace(anyContext((context) => get(context, 'runAsUser') === 0)),
  'containers without a `seccompProfile`': onLinux(
    anyContainer((context, pod) => !inherited(context, pod, 'seccompProfile')),
  ),
  'containers that do not drop `ALL` capabilities': onLinux(
    anyContainer((context) => !getList(context, 'capabilities', 'drop').includes('ALL')),
  ),
  'added capabilities': onLinux(addsBeyond('NET_BIND_SERVICE')),
};

const LEVELS = new Map([
  ['baseline', BASELINE],
  ['restricted', RESTRICTED],
]);

/** What a pod has that a level forbids. */
export const breachesOf = (pod: JsonMap, level: string): string[] =>
  Object.entries(LEVELS.get(level) ?? {}).flatMap(([name, breaks]) => (breaks(pod) ? [name] : []));
