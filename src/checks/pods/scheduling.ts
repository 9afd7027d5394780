import { equal, get, getList, getMap, getText, type Json, type JsonMap } from '../../model/data/json.ts';
import type { Facts } from '../../model/facts.ts';
import type { Draft } from '../../model/finding.ts';
import { hasLabels, meets, selects } from '../../model/objects/selector.ts';
import { code, codeList } from '../../model/prose.ts';
import { amountIn, podDemandOf, resourcesNamedIn } from './demand.ts';
import { KINDS } from './state.ts';
import { containersIn, findingAbout, replicasIn, type Workload } from './workload.ts';

const REQUIRED = 'requiredDuringSchedulingIgnoredDuringExecution';

const labelsOf = (node: JsonMap) => getMap(node, 'metadata', 'labels');

function meetsAffinity(pod: JsonMap, node: JsonMap): boolean {
  const terms = getList(pod, 'affinity', 'nodeAffinity', REQUIRED, 'nodeSelectorTerms');
  const fields = { 'metadata.name': getText(node, 'metadata', 'name') ?? '' };
  const meetsTerm = (term: Json) =>
    getList(term, 'matchExpressions').every((wanted) => meets(wanted, labelsOf(node))) &&
    getList(term, 'matchFields').every((wanted) => meets(wanted, fields));
  return !terms.length || terms.some(meetsTerm);
}

function tolerates(toleration: Json, taint: Json): boolean {
  const agrees = (field: string) => !get(toleration, field) || get(toleration, field) === get(taint, field);
  const hasValue =
    get(toleration, 'operator') === 'Exists' || (get(toleration, 'value') ?? '') === (get(taint, 'value') ?? '');
  return agrees('key') && agrees('effect') && hasValue;
}

/** The cluster's own taints mark a passing state, such as a node that is not ready. */
const barringTaints = (pod: JsonMap, node: JsonMap): string[] =>
  getList(node, 'spec', 'taints')
    .filter((taint) => get(taint, 'effect') !== 'PreferNoSchedule')
    .filter((taint) => !getList(pod, 'tolerations').some((toleration) => tolerates(toleration, taint)))
    .map((taint) => getText(taint, 'key') ?? '')
    .filter((key) => !key.startsWith('node.kubernetes.io/'));

/** Each keeps the nodes that pass it, and says what is wrong if none does. */
type Filter = [passes: (node: JsonMap) => boolean, explain: (nodes: JsonMap[]) => string];

function filtersFor(pod: JsonMap): Filter[] {
  const selector = getMap(pod, 'nodeSelector');
  const sizes = resourcesNamedIn(containersIn(pod)).map(
    (resource): Filter => [
      (node) => podDemandOf(pod, 'requests', resource) <= (amountIn(get(node, 'status', 'allocatable', resource)) ?? 0),
      () => `no node that it may run on has as much ${code(resource)} as it requests`,
    ],
  );
  return [
    [
      (node) => hasLabels(selector, labelsOf(node)),
      () => `no node has the labels ${codeList(Object.entries(selector).map(([key, value]) => `${key}=${value}`))}`,
    ],
    [(node) => meetsAffinity(pod, node), () => 'no node meets its required node affinity'],
    [
      (node) => !barringTaints(pod, node).length,
      (nodes) =>
        `the nodes that it may run on have the taints ${codeList([...new Set(nodes.flatMap((node) => barringTaints(pod, node)))])}`,
    ],
    ...sizes,
  ];
}

/** Pods that must keep apart from each other need a place each. */
function crowding({ plan, pod, template }: Workload, nodes: JsonMap[]): string | undefined {
  const replicas = replicasIn(plan.doc, plan.states.next) ?? 1;
  for (const term of getList(pod, 'affinity', 'podAntiAffinity', REQUIRED)) {
    const selector = get(term, 'labelSelector');
    if (!selector || get(term, 'namespaces') || !selects(selector, getMap(template, 'metadata', 'labels'))) continue;
    const key = getText(term, 'topologyKey') ?? '';
    const places = new Set(nodes.map((node) => get(labelsOf(node), key)));
    if (!places.has(undefined) && places.size < replicas)
      return `its anti-affinity wants ${replicas} different values of ${code(key)}, and the nodes have ${places.size}`;
  }
  return undefined;
}

function obstacleTo(workload: Workload, all: JsonMap[]): string | undefined {
  let nodes = all;
  for (const [passes, explain] of filtersFor(workload.pod)) {
    if (!nodes.some(passes)) return explain(nodes);
    nodes = nodes.filter(passes);
  }
  return crowding(workload, nodes);
}

/** All that decides where a pod may run. The nodes are read only if this changes. */
const placementOf = (pod: JsonMap) =>
  [
    pod.nodeSelector,
    pod.affinity,
    pod.tolerations,
    ...containersIn(pod).map((container) => get(container, 'resources')),
  ].map((part) => part ?? null);

export function unschedulablePods(workload: Workload, facts: Facts): Draft[] {
  const { plan, pod, oldPod } = workload;
  const isOurs =
    plan.doc.kind !== 'DaemonSet' &&
    !pod.nodeName &&
    (pod.schedulerName ?? 'default-scheduler') === 'default-scheduler';
  const grows =
    Number(get(plan.states.next, 'spec', 'replicas')) > Number(get(plan.states.current, 'spec', 'replicas'));
  if (!isOurs || (oldPod && !grows && equal(placementOf(oldPod), placementOf(pod)))) return [];
  const nodes = facts.list({ kind: KINDS.Node });
  const obstacle = nodes !== 'unknown' && nodes.length > 0 && obstacleTo(workload, nodes);
  if (!obstacle) return [];
  return [
    findingAbout(
      workload,
      'unschedulable',
      `Its pods will wait: ${obstacle}. Correct that, unless an autoscaler adds such a node.`,
    ),
  ];
}
