import type { Clusters } from './cluster/cluster.ts';
import type { Tree } from './git/tree.ts';
import type { Workspace } from './git/workspace.ts';
import type { Helm } from './helm/binary.ts';
import { Downloads } from './helm/downloads.ts';
import { ChartLoader } from './helm/loader.ts';
import { type Decrypt, sopsDecrypter } from './helm/sops.ts';

/** One side of a change: its files, and the charts in them. */
export interface Checkout {
  tree: Tree;
  charts: ChartLoader;
  /** The config file, if the releases are listed in it. */
  config?: Buffer;
}

/** What a host gives a run. */
export interface Tools {
  helm(): Promise<Helm>;
  /** Undefined: compare with the base side. */
  clusters: Clusters | undefined;
  /** A fork's files must not be given to a program that has the runner's keys. */
  mayDecrypt: boolean;
  timeoutSeconds: number;
  /** Called when a release waits for helm and the cluster, which leaves this process time for other work. */
  onWait?(): void;
}

/** The adapters that all releases of a run share. */
export interface Engine extends Tools, Pick<Workspace, 'changed' | 'committed'> {
  head: Checkout;
  base: Checkout;
  decrypt: Decrypt;
  downloads: Downloads;
}

export function createEngine(
  { head, base, changed, committed }: Pick<Workspace, 'head' | 'base' | 'changed' | 'committed'>,
  tools: Tools,
  configs: { head?: Buffer; base?: Buffer } = {},
): Engine {
  const downloads = new Downloads(tools.helm, tools.timeoutSeconds);
  const checkoutOf = (tree: Tree, config?: Buffer) => ({ tree, config, charts: new ChartLoader(tree, downloads) });
  const headCheckout = checkoutOf(head, configs.head);
  return {
    ...tools,
    head: headCheckout,
    base: base === head ? headCheckout : checkoutOf(base, configs.base),
    changed,
    committed,
    downloads,
    decrypt: tools.mayDecrypt ? sopsDecrypter(tools.timeoutSeconds) : async () => undefined,
  };
}
