import { setTimeout as sleep } from 'node:timers/promises';
import { toolPath } from '../../scripts/tools.mjs';
import { startCluster } from './cluster.mjs';
import { daemon } from './system.mjs';

/** The Secrets and ConfigMaps that a pod names anywhere, as [resource, source]. */
function sourcesIn(value, key = '') {
  if (typeof value !== 'object' || !value) return [];
  const resource = /^(secret|configMap)(Ref|KeyRef)?$/.exec(key)?.[1];
  if (resource) return value.optional ? [] : [[`${resource.toLowerCase()}s`, value]];
  return Object.entries(value).flatMap(([name, child]) => sourcesIn(child, name));
}

/** Stands in for the kubelets: a scheduled pod starts as soon as all that it names exists. */
async function tend(cluster, pod) {
  const home = `/api/v1/namespaces/${pod.metadata.namespace}`;
  const route = `${home}/pods/${pod.metadata.name}`;
  if (pod.metadata.deletionTimestamp) return cluster.request('DELETE', `${route}?gracePeriodSeconds=0`);
  if (!pod.spec.nodeName || pod.status.phase !== 'Pending') return;
  for (const [resource, { name, secretName, key, items = [{ key }] }] of sourcesIn(pod.spec)) {
    const { status, body } = await cluster.request('GET', `${home}/${resource}/${name ?? secretName}`);
    if (status !== 200 || items.some((item) => item.key && body.data?.[item.key] === undefined)) return;
  }
  const conditions = ['Initialized', 'ContainersReady', 'Ready'].map((type) => ({ type, status: 'True' }));
  const status = pod.spec.restartPolicy === 'Always' ? { phase: 'Running', conditions } : { phase: 'Succeeded' };
  await cluster.request('PATCH', `${route}/status`, { status });
}

/** A cluster with the real controllers and scheduler, and three nodes of 4 cores, one of them tainted. */
export async function startClusterWithNodes(folder) {
  const cluster = await startCluster(folder, { 'disable-admission-plugins': 'TaintNodesByCondition' });
  const common = ['--kubeconfig=admin.kubeconfig', '--leader-elect=false', '--secure-port=0', '--kube-api-qps=200'];
  const controllers = ['--controllers=*,-node-lifecycle-controller', '--root-ca-file=certs/apiserver.crt'];
  const stops = [
    daemon(toolPath('kube-controller-manager'), [...common, ...controllers], { cwd: folder }),
    daemon(toolPath('kube-scheduler'), common, { cwd: folder }),
  ];
  const room = { cpu: '4', memory: '8Gi', pods: '500' };
  for (const name of ['one', 'two', 'gpu']) {
    const isSpecial = name === 'gpu';
    await cluster.must('POST', '/api/v1/nodes', {
      metadata: {
        name,
        labels: { pool: isSpecial ? 'gpu' : 'web', 'kubernetes.io/hostname': name, 'kubernetes.io/os': 'linux' },
      },
      spec: { taints: isSpecial ? [{ key: 'dedicated', value: 'gpu', effect: 'NoSchedule' }] : [] },
      status: { capacity: room, allocatable: room, conditions: [{ type: 'Ready', status: 'True' }] },
    });
  }
  let isRunning = true;
  async function runKubelets() {
    for (; isRunning; await sleep(250)) {
      const { items } = await cluster.must('GET', '/api/v1/pods');
      await Promise.all(items.map((pod) => tend(cluster, pod)));
    }
  }
  const kubelets = runKubelets();
  async function stop() {
    isRunning = false;
    await kubelets;
    await Promise.all([...stops.map((end) => end()), cluster.stop()]);
  }
  return { ...cluster, stop };
}
