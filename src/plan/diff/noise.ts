import { formatPath, startsWith } from '../../model/data/path.ts';
import { type Matcher, matches, type Subject } from '../../model/match.ts';
import type { Change, ResourcePlan } from '../../model/plan.ts';

const versionLabels: unknown[] = ['helm.sh/chart', 'app.kubernetes.io/version', 'chart'];

/** In a selector, it decides which pods are meant, and so is a real change. */
const isVersionLabel = ({ path, before, after, drift }: Change) =>
  path.at(-3) === 'metadata' &&
  path.at(-2) === 'labels' &&
  versionLabels.includes(path.at(-1)) &&
  Boolean(before && after) &&
  !drift;

/** Flags the changes that `ignore` rules cover, and version labels. */
export function flagNoise(plan: ResourcePlan, release: Subject, ignore: Matcher[]): ResourcePlan {
  const { kind, name, namespace } = plan.doc;
  const changes = plan.changes.map((change) => {
    const subject = { ...release, kind, name, namespace, action: plan.action, cause: change.cause };
    const ignored = ignore.some((matcher) => matches(matcher, subject, () => [formatPath(change.path)]));
    const isLabel = !ignored && isVersionLabel(change);
    // In a pod template it restarts the pods.
    const folded = isLabel && startsWith(change.path, 'metadata');
    return { ...change, ignored, folded, label: isLabel && !folded };
  });
  return { ...plan, changes };
}
