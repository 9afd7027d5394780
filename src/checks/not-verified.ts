import { formatPath } from '../model/data/path.ts';
import type { Draft } from '../model/finding.ts';
import { codeList } from '../model/prose.ts';
import type { Tool } from '../model/release.ts';
import { liveKey } from '../model/snapshot.ts';
import type { Check, FullPlan } from './check.ts';

const UNREAD: Record<Tool, string> = {
  helmfile: "give the job `sops` and a key, and the vault's variables under `pass-env`",
  flux: 'let the account read its Secrets and ConfigMaps, or give the job `sops` and a key',
  terraform: 'apply what it depends on first',
};

function uncomparedValues({ uncompared, snapshot: { tool } }: FullPlan): Draft[] {
  if (!uncompared) return [];
  const keys = codeList([...new Set(uncompared.keys.map(formatPath))]);
  const edit = tool ? 'is new or has changed' : 'is new or has new ciphertext';
  const state = uncompared.isEdited ? edit : 'may differ from the deployed one';
  const wayOut = tool ? UNREAD[tool] : 'give the job `sops` and a key';
  const message = `The ${tool ? 'unknown' : 'encrypted'} value of ${keys} ${state}, and cannot be compared, so this plan may lack its effect. For an exact plan, ${wayOut}.`;
  return [{ rule: 'not-verified', cause: uncompared.isEdited ? 'pr' : undefined, message }];
}

function unreadableKinds({ objects: { stored, head }, snapshot }: FullPlan): Draft[] {
  const docs = [...stored, ...head.objects, ...head.crds].filter(
    (doc) => snapshot.objects?.live[liveKey(doc)] === 'unknown',
  );
  if (!docs.length) return [];
  const kinds = codeList([...new Set(docs.map((doc) => doc.kind))], 5);
  const message = `The account may not read ${kinds} objects. The stored release stands in for them, so drift and conflicts in them are not seen.`;
  return [{ rule: 'not-verified', partial: true, message }];
}

function missingSchemas({ objects: { kinds } }: FullPlan): Draft[] {
  const types = Object.keys(kinds).filter((type) => kinds[type]?.lacksSchema);
  if (!types.length) return [];
  const message = `The cluster gave no schema for ${codeList(types)}, so lists and defaults in those objects are matched by common rules.`;
  return [{ rule: 'not-verified', message }];
}

/** What the plan could not see. */
export const notVerified: Check = {
  run: (plan) => [...uncomparedValues(plan), ...unreadableKinds(plan), ...missingSchemas(plan)],
};
