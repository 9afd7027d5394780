import { groupBy } from '../model/data/collections.ts';
import { formatPath, type Path } from '../model/data/path.ts';
import type { Draft } from '../model/finding.ts';
import { isBuiltIn, isCrd, kindsDefinedBy, typeOf } from '../model/objects/kinds.ts';
import type { Placed } from '../model/objects/manifest.ts';
import type { Change, ReleaseObjects, ResourcePlan, Upgrade } from '../model/plan.ts';
import { code, codeList } from '../model/prose.ts';
import type { Cause } from '../model/report.ts';
import { runsNow } from '../plan/resources.ts';
import { immutableFields } from './refusals/immutable.ts';

const urgency: Cause[] = ['pr', 'undeployed', 'drift', 'generated'];

/** The cause of several changes together: the pull request, if it has a part in them. */
export const leadingCause = (changes: Pick<Change, 'cause'>[]): Cause | undefined =>
  urgency.find((cause) => changes.some((change) => change.cause === cause));

function ownership(plan: ResourcePlan): Draft[] {
  if (plan.foreignOwner === undefined) return [];
  const owner = plan.foreignOwner ? `belongs to the release ${code(plan.foreignOwner)}` : 'belongs to no release';
  const message = `It exists already and ${owner}. Rename it, delete it, or deploy with \`--take-ownership\` and add that to \`helm-args\`.`;
  return [{ rule: 'ownership-conflict', cause: plan.states.base ? 'undeployed' : 'pr', about: plan, message }];
}

function conflicts(plan: ResourcePlan): Draft[] {
  if (plan.foreignOwner !== undefined) return [];
  return [...groupBy(plan.conflicts, ({ managers }) => managers.join()).values()].map((group) => {
    const [{ path, managers }] = group;
    const fields = group.map((conflict) => formatPath(conflict.path));
    const changes = plan.changes.filter((change) => fields.some((field) => formatPath(change.path).startsWith(field)));
    const message = `Server-side apply will conflict with ${codeList(managers)} over ${codeList(fields)}. Put the cluster's value in the chart, drop the field from the chart, or deploy with \`--force-conflicts\` and add that to \`helm-args\`.`;
    return { rule: 'field-conflict', cause: leadingCause(changes) ?? 'drift', about: plan, path, message };
  });
}

function problems(plan: ResourcePlan, { method }: Upgrade): Draft[] {
  const cause = leadingCause(plan.changes);
  const strict = method === 'server-side';
  const draft = (rule: Draft['rule'], path: Path, rest: string): Draft => ({
    rule,
    cause,
    about: plan,
    path,
    message: `${code(formatPath(path))} ${rest}`,
  });
  // One wrong type makes the checks of values around it meaningless.
  const mistyped = plan.problems.some(({ reason }) => reason.startsWith('must be of type'));
  return plan.problems.flatMap(({ type, path, reason, cause: own }) => {
    if (type === 'unpatchable')
      return draft('server-rejected', path, `${reason}. Correct that, or replace the object.`);
    if (type === 'misapplied') {
      const rest = `will not be as the chart says: a client-side upgrade tells items apart by ${code(reason)} alone, and several share one. Edit the object by hand, or deploy server-side.`;
      return { ...draft('duplicate', path, rest), cause: own === 'drift' ? 'undeployed' : own };
    }
    if (type === 'invalid' && mistyped && !reason.startsWith('must be of type')) return [];
    const refusal =
      type === 'invalid' || strict ? [draft('server-rejected', path, `${reason}. The API server will refuse it.`)] : [];
    if (type === 'duplicate')
      return [...refusal, draft('duplicate', path, `${reason}. Remove one, or Helm may keep the wrong entry.`)];
    return type === 'unknown' && !strict
      ? draft('unknown-field', path, `${reason}. The API server will drop it.`)
      : refusal;
  });
}

export const predictedFailures = (plan: ResourcePlan, upgrade: Upgrade): Draft[] => [
  ...ownership(plan),
  ...conflicts(plan),
  ...(plan.foreignOwner === undefined ? immutableFields(plan) : []),
  ...problems(plan, upgrade),
];

