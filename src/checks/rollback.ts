import { isMap } from '../model/data/json.ts';
import type { Check } from './check.ts';
import { NEEDS_DEPLOYED_VERSION } from './duplicate.ts';

/** An object that a rollback brings back and that still exists, as one does that was kept. */
export const rollbackObstacles: Check = {
  run({ objects: { upgrade, stored, head, liveOf }, snapshot }) {
    if (!upgrade.isRollback || !NEEDS_DEPLOYED_VERSION.test(snapshot.helmVersion ?? '')) return [];
    const known = new Set(stored.map(({ id }) => id));
    return head.objects
      .filter((doc) => !doc.hook && !known.has(doc.id) && isMap(liveOf(doc)))
      .map((doc) => ({
        rule: 'ownership-conflict',
        cause: 'pr',
        about: { doc, name: doc.name },
        message: 'It exists and the newest revision lacks it, which this Helm cannot roll back. Delete it first.',
      }));
  },
};
