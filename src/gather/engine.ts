import type { Clusters } from '../cluster/cluster.ts';
import type { Helm } from '../helm/binary.ts';
import type { ChartLoader } from '../helm/loader.ts';
import type { Decrypt } from '../helm/sops.ts';
import type { Matcher } from '../policy/match.ts';
import type { Secrets } from '../redact/secrets.ts';
import type { Committed } from '../repo/committed.ts';
import type { Tree } from '../repo/tree.ts';

/** One side of a change: its files, and the charts in them. */
export interface Origin {
  tree: Tree;
  charts: ChartLoader;
  /** The config file, if the releases are listed in it. */
  config?: Buffer;
}

/** What all releases of a run share. */
export interface Engine {
  head: Origin;
  base: Origin;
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