/** What a release puts in the cluster that others may need: kinds, and namespaces. */
export function providedBy({ head, upgrade }: ReleaseObjects, createsNamespace: boolean): string[] {
  const docs = [...head.objects, ...(upgrade.operation === 'install' ? head.crds : [])];
  return [
    ...docs.filter(isCrd).flatMap((crd) => kindsDefinedBy(crd.body).map(typeOf)),
    ...docs.filter((doc) => typeOf(doc) === 'v1/Namespace').map((doc) => `namespace/${doc.name}`),
    ...(createsNamespace ? [`namespace/${upgrade.namespace}`] : []),
  ];
}

/** Kinds that Helm will not find in the cluster, in the new or the stored manifest. */
export function unservedKinds(sets: ReleaseObjects, isServed: (doc: Placed) => boolean): Draft[] {
  const { head, base, stored, upgrade } = sets;
  const defined = (docs: Placed[]) =>
    new Set(docs.filter(isCrd).flatMap((crd) => kindsDefinedBy(crd.body).map(typeOf)));
  const inCrdsFolder = defined(head.crds);
  const inTemplates = defined(head.objects);
  const isMissing = (doc: Placed) => {
    if (isServed(doc) || (upgrade.operation === 'install' && inCrdsFolder.has(typeOf(doc)))) return false;
    if (!doc.hook) return true;
    // Helm resolves a hook's kind when the hook runs, which for a post hook is after the templates.
    return (
      runsNow(doc.hook, upgrade) && !(inTemplates.has(typeOf(doc)) && doc.hook.every((e) => e.startsWith('post-')))
    );
  };

  const applied = [...(upgrade.operation === 'install' ? head.crds : []), ...head.objects];
  const inHead = groupBy(applied.filter(isMissing), typeOf);
  const fresh = [...inHead].map(([type, [doc]]): Draft => {
    const cause: Cause = [...base.crds, ...base.objects].some((other) => typeOf(other) === type) ? 'undeployed' : 'pr';
    const about = { doc, name: doc.name };
    const served = `The cluster does not serve ${code(doc.kind)} in ${code(doc.apiVersion)}`;
    if (isBuiltIn(doc.apiVersion)) {
      return { rule: 'removed-api', cause, about, message: `${served}. Move to an API version that it serves.` };
    }
    const advice = inCrdsFolder.has(type)
      ? 'An upgrade never applies `crds/`: apply the CRD by hand first.'
      : inTemplates.has(type)
        ? 'Helm resolves kinds before it applies templates: move the CRD to `crds/`, or install it first.'
        : 'Install its CRD first.';
    return { rule: 'missing-crd', cause, about, needs: type, message: `${served}. ${advice}` };
  });

  const old = upgrade.operation === 'install' ? [] : stored.filter((doc) => !doc.hook && !isServed(doc));
  const stale = [...groupBy(old, typeOf)]
    .filter(([type]) => !inHead.has(type))
    .map(([type, [doc]]): Draft => {
      const builtIn = isBuiltIn(doc.apiVersion);
      const advice = builtIn
        ? 'Rewrite the stored release with helm-mapkubeapis first.'
        : 'Install its CRD again first.';
      return {
        rule: builtIn ? 'removed-api' : 'missing-crd',
        about: { doc, name: doc.name },
        needs: builtIn ? undefined : type,
        message: `The deployed revision uses ${code(doc.apiVersion)}, which the cluster no longer serves, so Helm cannot read it. ${advice}`,
      };
    });
  return [...fresh, ...stale];
}

export function missingNamespace(namespace: string, upgrade: Upgrade): Draft {
  const advice =
    namespace === upgrade.namespace
      ? 'Create it, or deploy with `--create-namespace` and add that to `helm-args`.'
      : 'Create it first.';
  const message = `The namespace ${code(namespace)} does not exist. ${advice}`;
  return { rule: 'server-rejected', needs: `namespace/${namespace}`, message };
}
