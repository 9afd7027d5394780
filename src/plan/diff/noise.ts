import { formatPath, startsWith } from '../../model/data/path.ts';
import { type Matcher, matches, type Subject } from '../../model/match.ts';
import type { Change, ResourcePlan } from '../../model/plan.ts';

const versionLabels: unknown[] = ['helm.sh/chart', 'app.kubernetes.io/version', 'chart'];

/** Only on the object itself: in a pod template or a selector the same label has an effect. */
const isVersionLabel = ({ path, before, after, drift }: Change) =>
  startsWith(path, 'metadata', 'labels') && versionLabels.includes(path[2]) && Boolean(before && after) && !drift;

/** Flags the changes that `ignore` rules cover, and version labels. */
export function flagNoise(plan: ResourcePlan, release: Subject, ignore: Matcher[]): ResourcePlan {
  const { kind, name, namespace } = plan.doc;
  const changes = plan.changes.map((change) => {
    const subject = { ...release, kind, name, namespace, action: plan.action, cause: change.cause };
    const ignored = ignore.some((matcher) => matches(matcher, subject, () => [formatPath(change.path)]));
    return { ...change, ignored, folded: !ignored && isVersionLabel(change) };
  });
  return { ...plan, changes };
}
