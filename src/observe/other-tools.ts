import { equal, get, getText, isMap } from '../model/data/json.ts';
import { ownersOf } from '../model/objects/managed-fields.ts';
import type { Doc } from '../model/objects/manifest.ts';
import { owningRelease } from '../model/objects/release-marks.ts';
import type { Release, Target } from '../model/release.ts';
import type { ObservedObjects } from '../model/snapshot.ts';
import type { Observation } from './observation.ts';

/** Flux has one set of settings for an install, and another for an upgrade. */
export function forInstall(target: Target): Target {
  const installing = (release: Release) => (release.flux ? { ...release, args: release.flux.installArgs } : release);
  if (!target.head?.flux) return target;
  return { head: installing(target.head), base: target.base && installing(target.base) };
}

/** Flux upgrades only for another chart version, other values or other post-renderers. */
export function isIdle({ head, base, history }: Observation): boolean {
  if (!head || history?.newest.status !== 'deployed') return false;
  const { release, chart, values } = head;
  if (!release.flux) return release.isIdle === true;
  const { metadata } = history.newest.chart;
  return (
    release.flux.stamp !== 'commit' &&
    get(metadata, 'name') === chart.name &&
    get(metadata, 'version') === chart.version &&
    equal(values.merged, history.newest.config) &&
    release.postRender?.id === base?.release.postRender?.id &&
    equal(release.flux.valuesFiles, base?.release.flux?.valuesFiles)
  );
}

/** Argo CD renders a chart and applies the objects itself, so Helm has no record of them. */
export function isAppliedByArgo({ live }: ObservedObjects): boolean {
  return Object.values(live)
    .filter(isMap)
    .some(
      (object) =>
        !owningRelease(object) &&
        (getText(object, 'metadata', 'annotations', 'argocd.argoproj.io/tracking-id') !== undefined ||
          ownersOf(object).some(({ manager }) => /^argocd-(application-)?controller$/.test(manager))),
    );
}

export const isAppliedByFlux = (stored: Doc[]): boolean =>
  stored.some(({ body }) => getText(body, 'metadata', 'labels', 'helm.toolkit.fluxcd.io/name') !== undefined);
