import {
  get,
  getList,
  getMap,
  getText,
  isEmpty,
  isMap,
  type Json,
  type JsonMap,
  type Maybe,
} from '../model/data/json.ts';
import type { Facts, ObjectRef } from '../model/facts.ts';
import type { Draft } from '../model/finding.ts';
import { groupKind, groupOf, type Placed } from '../model/objects/manifest.ts';
import { hasLabels } from '../model/objects/selector.ts';
import { leadingCause, type ResourcePlan } from '../model/plan.ts';
import { code } from '../model/prose.ts';
import { isWrite } from '../model/report.ts';
import type { Live } from '../model/snapshot.ts';
import { asking, type FullPlan } from './check.ts';
import { labelOf, lacks, referencesOf } from './pods/references.ts';
import { idOf, refTo, stateAfter, stateNow } from './pods/state.ts';
import { containersIn, templateIn, workloadsOf } from './pods/workload.ts';

/** A release's objects at one time, before or after the upgrade. */
interface World {
  objects: Map<string, Placed>;
  templates: { namespace?: string; labels: JsonMap; spec: JsonMap }[];
  service(namespace: string | undefined, name: string): Live;
}

function worldOf(all: Placed[], stateOf: (ref: ObjectRef) => Live): World {
  const docs = all.filter((doc) => !doc.hook);
  const templates = docs.flatMap((doc) => {
    const template = templateIn(doc, doc.body);
    if (!template) return [];
    return [
      { namespace: doc.namespace, labels: getMap(template, 'metadata', 'labels'), spec: getMap(template, 'spec') },
    ];
  });
  return {
    objects: new Map(docs.map((doc) => [doc.id, doc])),
    templates,
    service: (namespace, name) => stateOf(refTo('Service', namespace, name)),
  };
}

/** What each of an object's links leads to: true if it arrives, and otherwise what is wrong. */
type Links = (doc: Placed, body: JsonMap, world: World) => (true | string)[];

