import { cached, once } from '../../model/data/collections.ts';
import { Client, type ClientOptions } from './client.ts';
import { Discovery } from './discovery.ts';
import { DryRuns } from './dry-run.ts';
import { Gateway } from './gateway.ts';
import type { Kubeconfig } from './kubeconfig.ts';
import { LiveReader } from './live.ts';
import { Schemas } from './schemas.ts';

/** One context, and all that its releases share. Nothing is requested until something needs it. */
export interface Cluster {
  name: string;
  namespace: string;
  client: Client;
  discovery(): Promise<Discovery>;
  gateway: Gateway;
  live: LiveReader;
  schemas: Schemas;
  dryRuns: DryRuns;
}

interface Options extends ClientOptions {
  /** In place of each context's namespace. */
  namespace?: string;
}

export class Clusters {
  readonly #kubeconfig: Kubeconfig;
  readonly #defaultContext: string | undefined;
  readonly #options: Options;
  readonly #open = new Map<string, Cluster>();

  constructor(kubeconfig: Kubeconfig, context: string | undefined, options: Options) {
    this.#kubeconfig = kubeconfig;
    this.#defaultContext = context ?? kubeconfig.currentContext;
    this.#options = options;
    for (const credential of kubeconfig.credentials) options.onSecret(credential);
  }

  nameOf(context: string | undefined): string | undefined {
    return context ?? this.#defaultContext;
  }

  /** Undefined for a context that cannot be opened, which planning its releases reports. */
  namespaceOf(context: string | undefined): string | undefined {
    try {
      return this.open(context).namespace;
    } catch {
      return undefined;
    }
  }

  open(name: string | undefined): Cluster {
    return cached(this.#open, this.nameOf(name) ?? '', () => {
      const context = this.#kubeconfig.context(this.nameOf(name));
      const client = new Client(context, this.#options);
      const discovery = once(() => Discovery.read(client));
      const parts = {
        gateway: new Gateway(client, discovery),
        live: new LiveReader(client),
        schemas: new Schemas(client),
        dryRuns: new DryRuns(client),
      };
      return {
        name: context.name,
        namespace: this.#options.namespace ?? context.namespace,
        client,
        discovery,
        ...parts,
      };
    });
  }
}
