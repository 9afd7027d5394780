import { render } from '../adapters/helm/render.ts';
import type { RenderContext } from '../adapters/helm/render-input.ts';
import { attempt, UserError } from '../model/errors.ts';
import { type Doc, groupOf, parseManifest } from '../model/objects/manifest.ts';
import type { Render } from './objects.ts';
import { reproduces, type Side } from './sides.ts';
import { mayDifferFromStored, mayVary } from './variation.ts';

interface Job {
  head: Side;
  base: Side | undefined;
  /** Undefined if the release is not installed, or there is no cluster. */
  stored: Doc[] | undefined;
  context: RenderContext;
  parsed: Map<string, Doc[]>;
  /** Called once the first render shows that the head side has something new. */
  onChange(changed: Doc[]): void;
}

function notIn(objects: Doc[], known: Doc[] = []): Doc[] {
  const settled = new Set(known);
  return objects.filter((doc) => !settled.has(doc));
}

/** Most changes reach a workload, and a new chart version reaches every object's labels. */
const likelyToChange = (stored: Doc[], base: Side, head: Side) =>
  base.chart.version === head.chart.version ? stored.filter((doc) => groupOf(doc.apiVersion) === 'apps') : stored;

/**
 * Renders both sides, and no more often than can affect the plan: not the base if what changes in it is as deployed, and
 * a second time only for an object that can vary and is not known already.
 */
export async function renderSides({
  head,
  base,
  stored,
  context,
  parsed,
  onChange,
}: Job): Promise<{ head: Render; base?: Render }> {
  const revision = context.online?.history?.baseline;
  const objectsOf = async (source: Side, second = false) =>
    parseManifest(await render(source, context, second), source.chart.name, parsed);
  const secondRender = (source: Side, fresh: Doc[]) =>
    source.traits.random && fresh.some((doc) => mayVary(source, doc, revision)) ? objectsOf(source, true) : undefined;
  const headText = render(head, context);
  const rendering = headText.then((text) => parseManifest(text, head.chart.name, parsed));

  async function renderBase(): Promise<Doc[] | undefined> {
    if (!base || base === head) return base && rendering;
    if (stored && revision && reproduces(base, revision)) {
      const isInDoubt = (doc: Doc) => mayDifferFromStored(base, doc);
      // Waiting for the head side pays only if there is hope.
      const hasHope = !likelyToChange(stored, base, head).some(isInDoubt);
      const objects = hasHope ? await rendering : undefined;
      if (objects && ![...notIn(stored, objects), ...notIn(objects, stored)].some(isInDoubt)) return stored;
    }
    const objects = await attempt(objectsOf(base));
    return objects instanceof UserError ? undefined : objects;
  }
  const baseRendering = renderBase();

  async function completeHead(): Promise<Render> {
    const objects = await rendering;
    const fresh = notIn(objects, context.online ? stored : await baseRendering);
    if (fresh.length) onChange(fresh);
    return { objects, crds: head.crds, again: await secondRender(head, fresh), text: await headText };
  }
  const completing = completeHead();

  async function completeBase(): Promise<Render | undefined> {
    const objects = await baseRendering;
    if (base === head) return completing;
    if (!base || !objects) return undefined;
    const again = await attempt(
      Promise.resolve(secondRender(base, notIn(objects, context.online ? stored : await rendering))),
    );
    return again instanceof UserError ? undefined : { objects, crds: base.crds, again };
  }
  const [headSide, baseSide] = await Promise.all([completing, completeBase()]);
  return { head: headSide, base: baseSide };
}
