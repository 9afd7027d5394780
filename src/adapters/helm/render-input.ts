import type { KindInfo } from '../../model/objects/kinds.ts';
import type { Release } from '../../model/release.ts';
import type { Cluster } from '../cluster/cluster.ts';
import type { Discovery } from '../cluster/discovery.ts';
import type { Visit } from '../cluster/gateway.ts';
import type { Tree } from '../git/tree.ts';
import type { Helm } from './binary.ts';
import type { Chart } from './chart.ts';
import type { History } from './storage.ts';
import type { Traits } from './traits.ts';
import type { UserValues } from './values.ts';

/** One side of a release, ready to render. */
export interface RenderInput {
  release: Release;
  tree: Tree;
  chart: Chart;
  values: UserValues;
  traits: Traits;
  /** The kinds that its `crds/` folders define. */
  ownKinds: KindInfo[];
}

export interface RenderContext {
  helm: Helm;
  namespace: string;
  timeoutSeconds: number;
  online?: { cluster: Cluster; discovery: Discovery; history?: History; onLookup: Visit['onLookup'] };
  headStart?: HeadStart;
}

/** A render that began before the release's record was read. It serves if that record changes none of its inputs. */
export interface HeadStart {
  source: RenderInput;
  /** Undefined if the render needs the record, or if no core was free for a guess. */
  manifest?: Promise<string>;
}

export type Online = NonNullable<RenderContext['online']>;

/** Helm 3 lists a first install's own CRDs among the capabilities. Helm 4 does not. */
export const capableKinds = (source: RenderInput, { helm, online }: RenderContext) =>
  helm.major === 3 && !online?.history ? source.ownKinds : [];
