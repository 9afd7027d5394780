import { equal, get, getList, getMap, getText, type Json, type JsonMap, type Maybe } from '../../model/data/json.ts';
import { startsWith } from '../../model/data/path.ts';
import type { Draft, RuleName } from '../../model/finding.ts';
import { groupKind, type Placed } from '../../model/objects/manifest.ts';
import { hookEventOf, leadingCause, type ResourcePlan } from '../../model/plan.ts';
import { isWrite } from '../../model/report.ts';
import type { FullPlan } from '../check.ts';

const TEMPLATE_PATHS = new Map([
  ['apps/Deployment', ['spec', 'template']],
  ['apps/StatefulSet', ['spec', 'template']],
  ['apps/DaemonSet', ['spec', 'template']],
  ['apps/ReplicaSet', ['spec', 'template']],
  ['batch/Job', ['spec', 'template']],
  ['batch/CronJob', ['spec', 'jobTemplate', 'spec', 'template']],
  ['/Pod', []],
]);

/** The pod template in one version of an object. Undefined if its kind makes no pods. */
export function templateIn(doc: Placed, object: Maybe): JsonMap | undefined {
  const path = TEMPLATE_PATHS.get(groupKind(doc));
  return path && object ? getMap(object, ...path) : undefined;
}

export const containersIn = (pod: Maybe): Json[] => [...getList(pod, 'initContainers'), ...getList(pod, 'containers')];

/** Undefined for a DaemonSet or a CronJob, where the object does not say. */
export function replicasIn({ kind }: Placed, object: Maybe): number | undefined {
  const spec = getMap(object, 'spec');
  if (spec.suspend) return 0;
  if (kind === 'DaemonSet' || kind === 'CronJob') return undefined;
  return kind === 'Job'
    ? Math.min(Number(spec.parallelism ?? 1), Number(spec.completions ?? Infinity))
    : Number(spec.replicas ?? 1);
}

/** An object that starts pods in this upgrade: it is new, restarts or grows. */
export interface Workload {
  plan: ResourcePlan;
  namespace: string;
  template: JsonMap;
  /** The template's spec, with a volume for each of a StatefulSet's claim templates. */
  pod: JsonMap;
  /** The spec that its pods have now. */
  oldPod?: JsonMap;
  restarts: boolean;
  /** Its controller reports ready pods. */
  isUp: boolean;
  /** Its controller reports none, so the upgrade does not bring that about. */
  isDown: boolean;
  /** It runs before Helm writes the release's other objects. */
  runsFirst: boolean;
}

function podIn(doc: Placed, object: Maybe): JsonMap {
  const spec = getMap(templateIn(doc, object), 'spec');
  const claims = getList(object, 'spec', 'volumeClaimTemplates').map(
    (claim) => getText(claim, 'metadata', 'name') ?? '',
  );
  if (!claims.length) return spec;
  const own = getList(spec, 'volumes').filter((volume) => !claims.includes(getText(volume, 'name') ?? ''));
  // An empty claim name stands for one that the controller makes.
  return { ...spec, volumes: [...own, ...claims.map((name) => ({ name, persistentVolumeClaim: { claimName: '' } }))] };
}

function workloadOf(plan: ResourcePlan, { objects }: FullPlan): Workload[] {
  const { doc, states } = plan;
  const template = templateIn(doc, states.next);
  const isSound = !plan.problems.some(({ type }) => type === 'invalid' || type === 'mistyped');
  if (!template || !doc.namespace || !isWrite(plan.action) || !isSound || replicasIn(doc, states.next) === 0) return [];
  const current = doc.hook ? undefined : states.current;
  const spec = getMap(states.next, 'spec');
  const rolls =
    doc.kind !== 'Pod' &&
    doc.kind !== 'Job' &&
    doc.kind !== 'ReplicaSet' &&
    !spec.paused &&
    get(spec, 'updateStrategy', 'type') !== 'OnDelete';
  const restarts = current !== undefined && rolls && !equal(templateIn(doc, current), template);
  const grows = (replicasIn(doc, states.next) ?? 1) > (replicasIn(doc, current) ?? 1);
  if (current && !restarts && !grows) return [];

  const status = getMap(current && objects.liveOf(doc), 'status');
  const isUp = Number(status.readyReplicas ?? status.numberReady) > 0;
  const isDown = !isUp && status.observedGeneration !== undefined && replicasIn(doc, current) !== 0;
  const runsFirst = doc.hook?.includes(`pre-${hookEventOf(objects.upgrade)}`) ?? false;
  const pods = { pod: podIn(doc, states.next), oldPod: current && podIn(doc, current) };
  return [{ plan, namespace: doc.namespace, template, ...pods, restarts, isUp, isDown, runsFirst }];
}

export const workloadsOf = (release: FullPlan): Workload[] =>
  release.resources.flatMap((plan) => workloadOf(plan, release));

export function findingAbout(
  { plan }: Pick<Workload, 'plan'>,
  rule: RuleName,
  message: string,
  detail?: string,
): Draft {
  const inSpec = plan.changes.filter(({ path }) => !startsWith(path, 'metadata'));
  return { rule, cause: leadingCause(inSpec.length ? inSpec : plan.changes), about: plan, message, detail };
}
