import { getMap, getText, type JsonMap, mapValues } from '../data/json.ts';
import type { Upgrade } from '../snapshot.ts';

type Release = Pick<Upgrade, 'name' | 'namespace'>;

const MANAGED_BY = 'app.kubernetes.io/managed-by';
const NAME = 'meta.helm.sh/release-name';
const NAMESPACE = 'meta.helm.sh/release-namespace';

/** The object as Helm sends it: with the label and annotations that decide ownership. */
export function withOwnership(body: JsonMap, release: Release): JsonMap {
  const metadata = getMap(body, 'metadata');
  const strings = (key: string) => mapValues(getMap(metadata, key), (value) => value ?? '');
  const labels = { ...strings('labels'), [MANAGED_BY]: 'Helm' };
  const annotations = { ...strings('annotations'), [NAME]: release.name, [NAMESPACE]: release.namespace };
  return { ...body, metadata: { ...metadata, labels, annotations } };
}

/** `namespace/name` of the release that owns a live object, or `''`. */
export function owningRelease(live: JsonMap): string {
  const [name, namespace] = [NAME, NAMESPACE].map((key) => getText(live, 'metadata', 'annotations', key));
  return name && namespace && getText(live, 'metadata', 'labels', MANAGED_BY) === 'Helm' ? `${namespace}/${name}` : '';
}

export const belongsTo = (live: JsonMap, release: Release): boolean =>
  owningRelease(live) === `${release.namespace}/${release.name}`;

export const isKept = (object: JsonMap): boolean =>
  getText(object, 'metadata', 'annotations', 'helm.sh/resource-policy') === 'keep';
