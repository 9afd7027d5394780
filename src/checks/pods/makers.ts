import { get, getList, type Json, toJson } from '../../model/data/json.ts';
import type { ObjectRef } from '../../model/facts.ts';
import { isBuiltIn } from '../../model/objects/kinds.ts';
import { groupOf, type Placed } from '../../model/objects/manifest.ts';
import { runsNow } from '../../model/plan.ts';
import type { FullPlan } from '../check.ts';
import { templateIn } from './workload.ts';

/** The controllers of these groups make nothing that a pod could refer to. */
const PASSIVE_GROUPS =
  /^(gateway\.networking\.k8s\.io|autoscaling\.k8s\.io|.*\.istio\.io|traefik\..*|keda\.sh|cilium\.io)$/;
const PASSIVE_KINDS = /^(ServiceMonitor|PodMonitor|PrometheusRule|Probe|BackendConfig|FrontendConfig)$/;

function allowsWriting(rule: Json, resource: string): boolean {
  const has = (field: string, ...wanted: string[]) =>
    ['*', ...wanted].some((item) => getList(rule, field).includes(item));
  return has('resources', resource) && has('verbs', 'create', 'update', 'patch');
}

function couldMake(doc: Placed, { kind, name }: ObjectRef, release: FullPlan): boolean {
  const { body } = doc;
  if (!isBuiltIn(doc.apiVersion)) return !PASSIVE_GROUPS.test(groupOf(doc.apiVersion)) && !PASSIVE_KINDS.test(doc.kind);
  if (doc.hook && templateIn(doc, body)) return runsNow(doc.hook, release.objects.upgrade);
  if (doc.kind.endsWith('Role')) return getList(body, 'rules').some((rule) => allowsWriting(rule, kind.resource));
  if (doc.kind.endsWith('RoleBinding'))
    return ['cluster-admin', 'admin', 'edit'].includes(String(get(body, 'roleRef', 'name')));
  // Certificate controllers make the Secret that an annotation or an Ingress names.
  return toJson([get(body, 'metadata', 'annotations') ?? {}, get(body, 'spec', 'tls') ?? []]).includes(toJson(name));
}

/** Whether a hook, an operator or a custom resource of the release could make an object while the pods wait. */
export const couldBeMade = (ref: ObjectRef, waiting: Placed, release: FullPlan): boolean =>
  release.objects.head.objects.some((doc) => doc.id !== waiting.id && couldMake(doc, ref, release));
