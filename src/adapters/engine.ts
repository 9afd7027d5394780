import type { Matcher } from '../model/match.ts';
import type { Secrets } from '../report/secrets.ts';
import type { Clusters } from './cluster/cluster.ts';
import type { Committed } from './git/committed.ts';
import type { Tree } from './git/tree.ts';
import type { Helm } from './helm/binary.ts';
import type { ChartLoader } from './helm/loader.ts';
import type { Decrypt } from './helm/sops.ts';

/** One side of a change: its files, and the charts in them. */
export interface Checkout {
  tree: Tree;
  charts: ChartLoader;
  /** The config file, if the releases are listed in it. */
  config?: Buffer;
}

/** What all releases of a run share. */
export interface Engine {
  head: Checkout;
  base: Checkout;
  changed: ReadonlySet<string>;
  committed(): Promise<Committed>;
  decrypt: Decrypt;
  helm(): Promise<Helm>;
  /** Undefined: compare with the base side. */
  clusters: Clusters | undefined;
  secrets: Secrets;
  ignore: Matcher[];
  timeoutSeconds: number;
}
