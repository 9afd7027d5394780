import type { Verdict } from '../adapters/cluster/dry-run.ts';
import { leadingCause, missingNamespace, predictedFailures, providedBy, unservedKinds } from '../checks/failures.ts';
import { get, getList, getText, isMap } from '../model/data/json.ts';
import { startsWith } from '../model/data/path.ts';
import type { Draft } from '../model/finding.ts';
import { typeOf } from '../model/objects/kinds.ts';
import { groupKind } from '../model/objects/manifest.ts';
import type { ReleaseObjects, ResourcePlan } from '../model/plan.ts';
import { code } from '../model/prose.ts';
import { runsNow } from '../plan/resources.ts';
import type { Online } from './objects.ts';

const clusterKind = (apiVersion: string, kind: string, resource: string) => ({
  apiVersion,
  kind,
  resource,
  namespaced: false,
  hasStatus: true,
});
const NAMESPACE = clusterKind('v1', 'Namespace', 'namespaces');
const SERVICE_CIDR = clusterKind('networking.k8s.io/v1', 'ServiceCIDR', 'servicecidrs');
const STORAGE_CLASS = clusterKind('storage.k8s.io/v1', 'StorageClass', 'storageclasses');

async function absentNamespaces(
  plans: ResourcePlan[],
  { upgrade }: ReleaseObjects,
  { cluster }: Online,
): Promise<string[]> {
  const installs = upgrade.operation === 'install';
  const needed = new Set([
    ...plans.flatMap((plan) => (plan.action === 'create' && plan.doc.namespace) || []),
    ...(installs ? [upgrade.namespace] : []),
  ]);
  if (!installs) needed.delete(upgrade.namespace);
  const found = await Promise.all(
    [...needed].map(async (name) => ((await cluster.live.get(NAMESPACE, undefined, name)) === 'absent' ? [name] : [])),
  );
  return found.flat();
}

/** Admission lets a claim grow only if its class does. */
async function blockedExpansion(plan: ResourcePlan, { cluster }: Online): Promise<Draft[]> {
  const growth =
    groupKind(plan.doc) === '/PersistentVolumeClaim' &&
    plan.changes.find(({ path }) => startsWith(path, 'spec', 'resources', 'requests'));
  if (!growth) return [];
  const name = getText(plan.states.current, 'spec', 'storageClassName');
  const storageClass = name ? await cluster.live.get(STORAGE_CLASS, undefined, name) : 'absent';
  if (storageClass === 'unknown' || (isMap(storageClass) && get(storageClass, 'allowVolumeExpansion'))) return [];
  const message = `${code('spec.resources.requests.storage')} cannot grow: the claim's storage class does not allow volume expansion. Allow it, or move the data to a new claim.`;
  return [{ rule: 'immutable-field', cause: growth.cause, about: plan, path: growth.path, message }];
}

/** A headless Service without a selector is made dual-stack, which only a dual-stack cluster allows one with a selector. */
async function strandedFamilies(plan: ResourcePlan, { cluster }: Online): Promise<Draft[]> {
  const { current, next } = plan.states;
  const gainsSelector = current && !get(current, 'spec', 'selector') && get(next, 'spec', 'selector');
  if (
    !gainsSelector ||
    groupKind(plan.doc) !== '/Service' ||
    get(next, 'spec', 'ipFamilyPolicy') !== 'RequireDualStack'
  )
    return [];
  if (getList(await cluster.live.get(SERVICE_CIDR, undefined, 'kubernetes'), 'spec', 'cidrs').length !== 1) return [];
  const message =
    'A headless Service that was created without a selector cannot gain one on this single-stack cluster. Set `ipFamilyPolicy: SingleStack` too, or delete it before the upgrade.';
  return [
    { rule: 'server-rejected', cause: leadingCause(plan.changes), about: plan, path: ['spec', 'selector'], message },
  ];
}

