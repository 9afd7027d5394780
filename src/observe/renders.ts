import { type RenderContext, render } from '../adapters/helm/render.ts';
import { attempt, UserError } from '../model/errors.ts';
import { type Doc, parseManifest } from '../model/objects/manifest.ts';
import type { Render } from './objects.ts';
import { reproduces, type Side } from './sides.ts';

interface Job {
  head: Side;
  base: Side | undefined;
  /** Undefined if the release is not installed, or there is no cluster. */
  stored: Doc[] | undefined;
  context: RenderContext;
  parsed: Map<string, Doc[]>;
  /** Called once the first renders show that the head side has something new. */
  onChange(): void;
}

function hasMoreThan(objects: Doc[], known: Doc[] = []): boolean {
  const settled = new Set(known);
  return objects.some((doc) => !settled.has(doc));
}

/**
 * Renders both sides, and no more often than can affect the plan: not the base if it is what was deployed, and a second
 * time only a chart that can vary and has an object that is not known already.
 */
export async function renderSides({
  head,
  base,
  stored,
  context,
  parsed,
  onChange,
}: Job): Promise<{ head: Render; base?: Render }> {
  const objectsOf = async (source: Side, second = false) =>
    parseManifest(await render(source, context, second), source.chart.name, parsed);
  const revision = context.online?.history?.baseline;
  const headText = render(head, context);
  const rendering = headText.then((text) => parseManifest(text, head.chart.name, parsed));
  const renderBase = () => {
    if (!base) return undefined;
    if (base === head) return rendering;
    return revision && reproduces(base, revision) ? stored : attempt(objectsOf(base));
  };
  const [headObjects, baseResult] = await Promise.all([rendering, renderBase()]);
  const baseObjects = baseResult instanceof UserError ? undefined : baseResult;

  const before = context.online ? stored : baseObjects;
  if (hasMoreThan(headObjects, before)) onChange();

  const complete = async (source: Side, objects: Doc[], known?: Doc[]): Promise<Render> => {
    const inDoubt = source.traits.random && hasMoreThan(objects, known);
    return { objects, crds: source.crds, again: inDoubt ? await objectsOf(source, true) : undefined };
  };
  const completing = complete(head, headObjects, before);
  const completeBase = () => {
    if (base === head) return completing;
    return base && baseObjects && attempt(complete(base, baseObjects, context.online ? stored : headObjects));
  };
  const [headSide, baseSide] = await Promise.all([completing, completeBase()]);
  return { head: { ...headSide, text: await headText }, base: baseSide instanceof UserError ? undefined : baseSide };
}
