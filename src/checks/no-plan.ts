import type { Draft } from '../model/finding.ts';
import { code } from '../model/prose.ts';
import type { Failure, Snapshot } from '../model/snapshot.ts';

export function findingOfFailure({ from, message, file, line }: Failure): Draft {
  if (from === 'cluster') return { rule: 'cluster-error', message };
  if (from === 'helm')
    return { rule: 'render-error', message: 'Helm cannot render the chart:', detail: message, file, line };
  const [first = '', ...rest] = message.split('\n');
  return { rule: 'render-error', message: first, detail: rest.join('\n') || undefined, file, line };
}

/** Why a release has no objects to check: it failed, or it has left the repository. */
export function whyNoPlan({ failure, name, namespace, cluster, tool }: Snapshot): Draft {
  if (failure) return findingOfFailure(failure);
  const state = cluster ? 'the release still runs' : 'that uninstalls nothing';
  const gone = tool === 'flux' ? 'Its HelmRelease is gone and is not pruned' : 'Its chart or entry is gone';
  const message = `${gone}, and ${state}. Remove it with ${code(`helm uninstall ${name} -n ${namespace}`)}.`;
  return { rule: 'release-orphaned', cause: 'pr', message };
}
