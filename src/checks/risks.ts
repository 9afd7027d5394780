import { get, getMap } from '../model/data/json.ts';
import { formatPath, startsWith } from '../model/data/path.ts';
import type { Draft } from '../model/finding.ts';
import { groupKind } from '../model/objects/manifest.ts';
import type { ResourcePlan } from '../model/plan.ts';
import { codeList } from '../model/prose.ts';
import { counts } from '../model/report.ts';
import { leadingCause } from './failures.ts';
import { gainsOf } from './gains.ts';

const lostOnDelete = new Map([
  ['/PersistentVolumeClaim', 'Deleting it may delete its volume.'],
  ['/PersistentVolume', 'Deleting it may delete its data.'],
  ['apps/StatefulSet', 'Deleting it stops its pods and may delete its claims.'],
  ['/Namespace', 'Deleting it deletes everything in it.'],
  ['apiextensions.k8s.io/CustomResourceDefinition', 'Deleting it deletes every object of its kind.'],
]);

function deletion(plan: ResourcePlan): Draft[] {
  const cause = leadingCause(plan.changes.filter(counts));
  if (plan.action !== 'delete' || !cause) return [];
  const loss = lostOnDelete.get(groupKind(plan.doc));
  if (loss) {
    const message = `${loss} To keep it, annotate the live object with \`helm.sh/resource-policy: keep\` first.`;
    return [{ rule: 'data-loss', cause, about: plan, message }];
  }
  const message = 'It is deleted, and no longer restricts traffic.';
  return plan.doc.kind.endsWith('NetworkPolicy') ? [{ rule: 'exposure', cause, about: plan, message }] : [];
}

function scaleDown(plan: ResourcePlan): Draft[] {
  const change = plan.changes.find((candidate) => counts(candidate) && formatPath(candidate.path) === 'spec.replicas');
  const after = change?.after ?? 1;
  if (!change || !(Number(after) < Number(change.before))) return [];
  const left = get(plan.doc.body, 'spec', 'replicas') == null;
  if (change.after !== 0 && !left) return [];
  const why = left ? ', because the field leaves the chart' : '';
  const message = `Replicas fall from ${change.before} to ${after}${why}.`;
  return [{ rule: 'scale-down', cause: change.cause, about: plan, path: change.path, message }];
}

function rollout(plan: ResourcePlan): Draft[] {
  const spec = getMap(plan.states.next, 'spec');
  const rolls = /^apps\/(Deployment|StatefulSet|DaemonSet)$/.test(groupKind(plan.doc)) && !plan.doc.hook;
  if (!rolls || spec.paused || spec.replicas === 0 || get(spec, 'updateStrategy', 'type') === 'OnDelete') return [];
  const cause = leadingCause(
    plan.changes.filter(({ path, ignored }) => !ignored && startsWith(path, 'spec', 'template')),
  );
  return cause ? [{ rule: 'rollout', cause, about: plan, message: 'Its pods will restart.' }] : [];
}

function leftAlone(plan: ResourcePlan): Draft[] {
  const changes = plan.changes.filter((change) => !change.ignored);
  if (plan.fromCrdsFolder && plan.action === 'none' && changes.length) {
    const state = plan.before ? 'differs from the one in `crds/`' : 'is in `crds/` but not in the cluster';
    const message = `It ${state}, and an upgrade never applies that folder. Apply it with \`kubectl apply --server-side\`.`;
    return [{ rule: 'crd-not-upgraded', cause: leadingCause(changes), about: plan, message }];
  }
  const kept = changes.filter((change) => change.kept);
  if (!kept.length) return [];
  const fields = codeList(kept.map((change) => formatPath(change.path)));
  const editors = [...new Set(kept.flatMap((change) => change.drift?.by ?? []))];
  const why =
    plan.doc.kind === 'Secret'
      ? 'Helm never removes a key that was set through `stringData`. Remove it by hand.'
      : 'For a custom resource, Helm sends only what changed in the chart. Correct it by hand, or in the chart.';
  const message = `The upgrade leaves ${fields} as ${editors.length ? `${codeList(editors)} set it` : 'it is'}. ${why}`;
  return [{ rule: 'drift-kept', cause: leadingCause(kept), about: plan, path: kept[0]?.path, message }];
}

function generatedValues(plan: ResourcePlan): Draft[] {
  const generated = plan.changes.filter((change) => change.cause === 'generated' && !change.ignored);
  // An aggregated role's rules come from the cluster, and its note says so.
  if (plan.states.next?.aggregationRule) return [];
  if (!generated.length || plan.action === 'delete' || plan.action === 'none') return [];
  const fields = codeList(generated.map((change) => formatPath(change.path) || 'metadata.name'));
  const message = `The chart generates ${fields} anew, so even an upgrade without changes writes it. To keep a value, set it, or read it back with \`lookup\`.`;
  return [{ rule: 'generated-value', cause: 'generated', about: plan, path: generated[0]?.path, message }];
}

/** What a reviewer should look at twice in an upgrade that works. */
export const risksOf = (plan: ResourcePlan): Draft[] => [
  ...deletion(plan),
  ...gainsOf(plan),
  ...scaleDown(plan),
  ...leftAlone(plan),
  ...generatedValues(plan),
  ...rollout(plan),
];
