import { getText, isMap } from '../model/data/json.ts';
import type { ObjectRef } from '../model/facts.ts';
import { typeOf } from '../model/objects/kinds.ts';
import type { Placed } from '../model/objects/manifest.ts';
import { runsNow } from '../model/plan.ts';
import type { Check, FullPlan } from './check.ts';

/** The hooks that will run, and that Helm does not delete first. */
function exposedHooks({ objects: { head, upgrade, kinds } }: FullPlan): { doc: Placed; object: ObjectRef }[] {
  if (upgrade.method === 'server-side') return [];
  return head.objects.flatMap((doc) => {
    const policy = getText(doc.body, 'metadata', 'annotations', 'helm.sh/hook-delete-policy');
    const kind = kinds[typeOf(doc)]?.served;
    if (!doc.hook || !kind || !runsNow(doc.hook, upgrade)) return [];
    if (!policy || policy.includes('before-hook-creation')) return [];
    return [{ doc, object: { kind, namespace: doc.namespace, name: doc.name } }];
  });
}

const message =
  'This hook is left over from an earlier run, so Helm cannot create it. Delete it, or add `before-hook-creation` to its delete policy.';

export const leftoverHooks: Check = {
  needs: (plan) => exposedHooks(plan).map(({ object }) => ({ object })),
  run: (plan, facts) =>
    exposedHooks(plan)
      .filter(({ object }) => isMap(facts.object(object)))
      .map(({ doc }) => ({ rule: 'server-rejected', about: { doc, name: doc.name }, message })),
};
