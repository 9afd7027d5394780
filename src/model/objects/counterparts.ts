import { groupBy } from '../data/collections.ts';
import { equalButGenerated, isMarked, markGenerated, markLike } from '../data/generated.ts';
import type { Manifest } from '../snapshot.ts';
import type { Placed } from './manifest.ts';

/** A rendered object, and the same one in a second render. */
export interface Rendered {
  doc: Placed;
  again?: Placed;
  /** The name, with generated parts marked. */
  name: string;
  standIn?: boolean;
}

/** One object across the three manifests. With a generated name, the three have different ids. */
export interface Counterparts {
  stored?: Placed;
  base?: Rendered;
  head?: Rendered;
}

function withSecondRender({ objects, again = [], standIn }: Omit<Manifest, 'crds'>): Rendered[] {
  const first = new Set(objects.map((doc) => doc.id));
  const second = new Map(again.map((doc) => [doc.id, doc]));
  const origin = (doc: Placed) => `${doc.source} ${doc.kind}`;
  const strays = groupBy(
    again.filter((doc) => !first.has(doc.id)),
    origin,
  );
  return objects.map((doc) => {
    const twin = second.get(doc.id) ?? strays.get(origin(doc))?.shift();
    return { doc, standIn, again: twin, name: twin ? (markGenerated(doc.name, twin.name) as string) : doc.name };
  });
}

/** Pairs the objects of the three manifests. Of two with one identity the last counts. */
export function counterpartsOf(
  stored: Placed[],
  base: Omit<Manifest, 'crds'>,
  head: Omit<Manifest, 'crds'>,
): Counterparts[] {
  const byId = new Map<string, Counterparts>();
  const unnamed: [Rendered, Counterparts][] = [];
  const counterpartsFor = (doc: Placed, side: keyof Counterparts): Counterparts => {
    const scope = (other: Placed) => other.id.slice(0, -other.name.length);
    const fits = ([{ doc: other, name }, counterparts]: [Rendered, Counterparts]) =>
      !counterparts[side] && scope(other) === scope(doc) && equalButGenerated(markLike(doc.name, [name]), name);
    const counterparts = byId.get(doc.id) ?? unnamed.find(fits)?.[1] ?? {};
    byId.set(doc.id, counterparts);
    return counterparts;
  };
  for (const [side, render] of [
    ['head', head],
    ['base', base],
  ] as const) {
    for (const rendered of withSecondRender(render)) {
      const counterparts = counterpartsFor(rendered.doc, side);
      counterparts[side] = rendered;
      if (isMarked(rendered.name)) unnamed.push([rendered, counterparts]);
    }
  }
  for (const doc of stored) counterpartsFor(doc, 'stored').stored = doc;
  return [...new Set(byId.values())];
}
