import { groupBy } from '../model/data/collections.ts';
import type { Placed } from '../model/objects/manifest.ts';
import { code, codeList } from '../model/prose.ts';
import type { Check, FullPlan } from './check.ts';

interface Repeat {
  doc: Placed;
  message: string;
  isWholeObject: boolean;
}

function repeatsIn(docs: Placed[]): Repeat[] {
  const repeats: Repeat[] = [];
  const byId = groupBy(
    docs.filter((doc) => !doc.hook),
    (doc) => doc.id,
  );
  for (const copies of [...byId.values()].filter((group) => group.length > 1)) {
    const templates = codeList([...new Set(copies.map((doc) => doc.source))]);
    const message = `It is rendered ${copies.length} times, by ${templates}. Remove all but one.`;
    repeats.push({ doc: copies[0], message, isWholeObject: true });
  }
  for (const doc of docs) {
    if (doc.duplicateKey === undefined) continue;
    repeats.push({
      doc,
      message: `The key ${code(doc.duplicateKey)} is set twice. The last one wins.`,
      isWholeObject: false,
    });
  }
  return repeats;
}

/** From 4.0.5, Helm compares an object that has no deployed version with the live one. */
export const NEEDS_DEPLOYED_VERSION = /^(3\.|4\.0\.[0-4]$)/;

/** The first copy is created. The second then exists, and has no deployed version to be compared with. */
function failsTwice(doc: Placed, { objects, snapshot }: FullPlan): boolean {
  const { upgrade, stored } = objects;
  if (upgrade.operation === 'install') return upgrade.method !== 'server-side';
  const isNew = objects.liveOf(doc) === 'absent' && !stored.some(({ id }) => id === doc.id);
  return isNew && NEEDS_DEPLOYED_VERSION.test(snapshot.helmVersion ?? '');
}

/** An object or a key that the chart has twice. */
export const duplicates: Check = {
  run(plan) {
    const onBase = new Set(repeatsIn(plan.objects.base.objects).map(({ doc, message }) => doc.id + message));
    return repeatsIn(plan.objects.head.objects).map(({ doc, message, isWholeObject }) => ({
      rule: isWholeObject && failsTwice(doc, plan) ? 'server-rejected' : 'duplicate',
      cause: onBase.has(doc.id + message) ? 'undeployed' : 'pr',
      about: { doc, name: doc.name },
      message,
    }));
  },
};
