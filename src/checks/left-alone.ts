import { formatPath } from '../model/data/path.ts';
import type { Draft } from '../model/finding.ts';
import { leadingCause, type ResourcePlan } from '../model/plan.ts';
import { codeList } from '../model/prose.ts';
import type { Upgrade } from '../model/snapshot.ts';
import type { Check } from './check.ts';

function whyLeft({ doc }: ResourcePlan, { isIdle, driftIgnores }: Upgrade): string {
  if (isIdle)
    return driftIgnores ? 'Drift detection ignores it.' : 'No upgrade is due, and nothing else corrects drift.';
  return doc.kind === 'Secret'
    ? 'Helm never removes a key that was set through `stringData`. Remove it by hand.'
    : 'For a custom resource, Helm sends only what changed in the chart. Correct it by hand, or in the chart.';
}

function leftAlone(plan: ResourcePlan, upgrade: Upgrade): Draft[] {
  const changes = plan.changes.filter((change) => !change.ignored);
  if (plan.fromCrdsFolder && plan.action === 'none' && changes.length) {
    const state = plan.before ? 'differs from the one in `crds/`' : 'is in `crds/` but not in the cluster';
    const wayOut =
      upgrade.tool === 'flux' ? 'Set `upgrade.crds: CreateReplace`' : 'Apply it with `kubectl apply --server-side`';
    const message = `It ${state}, and the upgrade does not apply that folder. ${wayOut}.`;
    return [{ rule: 'crd-not-upgraded', cause: leadingCause(changes), about: plan, message }];
  }
  const kept = changes.filter((change) => change.kept);
  if (!kept.length) return [];
  const fields = codeList(kept.map((change) => formatPath(change.path) || 'the object'));
  const editors = [...new Set(kept.flatMap((change) => change.drift?.by ?? []))];
  const message = `The upgrade leaves ${fields} as ${editors.length ? `${codeList(editors)} set it` : 'it is'}. ${whyLeft(plan, upgrade)}`;
  return [{ rule: 'drift-kept', cause: leadingCause(kept), about: plan, path: kept[0]?.path, message }];
}

/** Differences that the upgrade will not mend. */
export const differencesLeftAlone: Check = {
  run: ({ resources, objects }) => resources.flatMap((plan) => leftAlone(plan, objects.upgrade)),
};
