import { contextOf, emptyListing, isInScope, type PlanRequest, type Source } from './source.ts';

/** One cluster that Flux syncs. */
export interface Entry {
  path: string;
  environment?: string;
  context?: string;
}

function entriesOf(side: 'head' | 'base', request: PlanRequest): Entry[] {
  const config = request.settings[side];
  return (config?.flux ?? []).map((entry) => ({ ...entry, context: contextOf(config, entry.environment) }));
}

/** The HelmReleases that each cluster's Kustomizations lead to. */
export const fromFlux: Source = async (request, engine) => {
  const entries = entriesOf('head', request);
  const listing = emptyListing(entries, request);
  const running = entries.filter((entry) => isInScope(request, entry));
  if (!running.length) return listing;
  const { readClusters } = await import('./flux/read.ts');
  return readClusters(running, entriesOf('base', request), listing, request, engine);
};
