import { get, getList, getMap, getText, isMap, type Json } from '../model/data/json.ts';
import { type Facts, kindInfo } from '../model/facts.ts';
import type { Draft } from '../model/finding.ts';
import { type KindInfo, typeOf } from '../model/objects/kinds.ts';
import { groupOf } from '../model/objects/manifest.ts';
import { selects } from '../model/objects/selector.ts';
import { leadingCause, type ResourcePlan } from '../model/plan.ts';
import { code } from '../model/prose.ts';
import { asking, type FullPlan } from './check.ts';
import { namespaceObject } from './missing-namespace.ts';
import { isLeftToUs } from './refused-object.ts';

const ADMISSION = 'admissionregistration.k8s.io';
const CONFIGURATIONS = ['Mutating', 'Validating'].map((type) =>
  kindInfo(`${ADMISSION}/v1`, `${type}WebhookConfiguration`, `${type.toLowerCase()}webhookconfigurations`, false),
);
const SERVICES = kindInfo('v1', 'Service', 'services');
const SLICES = kindInfo('discovery.k8s.io/v1', 'EndpointSlice', 'endpointslices');

function coversRequest(rule: Json, { action }: ResourcePlan, { apiVersion, resource, namespaced }: KindInfo): boolean {
  const has = (field: string, ...wanted: string[]) =>
    ['*', ...wanted].some((item) => getList(rule, field).includes(item));
  return (
    has('operations', action.toUpperCase()) &&
    has('apiGroups', groupOf(apiVersion)) &&
    has('apiVersions', apiVersion.split('/').at(-1) as string) &&
    has('resources', resource, '*/*') &&
    get(rule, 'scope') !== (namespaced ? 'Cluster' : 'Namespaced')
  );
}

/** Whether the server is sure to call this webhook, and to refuse the object if it gets no answer. */
function mustAnswer(webhook: Json, plan: ResourcePlan, kind: KindInfo, facts: Facts): boolean {
  if (get(webhook, 'failurePolicy') !== 'Fail' || getList(webhook, 'matchConditions').length) return false;
  if (!getList(webhook, 'rules').some((rule) => coversRequest(rule, plan, kind))) return false;
  if (!selects(get(webhook, 'objectSelector'), getMap(plan.states.next, 'metadata', 'labels'))) return false;
  if (!plan.doc.namespace) return plan.doc.kind !== 'Namespace';
  const namespace = facts.object(namespaceObject(plan.doc.namespace));
  return isMap(namespace) && selects(get(webhook, 'namespaceSelector'), getMap(namespace, 'metadata', 'labels'));
}

function whatIsAmiss(namespace: string, name: string, facts: Facts): string | undefined {
  const service = facts.object({ kind: SERVICES, namespace, name });
  if (service === 'absent') return 'does not exist';
  if (service === 'unknown' || get(service, 'spec', 'type') === 'ExternalName') return undefined;
  const slices = facts.list({ kind: SLICES, namespace });
  if (slices === 'unknown') return undefined;
  const endpoints = slices
    .filter((slice) => get(slice, 'metadata', 'labels', 'kubernetes.io/service-name') === name)
    .flatMap((slice) => getList(slice, 'endpoints'));
  return endpoints.some((endpoint) => get(endpoint, 'conditions', 'ready') !== false) ? undefined : 'has no ready pod';
}

/** The server's own words, which an account gets even where it may not read the webhook's Service. */
function deadInDryRun(plan: ResourcePlan, facts: Facts): [webhook: string, fault: string] | undefined {
  const verdict = facts.dryRun(plan);
  const reason = verdict?.result === 'unclear' ? verdict.reason : '';
  const [, webhook, fault] =
    /failed calling webhook "([^"]+)".*(service "[^"]+" not found|no endpoints available)/.exec(reason) ?? [];
  if (!webhook) return undefined;
  return [webhook, `its Service ${fault?.startsWith('no') ? 'has no ready pod' : 'does not exist'}`];
}

function deadInCluster(plan: ResourcePlan, kind: KindInfo, facts: Facts): [webhook: string, fault: string] | undefined {
  const configurations = CONFIGURATIONS.map((type) => facts.list({ kind: type })).flatMap((list) =>
    list === 'unknown' ? [] : list,
  );
  for (const webhook of configurations.flatMap((configuration) => getList(configuration, 'webhooks'))) {
    const namespace = getText(webhook, 'clientConfig', 'service', 'namespace');
    const name = getText(webhook, 'clientConfig', 'service', 'name');
    const fault = namespace && name && mustAnswer(webhook, plan, kind, facts) && whatIsAmiss(namespace, name, facts);
    if (fault) return [getText(webhook, 'name') ?? '', `its Service ${code(`${namespace}/${name}`)} ${fault}`];
  }
  return undefined;
}

function deadWebhookOf(plan: ResourcePlan, release: FullPlan, facts: Facts): Draft[] {
  const kind = release.objects.kinds[typeOf(plan.doc)]?.served;
  if (!kind || !plan.request || groupOf(kind.apiVersion) === ADMISSION || !isLeftToUs(plan, release, facts)) return [];
  const dead = deadInCluster(plan, kind, facts) ?? deadInDryRun(plan, facts);
  if (!dead) return [];
  const message = `The webhook ${code(dead[0])} must approve it, and ${dead[1]}. Bring the webhook back, or delete its configuration.`;
  return [{ rule: 'server-rejected', cause: leadingCause(plan.changes), about: plan, message }];
}

/** Webhooks that fail closed with nothing behind them. A release that has webhooks may be what brings them up. */
export const deadWebhooks = asking((release, facts) => {
  if (release.objects.head.objects.some(({ kind }) => kind.endsWith('WebhookConfiguration'))) return [];
  return release.resources.flatMap((plan) => deadWebhookOf(plan, release, facts));
});
