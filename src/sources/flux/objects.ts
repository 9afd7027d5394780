import type { Engine } from '../../adapters/engine.ts';
import { parseValues } from '../../adapters/helm/chart.ts';
import { isCiphertext, isSopsFile } from '../../adapters/helm/encrypted.ts';
import { cached } from '../../model/data/collections.ts';
import { get, getMap, isMap, type JsonMap, mapValues, toJson, without } from '../../model/data/json.ts';
import { attempt, UserError } from '../../model/errors.ts';
import { kindInfo } from '../../model/facts.ts';
import type { Live } from '../../model/snapshot.ts';
import { markFor } from '../../model/values.ts';

export interface Reference {
  kind: string;
  namespace: string;
  name: string;
}

/** One Kustomization, as far as its objects need to know it. */
export interface Owner {
  id: string;
  prunes: boolean;
  isSuspended: boolean;
  parent?: Owner;
  files: string[];
}

/** An object as a Kustomization applies it. */
export interface Applied extends Reference {
  body: JsonMap;
  owner: Owner;
  /** The private variables that went into it. */
  variables: string[];
  /** Why its variables cannot be put in. */
  problem?: UserError;
}

/** The entries of a ConfigMap or Secret. One that cannot be read is a mark. */
export interface Data {
  entries: Record<string, string>;
  isPrivate: boolean;
}

export const idOf = ({ kind, namespace, name }: Reference): string => `${kind}/${namespace}/${name}`;

const decoded = (text: string) => (isCiphertext(text) ? text : Buffer.from(text, 'base64').toString());

function entriesOf(body: JsonMap, kind: string): Record<string, string> {
  const data = mapValues(getMap(body, 'data'), (value) => (kind === 'Secret' ? decoded(String(value)) : String(value)));
  return { ...data, ...mapValues(getMap(body, 'stringData'), String) } as Record<string, string>;
}

/** What the base side has shown to be in use. A change gets no Secret of the cluster beyond that. */
export interface Precedent {
  secrets: Set<string>;
  namespaces: Set<string>;
  ciphertexts: Set<string>;
}

/** The objects that one cluster has on one side of the change: from the repository, or else as they are now. */
export class Objects {
  readonly applied = new Map<string, Applied>();
  readonly used: Precedent = { secrets: new Set(), namespaces: new Set(), ciphertexts: new Set() };
  readonly #engine: Engine;
  readonly #context: string | undefined;
  readonly #precedent: Precedent | undefined;
  readonly #live = new Map<string, Promise<Live>>();

  constructor(engine: Engine, context: string | undefined, precedent?: Precedent) {
    this.#engine = engine;
    this.#context = context;
    this.#precedent = precedent;
  }

  #mayRead(reference: Reference): boolean {
    const precedent = this.#precedent;
    if (reference.kind !== 'Secret' || !precedent) return true;
    return precedent.secrets.has(idOf(reference)) || precedent.namespaces.has(reference.namespace);
  }

  /** A cluster that does not answer is reported by the plan of each release. */
  fromCluster(reference: Reference): Promise<Live> {
    const { kind, namespace, name } = reference;
    const read = async (): Promise<Live> => {
      const cluster = this.#mayRead(reference) ? this.#engine.clusters?.open(this.#context) : undefined;
      if (!cluster) return 'unknown';
      if (kind === 'Secret' || kind === 'ConfigMap')
        return cluster.live.get(kindInfo('v1', kind, `${kind.toLowerCase()}s`), namespace, name);
      const discovery = await cluster.discovery();
      const [served] = ['v1', 'v1beta2'].flatMap(
        (version) => discovery.kind({ apiVersion: `source.toolkit.fluxcd.io/${version}`, kind }) ?? [],
      );
      return served ? cluster.live.get(served, namespace, name) : 'absent';
    };
    return cached(this.#live, idOf(reference), () =>
      attempt(read()).then((live) => (live instanceof UserError ? 'unknown' : live)),
    );
  }

  /** Flux decrypts without the MAC, which kustomize's edits break. */
  async #decrypted(body: JsonMap, { kind, name }: Reference): Promise<Record<string, string>> {
    const decrypt = (text: string, file: string) => this.#engine.decrypt(Buffer.from(text), file, { ignoreMac: true });
    const clear = isSopsFile(body) ? await decrypt(toJson(body), `${name}.json`) : undefined;
    const entries = entriesOf(clear ? parseValues(clear, name) : without(body, ['sops']), kind);
    // A generator's file is encrypted by itself.
    for (const [key, text] of Object.entries(entries)) {
      if (/^sops:/m.test(text)) entries[key] = (await decrypt(text, key))?.toString() ?? text;
    }
    return entries;
  }

  /** Ciphertext that the change leaves alone is what the cluster holds in clear. */
  async #opened(text: string, key: string, reference: Reference): Promise<string> {
    if (!isCiphertext(text)) return text;
    const live = this.#precedent?.ciphertexts.has(text) === false ? 'unknown' : await this.fromCluster(reference);
    return (isMap(live) ? entriesOf(live, reference.kind)[key] : undefined) ?? markFor(text);
  }

  async dataOf(reference: Reference): Promise<Data | 'absent' | 'unknown'> {
    const own = this.applied.get(idOf(reference));
    if (!own) {
      const live = await this.fromCluster(reference);
      return isMap(live) ? { entries: entriesOf(live, reference.kind), isPrivate: true } : live;
    }
    const entries = await this.#decrypted(own.body, reference);
    for (const [key, text] of Object.entries(entries)) entries[key] = await this.#opened(text, key, reference);
    return { entries, isPrivate: reference.kind === 'Secret' || get(own.body, 'sops') !== undefined };
  }

  /** Whether an ExternalSecret, a SealedSecret or the like in the repository could make a Secret there. */
  mayMakeSecretsIn(namespace: string): boolean {
    return [...this.applied.values()].some((object) => /.Secret$/.test(object.kind) && object.namespace === namespace);
  }
}
