import { get, getMap, getText, type JsonMap, type Maybe } from '../../model/data/json.ts';
import type { Facts } from '../../model/facts.ts';
import type { Draft } from '../../model/finding.ts';
import type { ResourcePlan } from '../../model/plan.ts';
import { code } from '../../model/prose.ts';
import { isWrite } from '../../model/report.ts';
import type { FullPlan } from '../check.ts';
import { amountIn, demandOf, ONE, podDemandOf, type Side } from './demand.ts';
import { KINDS, listAfter } from './state.ts';
import { containersIn, findingAbout, replicasIn, templateIn, type Workload } from './workload.ts';

/** A quota with scopes counts only some pods, so it is left to the dry run. */
const countsAllPods = (quota: JsonMap) => !get(quota, 'spec', 'scopes') && !get(quota, 'spec', 'scopeSelector');

const nameOf = (quota: JsonMap) => code(getText(quota, 'metadata', 'name') ?? '');

function resourceOf(key: string): [Side, string] | undefined {
  const [, side = 'requests', resource] =
    /^(?:(requests|limits)\.)?(cpu|memory|ephemeral-storage)$/.exec(key) ?? /^(requests)\.(.+\/.+)$/.exec(key) ?? [];
  return resource ? [side as Side, resource] : undefined;
}

/** A quota on CPU or memory makes every container state its amount. */
export function refusalForWantOfAmounts(pod: JsonMap, quotas: JsonMap[], ranges: JsonMap[]): string | undefined {
  for (const quota of pod.resources ? [] : quotas.filter(countsAllPods)) {
    for (const key of Object.keys(getMap(quota, 'spec', 'hard'))) {
      const [side, resource] = resourceOf(key) ?? [];
      if (!side || (resource !== 'cpu' && resource !== 'memory')) continue;
      if (containersIn(pod).some((container) => demandOf(container, side, resource, ranges) === undefined))
        return `the ResourceQuota ${nameOf(quota)} wants every container to set ${code(`${side}.${resource}`)}`;
    }
  }
  return undefined;
}

/** What one pod of an object counts against one key of a quota. */
type Cost = (plan: ResourcePlan, object: Maybe) => number;

const costUnder =
  (key: string, ranges: JsonMap[]): Cost =>
  ({ doc }, object) => {
    const template = templateIn(doc, object);
    if (!template) return 0;
    if (key === 'pods' || key === 'count/pods') return ONE;
    const resource = resourceOf(key);
    return resource ? podDemandOf(getMap(template, 'spec'), ...resource, ranges) : 0;
  };

/** How much more an object's pods take once the upgrade has settled. Jobs end, so they take nothing then. */
function growthOf(plan: ResourcePlan, cost: Cost, { objects }: FullPlan): number {
  const { doc, states } = plan;
  if (doc.hook || !doc.apiVersion.startsWith('apps/') || !isWrite(plan.action)) return 0;
  const status = getMap(objects.liveOf(doc), 'status');
  const running = Number(status.replicas ?? status.currentNumberScheduled ?? 0);
  const wanted = states.next ? (replicasIn(doc, states.next) ?? running) : 0;
  return wanted * cost(plan, states.next) - running * cost(plan, states.current);
}

/** Whether each new pod has to start before an old one may stop. */
function needsSurge({ plan: { doc, states }, restarts }: Workload): boolean {
  const rolling = get(states.next, 'spec', 'strategy', 'rollingUpdate');
  if (doc.kind !== 'Deployment' || !restarts || !rolling) return false;
  const [unavailable, surge] = ['maxUnavailable', 'maxSurge'].map((field) => {
    const value = String(get(rolling, field));
    return value.endsWith('%') ? (Number.parseFloat(value) * (replicasIn(doc, states.next) ?? 1)) / 100 : Number(value);
  });
  return Number(unavailable) < 1 && Number(surge) > 0;
}

function shortage(workload: Workload, room: number, cost: Cost, release: FullPlan): string | undefined {
  const { plan } = workload;
  const [oldCost, newCost] = [cost(plan, plan.states.current), cost(plan, plan.states.next)];
  if (newCost === 0 || plan.doc.kind === 'CronJob') return undefined;
  const growths = release.resources
    .filter((other) => other.doc.namespace === workload.namespace && !workload.runsFirst)
    .map((other) => growthOf(other, cost, release));
  const sum = (amounts: number[]) => amounts.reduce((total, amount) => total + amount, 0);
  // Which of several growing workloads gets the last room is chance, so only what they free is sure.
  const freed = -sum(growths.filter((growth) => growth < 0));
  const own = growthOf(plan, cost, release);
  if (own > 0 && sum(growths) > room) return 'for all of its pods. Raise the quota, or ask for less';
  if (!plan.doc.apiVersion.startsWith('apps/'))
    return newCost > room + freed ? 'for its pod. Raise the quota, or ask for less' : undefined;
  if (!needsSurge(workload) || !workload.isUp) return undefined;
  // The peak is at the first step if pods get smaller, and otherwise at the last.
  const fewer = Math.max(
    0,
    (replicasIn(plan.doc, plan.states.current) ?? 0) - (replicasIn(plan.doc, plan.states.next) ?? 0),
  );
  const peak = Math.max(newCost - fewer * oldCost, own + oldCost);
  const freedByOthers = freed + Math.min(own, 0);
  if (peak <= room + freedByOthers) return undefined;
  return 'for the one more pod that its rollout starts first. Raise the quota, or allow `maxUnavailable: 1`';
}

export function exceededQuotas(workload: Workload, release: FullPlan, facts: Facts): Draft[] {
  const { namespace, runsFirst } = workload;
  const read = (kind: (typeof KINDS)['LimitRange']) =>
    runsFirst ? facts.list({ kind, namespace }) : listAfter({ kind, namespace }, release, facts);
  const quotas = read(KINDS.ResourceQuota);
  if (quotas === 'unknown' || !quotas.length || workload.isDown) return [];
  const ranges = read(KINDS.LimitRange);
  if (ranges === 'unknown') return [];
  for (const quota of quotas.filter(countsAllPods)) {
    for (const [key, hard] of Object.entries(getMap(quota, 'spec', 'hard'))) {
      const used = amountIn(get(quota, 'status', 'used', key));
      // A new quota has counted nothing yet, so what is in use is not known.
      if (used === undefined) continue;
      const lack = shortage(workload, (amountIn(hard) ?? Infinity) - used, costUnder(key, ranges), release);
      if (!lack) continue;
      const message = `The ResourceQuota ${nameOf(quota)} allows ${code(`${key}: ${hard}`)}, which leaves no room ${lack}.`;
      return [findingAbout(workload, 'pod-rejected', message)];
    }
  }
  return [];
}
