import { get, getList, getText, type Maybe } from '../../model/data/json.ts';
import type { Facts } from '../../model/facts.ts';
import type { Draft } from '../../model/finding.ts';
import { groupKind } from '../../model/objects/manifest.ts';
import type { ResourcePlan } from '../../model/plan.ts';
import { code } from '../../model/prose.ts';
import type { FullPlan } from '../check.ts';
import { idOf, KINDS, listAfter, refTo, stateAfter } from './state.ts';
import { findingAbout, replicasIn } from './workload.ts';

/** The claims that an object brings about. */
function newClaimsOf({ doc, action, states: { current, next } }: ResourcePlan): Maybe[] {
  if (groupKind(doc) === '/PersistentVolumeClaim') return action === 'create' ? [next] : [];
  const had = current ? (replicasIn(doc, current) ?? 0) : 0;
  const grows = groupKind(doc) === 'apps/StatefulSet' && next && (replicasIn(doc, next) ?? 0) > had;
  return grows ? getList(next, 'spec', 'volumeClaimTemplates') : [];
}

export function missingStorageClasses(plan: ResourcePlan, release: FullPlan, facts: Facts): Draft[] {
  const unbound = newClaimsOf(plan).filter((claim) => !get(claim, 'spec', 'volumeName'));
  const names = new Set(unbound.flatMap((claim) => getText(claim, 'spec', 'storageClassName') || []));
  return [...names].flatMap((name) => {
    const ref = refTo('StorageClass', undefined, name);
    if (stateAfter(ref, release, facts) !== 'absent') return [];
    // Volumes that are made by hand share a class name with their claims, and need no such object.
    const volumes = listAfter({ kind: KINDS.PersistentVolume }, release, facts);
    if (volumes === 'unknown' || volumes.some((volume) => get(volume, 'spec', 'storageClassName') === name)) return [];
    const message = `Its claim needs the StorageClass ${code(name)}, which does not exist. Create that first, or correct the name.`;
    return [{ ...findingAbout({ plan }, 'missing-reference', message), needs: idOf(ref) }];
  });
}