/** A hook that Helm does not delete first cannot be created over its leftover. */
async function leftoverHooks({ head, upgrade }: ReleaseObjects, { cluster, discovery }: Online): Promise<Draft[]> {
  const drafts = head.objects.map(async (doc): Promise<Draft[]> => {
    const policy = getText(doc.body, 'metadata', 'annotations', 'helm.sh/hook-delete-policy');
    const kind =
      doc.hook &&
      runsNow(doc.hook, upgrade) &&
      policy &&
      !policy.includes('before-hook-creation') &&
      discovery.kind(doc);
    if (!kind || upgrade.method === 'server-side' || !isMap(await cluster.live.get(kind, doc.namespace, doc.name)))
      return [];
    const message =
      'This hook is left over from an earlier run, so Helm cannot create it. Delete it, or add `before-hook-creation` to its delete policy.';
    return [{ rule: 'server-rejected', about: { doc, name: doc.name }, message }];
  });
  return (await Promise.all(drafts)).flat();
}

function fromVerdict(plan: ResourcePlan, verdict: Verdict, created: string[]): Draft[] {
  if (!('reason' in verdict)) return [];
  const { result, reason, field } = verdict;
  // The dry run cannot see the other objects that the same upgrade creates.
  if (
    /not found|no PriorityClass/.test(reason) &&
    created.some((name) => name !== plan.doc.name && reason.includes(name))
  )
    return [];
  if (result === 'unclear')
    return [
      {
        rule: 'not-verified',
        about: plan,
        message: 'The server dry run gave no verdict:',
        detail: reason.split('\n')[0],
      },
    ];
  const rule =
    result === 'conflict' ? 'field-conflict' : /immutable/.test(reason) ? 'immutable-field' : 'server-rejected';
  const message = `The API server refuses ${field ? code(field.replace(/^\./, '')) : 'it'} in a dry run. Correct what it names:`;
  return [
    { rule, cause: leadingCause(plan.changes), about: plan, path: plan.changes[0]?.path, message, detail: reason },
  ];
}

interface Options {
  online: Online;
  redefined: ReadonlySet<string>;
  createsNamespace: boolean;
}

/** Every reason why the real upgrade will fail: predicted, and put to the API server where the account may. */
export async function findFailures(
  plans: ResourcePlan[],
  sets: ReleaseObjects,
  { online, redefined, createsNamespace }: Options,
): Promise<Draft[]> {
  const { upgrade } = sets;
  const absent = await absentNamespaces(plans, sets, online);
  const provided = providedBy(sets, createsNamespace);
  // Helm stores the release before it applies a template, so a chart cannot create its own namespace.
  const isCreated = (name: string) =>
    name === upgrade.namespace ? createsNamespace : provided.includes(`namespace/${name}`);
  const created = plans.filter((plan) => plan.action === 'create').map((plan) => plan.doc.name);
  let unconfirmed = false;

  const ofPlan = async (plan: ResourcePlan): Promise<Draft[]> => {
    const local = predictedFailures(plan, upgrade);
    const predicted = local.length
      ? local
      : [...(await blockedExpansion(plan, online)), ...(await strandedFamilies(plan, online))];
    const kind = plan.request && online.discovery.kind(plan.doc);
    if (!kind || absent.includes(plan.doc.namespace ?? '') || redefined.has(typeOf(plan.doc))) return predicted;
    const verdict = await online.cluster.dryRuns.confirm(plan, kind, upgrade);
    unconfirmed ||= verdict.result === 'not-allowed';
    // The server knows best what it accepts. Our own message says better why it does not.
    if (verdict.result === 'accepted')
      return predicted.filter(({ rule }) => rule !== 'immutable-field' && rule !== 'server-rejected');
    const explained = predicted.some(({ rule }) => rule !== 'duplicate' && rule !== 'unknown-field');
    return explained ? predicted : [...predicted, ...fromVerdict(plan, verdict, created)];
  };
  const found = await Promise.all([...plans.map(ofPlan), leftoverHooks(sets, online)]);

  const message =
    'The account may not make server dry runs, so admission policies and rarer validation errors were not checked.';
  return [
    ...unservedKinds(sets, (doc) => online.discovery.kind(doc) !== undefined),
    ...absent.filter((name) => !isCreated(name)).map((name) => missingNamespace(name, upgrade)),
    ...found.flat(),
    ...(unconfirmed ? [{ rule: 'not-verified' as const, message }] : []),
  ];
}
