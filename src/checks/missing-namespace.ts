import { clusterObject, type ObjectRef } from '../model/facts.ts';
import type { Draft } from '../model/finding.ts';
import { code } from '../model/prose.ts';
import type { Upgrade } from '../model/snapshot.ts';
import type { Check, FullPlan } from './check.ts';

export const namespaceObject = (name: string): ObjectRef => clusterObject('v1', 'Namespace', 'namespaces', name);

/** Those that may not exist. An installed release's own does, because its record is there. */
export function namespacesNeededBy({ resources, objects: { upgrade } }: FullPlan): string[] {
  const created = resources.filter((plan) => plan.action === 'create');
  const needed = new Set(created.flatMap((plan) => plan.doc.namespace ?? []));
  if (upgrade.operation === 'install') needed.add(upgrade.namespace);
  else needed.delete(upgrade.namespace);
  return [...needed];
}

function missingNamespace(namespace: string, upgrade: Upgrade): Draft {
  const advice =
    namespace === upgrade.namespace
      ? 'Create it, or deploy with `--create-namespace` and add that to `helm-args`.'
      : 'Create it first.';
  const message = `The namespace ${code(namespace)} does not exist. ${advice}`;
  return { rule: 'server-rejected', needs: `namespace/${namespace}`, message };
}

export const missingNamespaces: Check = {
  needs: (plan) => namespacesNeededBy(plan).map((name) => ({ object: namespaceObject(name) })),
  run(plan, facts) {
    const { upgrade } = plan.objects;
    // Helm stores the release before it applies a template, so a chart cannot create its own namespace.
    const isCreated = (name: string) =>
      name === upgrade.namespace ? upgrade.createsNamespace : plan.provides.includes(`namespace/${name}`);
    return namespacesNeededBy(plan)
      .filter((name) => facts.object(namespaceObject(name)) === 'absent' && !isCreated(name))
      .map((name) => missingNamespace(name, upgrade));
  },
};
