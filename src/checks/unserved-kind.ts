import { groupBy } from '../model/data/collections.ts';
import type { Draft } from '../model/finding.ts';
import { isBuiltIn, isCrd, kindsDefinedBy, typeOf } from '../model/objects/kinds.ts';
import type { Placed } from '../model/objects/manifest.ts';
import { runsNow } from '../model/plan.ts';
import { code } from '../model/prose.ts';
import { createsCrds, type ReleaseObjects } from '../model/snapshot.ts';
import type { Check } from './check.ts';

const kindsIn = (docs: Placed[]) => new Set(docs.filter(isCrd).flatMap((crd) => kindsDefinedBy(crd.body).map(typeOf)));

const isServed = (doc: Placed, { kinds }: ReleaseObjects) => kinds[typeOf(doc)]?.served !== undefined;

/** The objects of the new manifest whose kind Helm will not find. */
function unserved(objects: ReleaseObjects): Placed[] {
  const { head, upgrade } = objects;
  const installed = createsCrds(upgrade) ? head.crds : [];
  const fromCrdsFolder = kindsIn(installed);
  const fromTemplates = kindsIn(head.objects);
  return [...installed, ...head.objects].filter((doc) => {
    if (isServed(doc, objects) || fromCrdsFolder.has(typeOf(doc))) return false;
    if (!doc.hook) return true;
    // Helm resolves a hook's kind when the hook runs, which for a post hook is after the templates.
    const isDefinedInTime = fromTemplates.has(typeOf(doc)) && doc.hook.every((event) => event.startsWith('post-'));
    return runsNow(doc.hook, upgrade) && !isDefinedInTime;
  });
}

function adviceFor(type: string, { head }: ReleaseObjects): string {
  if (kindsIn(head.crds).has(type)) return 'An upgrade never applies `crds/`: apply the CRD by hand first.';
  if (!kindsIn(head.objects).has(type)) return 'Install its CRD first.';
  return 'Helm resolves kinds before it applies templates: move the CRD to `crds/`, or install it first.';
}

function inHead(doc: Placed, objects: ReleaseObjects): Draft {
  const type = typeOf(doc);
  const isOnBase = [...objects.base.crds, ...objects.base.objects].some((other) => typeOf(other) === type);
  const common = { cause: isOnBase ? 'undeployed' : 'pr', about: { doc, name: doc.name } } as const;
  const fact = `The cluster does not serve ${code(doc.kind)} in ${code(doc.apiVersion)}`;
  if (isBuiltIn(doc.apiVersion))
    return { ...common, rule: 'removed-api', message: `${fact}. Move to an API version that it serves.` };
  return { ...common, rule: 'missing-crd', needs: type, message: `${fact}. ${adviceFor(type, objects)}` };
}

function inStored(doc: Placed): Draft {
  const about = { doc, name: doc.name };
  const fact = `The deployed revision uses ${code(doc.apiVersion)}, which the cluster no longer serves, so Helm cannot read it`;
  if (isBuiltIn(doc.apiVersion)) {
    return { rule: 'removed-api', about, message: `${fact}. Rewrite the stored release with helm-mapkubeapis first.` };
  }
  return { rule: 'missing-crd', about, needs: typeOf(doc), message: `${fact}. Install its CRD again first.` };
}

/** Kinds that Helm will not find in the cluster, in the new or the stored manifest. Each is named once. */
export const unservedKinds: Check = {
  run({ objects, snapshot }) {
    if (!snapshot.cluster) return [];
    const fresh = groupBy(unserved(objects), typeOf);
    const stale = objects.stored.filter((doc) => !doc.hook && !isServed(doc, objects) && !fresh.has(typeOf(doc)));
    return [
      ...[...fresh.values()].map(([doc]) => inHead(doc, objects)),
      ...[...groupBy(stale, typeOf).values()].map(([doc]) => inStored(doc)),
    ];
  },
};