const serviceLinks: Links = (doc, body, { templates }) => {
  const selector = getMap(body, 'spec', 'selector');
  if (isEmpty(selector) || get(body, 'spec', 'type') === 'ExternalName') return [];
  // Controllers add labels of their own to pods.
  const written = Object.fromEntries(
    Object.entries(selector).filter(([key]) => !/^(statefulset|apps)\.kubernetes\.io\//.test(key)),
  );
  const pods = templates.filter(({ namespace, labels }) => namespace === doc.namespace && hasLabels(written, labels));
  if (!pods.length) return ['selects no pod of the release'];
  const ports = pods.flatMap((pod) => containersIn(pod.spec)).flatMap((container) => getList(container, 'ports'));
  const links = getList(body, 'spec', 'ports').map((port) => {
    const target = get(port, 'targetPort') || get(port, 'port');
    const isDeclared = ports.some(
      (other) => get(other, typeof target === 'string' ? 'name' : 'containerPort') === target,
    );
    // A pod may listen on a number that it does not declare.
    return (
      isDeclared ||
      (typeof target !== 'string' && !ports.length) ||
      `leads to the port ${code(String(target))}, which its pods do not declare`
    );
  });
  return [true, ...links];
};

function backendLink(name: Maybe, port: Maybe, namespace: string | undefined, world: World): (true | string)[] {
  // The AWS load balancer controller takes this word in place of a port.
  if (typeof name !== 'string' || port === 'use-annotation') return [];
  const service = world.service(namespace, name);
  if (!isMap(service)) return service === 'absent' ? [`leads to the Service ${code(name)}, which will not exist`] : [];
  const hasPort = getList(service, 'spec', 'ports').some(
    (other) => get(other, typeof port === 'string' ? 'name' : 'port') === port,
  );
  if (hasPort || port === undefined || get(service, 'spec', 'type') === 'ExternalName') return [true];
  return [`leads to the port ${code(String(port))} of the Service ${code(name)}, which will not have it`];
}

const ingressLinks: Links = (doc, body, world) => {
  const paths = getList(body, 'spec', 'rules').flatMap((rule) => getList(rule, 'http', 'paths'));
  return [get(body, 'spec', 'defaultBackend'), ...paths.map((path) => get(path, 'backend'))].flatMap((backend) => {
    const port = get(backend, 'service', 'port', 'name') || get(backend, 'service', 'port', 'number');
    return backendLink(get(backend, 'service', 'name'), port, doc.namespace, world);
  });
};

const routeLinks: Links = (doc, body, world) =>
  getList(body, 'spec', 'rules')
    .flatMap((rule): Json[] => getList(rule, 'backendRefs'))
    .filter((backend) => (get(backend, 'kind') ?? 'Service') === 'Service' && !get(backend, 'group'))
    .flatMap((backend) =>
      backendLink(get(backend, 'name'), get(backend, 'port'), getText(backend, 'namespace') ?? doc.namespace, world),
    );

const autoscalerLinks: Links = (doc, body, { objects }) => {
  const [apiVersion = '', kind, name] = ['apiVersion', 'kind', 'name'].map((key) =>
    getText(body, 'spec', 'scaleTargetRef', key),
  );
  const isThere = objects.has(`${groupOf(apiVersion)}/${kind}/${doc.namespace}/${name}`);
  return [isThere || `scales ${code(`${kind}/${name}`)}, which the release will not have`];
};

const LINKS = new Map([
  ['/Service', serviceLinks],
  ['networking.k8s.io/Ingress', ingressLinks],
  ['gateway.networking.k8s.io/HTTPRoute', routeLinks],
  ['gateway.networking.k8s.io/GRPCRoute', routeLinks],
  ['autoscaling/HorizontalPodAutoscaler', autoscalerLinks],
]);

function brokenLinks(writes: ResourcePlan[], release: FullPlan, facts: Facts): Draft[] {
  const kept = release.resources.filter(({ action }) => action === 'keep').map(({ doc }) => doc);
  const before = worldOf(release.objects.stored, (ref) => stateNow(ref, release, facts));
  const after = worldOf([...release.objects.head.objects, ...kept], (ref) => stateAfter(ref, release, facts));
  const cause = leadingCause(writes.flatMap((plan) => plan.changes));
  return [...after.objects.values()].flatMap((doc) => {
    const linksOf = LINKS.get(groupKind(doc));
    const old = before.objects.get(doc.id);
    if (!linksOf || !old) return [];
    // One that had no target in sight may have it in another release, or from an operator.
    const had = linksOf(old, old.body, before);
    const faults = had.includes(true)
      ? linksOf(doc, doc.body, after).filter((link) => link !== true && !had.includes(link))
      : [];
    return [...new Set(faults)].map(
      (fault): Draft => ({
        rule: 'broken-route',
        cause,
        about: { doc, name: doc.name },
        message: `After this upgrade it ${fault}. Change both ends together.`,
      }),
    );
  });
}

/** Pods that keep running lose something that they will need when they next start. */
function strandedPods(writes: ResourcePlan[], release: FullPlan, facts: Facts): Draft[] {
  const written = new Map(writes.filter(({ action }) => action !== 'create').map((plan) => [plan.doc.id, plan]));
  const starting = new Set(workloadsOf(release).map(({ plan }) => plan.doc.id));
  return release.objects.head.objects.flatMap((doc) => {
    const template = templateIn(doc, doc.body);
    if (!template || !doc.namespace || doc.hook || doc.kind === 'Job' || starting.has(doc.id)) return [];
    return referencesOf(getMap(template, 'spec'), doc.namespace).flatMap((reference): Draft[] => {
      const plan = written.get(idOf(reference));
      if (!plan || lacks(stateNow(reference, release, facts), reference.key)) return [];
      if (!lacks(stateAfter(reference, release, facts), reference.key)) return [];
      const message = `Its pods still use ${labelOf(reference)}, which this upgrade removes, so they will not start again. Keep that, or stop using it.`;
      return [{ rule: 'broken-route', cause: leadingCause(plan.changes), about: { doc, name: doc.name }, message }];
    });
  });
}

/** Links between objects that worked, and that the upgrade cuts. */
export const brokenRoutes = asking((release, facts) => {
  const writes = release.resources.filter(({ action, doc }) => isWrite(action) && !doc.hook);
  if (!writes.length || release.objects.upgrade.operation !== 'upgrade') return [];
  return [...brokenLinks(writes, release, facts), ...strandedPods(writes, release, facts)];
});
