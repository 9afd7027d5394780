import type { Draft } from '../model/finding.ts';
import { code } from '../model/prose.ts';
import type { Snapshot } from '../model/snapshot.ts';
import type { Check } from './check.ts';

/** A deploy that has not ended after this long is not running any more. */
const STUCK_MINUTES = 30;

function stateOf(newest: NonNullable<Snapshot['newest']>): Draft[] {
  const { status, version, ageMinutes, baseline } = newest;
  const state = `Revision ${version} is ${code(status)}`;
  if (status === 'deployed' || status === 'uninstalled') return [];
  if (status === 'failed' || status === 'superseded') {
    const message = `${state}. The upgrade starts from revision ${baseline}, and so does this plan.`;
    return [{ rule: 'release-failed', message }];
  }
  const wayOut = status === 'uninstalling' || version === 1 ? '`helm uninstall`' : '`helm rollback`';
  if (ageMinutes > STUCK_MINUTES) {
    const message = `${state}, and has been for over ${STUCK_MINUTES} minutes. Helm refuses to upgrade it. Use ${wayOut} first.`;
    return [{ rule: 'release-stuck', message }];
  }
  const message = `${state}, and Helm refuses to upgrade until that ends. If no deploy is running, use ${wayOut}.`;
  return [{ rule: 'release-pending', message }];
}

function missing(context: string, namespace: string): Draft {
  const message = `The base branch has this release, and ${code(namespace)} in the context ${code(context)} has no record of it, so this plans a first install. If it is deployed, correct \`namespace\` or \`kube-context\`.`;
  return { rule: 'release-missing', message };
}

/** A release whose newest revision is not a deployed one, or that has none. */
export const releaseState: Check = {
  run({ snapshot: { newest, cluster, namespace, isOnBase, tool }, objects }) {
    // A rollback is the way out of such a state.
    if (objects.upgrade.isRollback) return [];
    // Flux unlocks a pending release by itself.
    if (tool === 'flux' && newest?.status.startsWith('pending')) return [];
    if (newest) return stateOf(newest);
    return cluster && isOnBase ? [missing(cluster, namespace)] : [];
  },
};
