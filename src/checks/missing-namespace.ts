import { get } from '../model/data/json.ts';
import { clusterObject, type Facts, type ObjectRef } from '../model/facts.ts';
import type { Draft } from '../model/finding.ts';
import { code } from '../model/prose.ts';
import type { Upgrade } from '../model/snapshot.ts';
import type { Check, FullPlan } from './check.ts';

export const namespaceObject = (name: string): ObjectRef => clusterObject('v1', 'Namespace', 'namespaces', name);

export function isClosed(name: string | undefined, facts: Facts): boolean {
  const namespace = name && facts.object(namespaceObject(name));
  return namespace === 'absent' || get(namespace, 'status', 'phase') === 'Terminating';
}

/** Those in which the upgrade creates something. In the release's own, that is at least its record. */
export function namespacesNeededBy({ resources, status, objects: { upgrade } }: FullPlan): string[] {
  const created = resources.filter((plan) => plan.action === 'create');
  const needed = new Set(created.flatMap((plan) => plan.doc.namespace ?? []));
  if (status === 'install' || status === 'upgrade') needed.add(upgrade.namespace);
  return [...needed];
}

function terminatingNamespace(namespace: string): Draft {
  const message = `The namespace ${code(namespace)} is being deleted, and takes no new objects. Wait until it is gone, and create it again.`;
  return { rule: 'server-rejected', message };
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
    return namespacesNeededBy(plan).flatMap((name) => {
      const namespace = facts.object(namespaceObject(name));
      if (get(namespace, 'status', 'phase') === 'Terminating') return [terminatingNamespace(name)];
      return namespace === 'absent' && !isCreated(name) ? [missingNamespace(name, upgrade)] : [];
    });
  },
};
