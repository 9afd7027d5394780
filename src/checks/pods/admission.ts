import { get, getList, getMap, getText, type JsonMap } from '../../model/data/json.ts';
import type { Facts } from '../../model/facts.ts';
import type { Draft } from '../../model/finding.ts';
import { code, listOf } from '../../model/prose.ts';
import { isWrite } from '../../model/report.ts';
import type { FullPlan } from '../check.ts';
import { isClosed } from '../missing-namespace.ts';
import { refusalByLimitRanges } from './limit-range.ts';
import { breachesOf } from './pod-security.ts';
import { refusalForWantOfAmounts } from './quota.ts';
import { KINDS, listAfter, refTo, stateAfter } from './state.ts';
import { findingAbout, type Workload } from './workload.ts';

/** The Pod that the workload's controller would send. It has an owner, because policies refuse pods that have none. */
export function podOf({ plan: { doc }, template, pod }: Workload): JsonMap {
  const owners: Record<string, string> = { Deployment: 'ReplicaSet', CronJob: 'Job' };
  const owner = {
    apiVersion: doc.apiVersion,
    kind: owners[doc.kind] ?? doc.kind,
    name: doc.name,
    uid: 'helm-plan',
    controller: true,
  };
  const volumes = getList(pod, 'volumes').map((volume) => {
    const name = getText(volume, 'name') ?? '';
    const isMadeLater = get(volume, 'persistentVolumeClaim', 'claimName') === '';
    return isMadeLater ? { name, persistentVolumeClaim: { claimName: `${name}-${doc.name}-0` } } : volume;
  });
  const metadata = {
    generateName: `${doc.name}-`,
    labels: getMap(template, 'metadata', 'labels'),
    annotations: getMap(template, 'metadata', 'annotations'),
    ownerReferences: doc.kind === 'Pod' ? [] : [owner],
  };
  return { apiVersion: 'v1', kind: 'Pod', metadata, spec: { ...pod, volumes } };
}

/** A dry run cannot see what the same upgrade does to the rules by which pods are admitted. */
const ADMISSION_KINDS = /^(Namespace|LimitRange|ResourceQuota)$|Webhook|(?<!Network)Policy|Constraint|Exemption/;

/** Refusals that stop before the rest of admission, or that are counted here as the upgrade leaves things. */
const JUDGED_ELSEWHERE =
  /error looking up service account|no PriorityClass|RuntimeClass ".*" not found|exceeded quota|status unknown for quota/;

function isConclusive(reason: string, { resources }: FullPlan): boolean {
  const written = resources.filter(({ action }) => isWrite(action)).map(({ doc }) => doc.kind);
  if (reason.includes('security context constraint') && written.some((kind) => kind.includes('Role'))) return false;
  return !JUDGED_ELSEWHERE.test(reason) && !written.some((kind) => ADMISSION_KINDS.test(kind));
}

/** Pod security levels, limit ranges and quotas, by reading them. */
function refusalByReading(
  pod: JsonMap,
  { namespace, runsFirst }: Workload,
  release: FullPlan,
  facts: Facts,
): string | undefined {
  const labels = getMap(
    stateAfter(refTo('Namespace', undefined, namespace), release, facts, runsFirst),
    'metadata',
    'labels',
  );
  const [ranges, quotas] = [KINDS.LimitRange, KINDS.ResourceQuota].map((kind) =>
    runsFirst ? facts.list({ kind, namespace }) : listAfter({ kind, namespace }, release, facts),
  );
  const level = getText(labels, 'pod-security.kubernetes.io/enforce') ?? '';
  const breaches = breachesOf(pod, level);
  if (breaches.length) return `the namespace's pod security level ${code(level)} forbids ${listOf(breaches)}`;
  if (!Array.isArray(ranges)) return undefined;
  return (
    refusalByLimitRanges(pod, ranges) ??
    (Array.isArray(quotas) ? refusalForWantOfAmounts(pod, quotas, ranges) : undefined)
  );
}

const WAY_OUT = 'Change the pod, or have the rule relaxed.';

export function refusedPods(workload: Workload, release: FullPlan, facts: Facts): Draft[] {
  const verdict = facts.podDryRun(workload.plan);
  if (workload.isDown) return [];
  if (verdict?.result === 'refused' && !isClosed(workload.namespace, facts) && isConclusive(verdict.reason, release)) {
    // The server's name for the pod is random.
    const reason = verdict.reason.replace(/^pods? "[^"]*" is \w+: /i, '');
    return [findingAbout(workload, 'pod-rejected', `The API server refuses its pods in a dry run. ${WAY_OUT}`, reason)];
  }
  if (!verdict || (verdict.result === 'accepted' && isConclusive('', release))) return [];
  const refusal = refusalByReading(workload.pod, workload, release, facts);
  // Pods that run in spite of the same rule are exempt from it, or are mended by a webhook.
  const isTolerated =
    workload.isUp && workload.oldPod && refusalByReading(workload.oldPod, workload, release, facts) === refusal;
  if (!refusal || isTolerated) return [];
  return [findingAbout(workload, 'pod-rejected', `Its pods will be refused: ${refusal}. ${WAY_OUT}`)];
}
