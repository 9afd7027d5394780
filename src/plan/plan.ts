import { formatPath } from '../model/data/path.ts';
import type { Matcher } from '../model/match.ts';
import { isCrd, kindsDefinedBy, typeOf } from '../model/objects/kinds.ts';
import type { ReleasePlan, ResourcePlan } from '../model/plan.ts';
import { hasEffect } from '../model/report.ts';
import { knownNewKeys, valueId } from '../model/settings.ts';
import { createsCrds, type ReleaseObjects, releaseObjectsOf, type Snapshot, type Upgrade } from '../model/snapshot.ts';
import type { Encrypted, ValuesPlan } from '../model/values.ts';
import { withInstallChecksums } from './diff/checksums.ts';
import { flagNoise } from './diff/noise.ts';
import { planValues } from './diff/values.ts';
import { withoutUpgrade } from './idle.ts';
import { planResources } from './resources.ts';

const USED_BY_PODS = /^(Secret|ConfigMap|ServiceAccount|PersistentVolumeClaim|(Storage|Priority|Runtime)Class)$/;

/** What a release puts in the cluster that others may need: kinds, namespaces, and new objects that pods refer to. */
function providedBy({ head, upgrade }: ReleaseObjects, resources: ResourcePlan[]): string[] {
  const docs = [...head.objects, ...(createsCrds(upgrade) ? head.crds : [])];
  return [
    ...docs.filter(isCrd).flatMap((crd) => kindsDefinedBy(crd.body).map(typeOf)),
    ...docs.filter((doc) => typeOf(doc) === 'v1/Namespace').map((doc) => `namespace/${doc.name}`),
    ...resources
      .filter(({ action, doc }) => action === 'create' && USED_BY_PODS.test(doc.kind))
      .map(({ doc }) => doc.id.replace(/^hook:/, '')),
    ...(upgrade.createsNamespace ? [`namespace/${upgrade.namespace}`] : []),
  ];
}

/** Deployed against proposed. Without a revision, the base side stands in for it. */
function compareValues({ values: { stored, base, head }, moves }: Snapshot): ValuesPlan | undefined {
  const before = stored ?? base;
  return before && head && planValues(before, base ?? before, head, moves);
}

/** With a cluster, even the encrypted values that the change leaves alone may be undeployed. */
function uncomparedIn({ encrypted: { head, base }, cluster }: Snapshot): ReleasePlan['uncompared'] {
  const idOf = ({ key, ciphertext }: Encrypted) => `${formatPath(key)} ${ciphertext}`;
  const old = new Set(base?.map(idOf));
  const unread = head.filter(({ from }) => from !== 'decryption');
  const edited = base ? unread.filter((value) => !old.has(idOf(value))) : [];
  const listed = edited.length || !cluster ? edited : unread;
  return listed.length ? { keys: listed.map(({ key }) => key), isEdited: edited.length > 0 } : undefined;
}

function statusOf({ operation }: Upgrade, changes: boolean): ReleasePlan['status'] {
  if (operation === 'uninstall') return 'removed';
  if (operation === 'install') return 'install';
  return changes ? 'upgrade' : 'unchanged';
}

export function planRelease(snapshot: Snapshot, ignore: Matcher[] = []): ReleasePlan {
  if (!snapshot.objects)
    return { snapshot, status: snapshot.isOrphan ? 'removed' : 'error', resources: [], provides: [] };
  const objects = releaseObjectsOf(snapshot.objects);
  const values = objects.upgrade.operation === 'upgrade' ? compareValues(snapshot) : undefined;
  let planned = planResources(objects);
  if (objects.upgrade.isIdle) planned = withoutUpgrade(planned, objects.upgrade);
  if (snapshot.isFirstUpgradeOfLookup)
    planned = withInstallChecksums(planned, values, objects.base.standIn ? 'pr' : 'undeployed');
  const subject = { environment: snapshot.environment, release: snapshot.name };
  const resources = planned.map((plan) => flagNoise(plan, subject, ignore));
  const uncompared = uncomparedIn(snapshot);
  const status = statusOf(objects.upgrade, resources.some(hasEffect) || uncompared !== undefined);
  return {
    snapshot,
    objects,
    status,
    resources,
    values,
    provides: [...providedBy(objects, resources), ...knownNewKeys(snapshot.values).map(valueId)],
    uncompared,
  };
}
