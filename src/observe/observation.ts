import type { Cluster } from '../adapters/cluster/cluster.ts';
import type { Discovery } from '../adapters/cluster/discovery.ts';
import type { Visit } from '../adapters/cluster/gateway.ts';
import type { Engine } from '../adapters/engine.ts';
import type { Helm } from '../adapters/helm/binary.ts';
import type { HeadStart, RenderContext } from '../adapters/helm/render-input.ts';
import type { History } from '../adapters/helm/storage.ts';
import { getList } from '../model/data/json.ts';
import type { Doc } from '../model/objects/manifest.ts';
import type { Target } from '../model/release.ts';
import type { Snapshot } from '../model/snapshot.ts';
import type { Side } from './sides.ts';

export interface Online {
  cluster: Cluster;
  discovery: Discovery;
}

/** Where a release lives, and what is stored for it there. */
export interface Place {
  namespace: string;
  online?: Online;
  history?: History;
}

export interface Sides {
  /** Undefined for an uninstall. */
  head?: Side;
  /** Undefined if the base branch lacks the release, or it cannot be loaded there. */
  base?: Side;
}

/** A snapshot, and what it takes to find out more about the release once it is planned. */
export interface Observation extends Place, Sides {
  snapshot: Snapshot;
  target: Target;
  helm?: Helm;
  headStart?: HeadStart;
  /** The head side as helm printed it. */
  manifest?: string;
  /** Texts that are parsed through it give the identical objects. */
  parsed: Map<string, Doc[]>;
}

export function renderContextOf(
  place: Place,
  helm: Helm,
  { timeoutSeconds }: Engine,
  onLookup: Visit['onLookup'],
): RenderContext {
  const { namespace, online, history } = place;
  return { helm, namespace, timeoutSeconds, online: online && { ...online, history, onLookup } };
}

/** Keeps all that a render has looked up and found in the snapshot. */
export const recordLookups =
  ({ lookups }: Snapshot): Visit['onLookup'] =>
  (found) => {
    if (found.items === undefined || getList(found, 'items').length) lookups.push(found);
    return undefined;
  };
