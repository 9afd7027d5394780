import type { Cluster } from '../adapters/cluster/cluster.ts';
import { objectRoute } from '../adapters/cluster/live.ts';
import { type Chart, ownValues } from '../adapters/helm/chart.ts';
import { recordSize } from '../adapters/helm/record-size.ts';
import { codeInStrings } from '../adapters/helm/template-code.ts';
import { cached } from '../model/data/collections.ts';
import type { JsonMap } from '../model/data/json.ts';
import type { CustomVerdict, Facts, ListRef, Need, Verdict } from '../model/facts.ts';
import { typeOf } from '../model/objects/kinds.ts';
import type { ResourcePlan } from '../model/plan.ts';
import type { Live } from '../model/snapshot.ts';
import type { Observation } from './observation.ts';

const routeOf = ({ kind, namespace, name }: ListRef & { name?: string }) => objectRoute(kind, namespace, name);

function keyOf(need: Need): string {
  if (typeof need === 'string') return need;
  if ('object' in need) return `object ${routeOf(need.object)}`;
  if ('list' in need) return `list ${routeOf(need.list)}`;
  if ('pod' in need) return `pod ${need.of.doc.id}`;
  return 'dryRun' in need ? `dry run ${need.dryRun.doc.id}` : `rules ${need.customRules.doc.id}`;
}

function textOf(chart: Chart): string {
  const own = [...chart.files].filter(([file]) => !/^(crds|ci)\/|\.md$|^values\.(yaml|schema\.json)$/.test(file));
  // Of the values, only what `tpl` could run.
  return [...own.map(([, content]) => content), codeInStrings(ownValues(chart)), ...chart.subcharts.map(textOf)].join(
    '\n',
  );
}

/** Many releases ask about the same namespace, storage class or nodes. */
const sharedByCluster = new WeakMap<Cluster, Map<string, Promise<unknown>>>();

function shared<T>(cluster: Cluster, need: Need, read: () => Promise<T>): Promise<T> {
  const known = cached(sharedByCluster, cluster, () => new Map<string, Promise<unknown>>());
  return cached(known, keyOf(need), read) as Promise<T>;
}

/**
 * Fetches what the checks ask for, side by side. They are asked again until they want nothing new, because one fact can
 * lead to the next.
 */
export async function gatherFacts(
  needsGiven: (facts: Facts) => Need[],
  {
    snapshot,
    online,
    head,
    manifest,
    history,
  }: Pick<Observation, 'snapshot' | 'online' | 'head' | 'manifest' | 'history'>,
): Promise<Facts> {
  const objects = new Map<string, Live>();
  const lists = new Map<string, JsonMap[] | 'unknown'>();
  const verdicts = new Map<ResourcePlan, Verdict>();
  const podVerdicts = new Map<ResourcePlan, Verdict>();
  const customVerdicts = new Map<ResourcePlan, CustomVerdict>();
  const facts: Facts = {
    object: (ref) => objects.get(routeOf(ref)) ?? 'unknown',
    list: (ref) => lists.get(routeOf(ref)) ?? 'unknown',
    dryRun: (plan) => verdicts.get(plan),
    podDryRun: (plan) => podVerdicts.get(plan),
    customRules: (plan) => customVerdicts.get(plan),
  };

  async function fetchFact(need: Need): Promise<void> {
    if (need === 'record-size') {
      if (head)
        facts.recordSize = await recordSize(
          head.chart,
          head.defaults,
          head.values.merged,
          manifest ?? '',
          history?.baseline,
        );
      return;
    }
    if (need === 'chart-text') {
      facts.chartText = head && textOf(head.chart);
      return;
    }
    if ('customRules' in need) {
      const { checkCustomRules } = await import('../model/custom/rules.ts');
      customVerdicts.set(need.customRules, await checkCustomRules(need.customRules));
      return;
    }
    if (!online || !snapshot.objects) return;
    const { cluster } = online;
    if ('object' in need) {
      const { kind, namespace, name } = need.object;
      objects.set(routeOf(need.object), await shared(cluster, need, () => cluster.live.get(kind, namespace, name)));
    } else if ('list' in need) {
      const { kind, namespace } = need.list;
      lists.set(routeOf(need.list), await shared(cluster, need, () => cluster.live.all(kind, namespace)));
    } else if ('pod' in need) {
      podVerdicts.set(need.of, await cluster.dryRuns.tryPod(need.pod, need.of));
    } else {
      const kind = snapshot.objects.kinds[typeOf(need.dryRun.doc)]?.served;
      if (kind) verdicts.set(need.dryRun, await cluster.dryRuns.confirm(need.dryRun, kind, snapshot.objects.upgrade));
    }
  }

  const asked = new Set<string>();
  for (;;) {
    const fresh = new Map(needsGiven(facts).map((need) => [keyOf(need), need]));
    for (const key of asked) fresh.delete(key);
    if (!fresh.size) return facts;
    for (const key of fresh.keys()) asked.add(key);
    await Promise.all([...fresh.values()].map(fetchFact));
  }
}
