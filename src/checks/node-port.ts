import { get, getList, getText, type JsonMap, type Maybe } from '../model/data/json.ts';
import { type Facts, kindInfo } from '../model/facts.ts';
import type { Draft } from '../model/finding.ts';
import { groupKind } from '../model/objects/manifest.ts';
import { leadingCause, type ResourcePlan } from '../model/plan.ts';
import { code } from '../model/prose.ts';
import { asking, type FullPlan } from './check.ts';
import { isLeftToUs } from './refused-object.ts';

const SERVICES = kindInfo('v1', 'Service', 'services');

const nodePortsOf = (service: Maybe) =>
  [
    ...getList(service, 'spec', 'ports').map((port) => get(port, 'nodePort')),
    get(service, 'spec', 'healthCheckNodePort'),
  ].filter((port) => typeof port === 'number');

const placeOf = (service: JsonMap) =>
  `${getText(service, 'metadata', 'namespace')}/${getText(service, 'metadata', 'name')}`;

function takenPorts(plan: ResourcePlan, release: FullPlan, facts: Facts): Draft[] {
  const { resources, snapshot } = release;
  if (groupKind(plan.doc) !== '/Service' || !plan.request || !snapshot.cluster) return [];
  const held = nodePortsOf(plan.states.current);
  const wanted = nodePortsOf(plan.states.next).filter((port) => !held.includes(port));
  if (!wanted.length || !isLeftToUs(plan, release, facts)) return [];
  const services = facts.list({ kind: SERVICES });
  if (services === 'unknown') {
    return [
      {
        rule: 'not-verified',
        about: plan,
        message: 'Its node port may be taken: the account cannot list all Services.',
      },
    ];
  }
  // One that is updated too may give its port up first. One that is deleted cannot, because Helm deletes last.
  const updated = resources.filter(({ doc, action }) => doc.kind === 'Service' && action === 'update');
  const mayYield = new Set(updated.map(({ doc }) => `${doc.namespace}/${doc.name}`));
  return [...new Set(wanted)].flatMap((port): Draft[] => {
    const holder = services.find((service) => nodePortsOf(service).includes(port) && !mayYield.has(placeOf(service)));
    if (!holder) return [];
    const message = `The node port ${port} is taken by the Service ${code(placeOf(holder))}. Choose another, or leave it to the cluster.`;
    return [
      { rule: 'server-rejected', cause: leadingCause(plan.changes), about: plan, path: ['spec', 'ports'], message },
    ];
  });
}

/** Node ports that another Service has, where no dry run has told. */
export const takenNodePorts = asking((release, facts) =>
  release.resources.flatMap((plan) => takenPorts(plan, release, facts)),
);
