import { groupBy } from '../collections.ts';
import { equalButGenerated, isMarked, markGenerated, markLike } from './generated.ts';
import type { Placed } from './manifest.ts';
import type { Side } from './types.ts';

/** A rendered object, and the same one in a second render. */
export interface Rendered {
  doc: Placed;
  again?: Placed;
  /** The name, with generated parts marked. */
  name: string;
  standIn?: boolean;
}

/** One object across the three manifests. With a generated name, the three have different ids. */
export interface Slot {
  stored?: Placed;
  base?: Rendered;
  head?: Rendered;
}

function withSecondRender({ objects, again = [], standIn }: Omit<Side, 'crds'>): Rendered[] {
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
export function slotsOf(stored: Placed[], base: Omit<Side, 'crds'>, head: Omit<Side, 'crds'>): Slot[] {
  const slots = new Map<string, Slot>();
  const unnamed: [Rendered, Slot][] = [];
  const slotFor = (doc: Placed, side: keyof Slot): Slot => {
    const scope = (other: Placed) => other.id.slice(0, -other.name.length);
    const fits = ([{ doc: other, name }, slot]: [Rendered, Slot]) =>
      !slot[side] && scope(other) === scope(doc) && equalButGenerated(markLike(doc.name, [name]), name);
    const slot = slots.get(doc.id) ?? unnamed.find(fits)?.[1] ?? {};
    slots.set(doc.id, slot);
    return slot;
  };
  for (const [side, render] of [
    ['head', head],
    ['base', base],
  ] as const) {
    for (const rendered of withSecondRender(render)) {
      const slot = slotFor(rendered.doc, side);
      slot[side] = rendered;
      if (isMarked(rendered.name)) unnamed.push([rendered, slot]);
    }
  }
  for (const doc of stored) slotFor(doc, 'stored').stored = doc;
  return [...new Set(slots.values())];
}
