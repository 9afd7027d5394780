import type { Does } from '../adapters/helm/call-graph.ts';
import type { Revision } from '../adapters/helm/record.ts';
import type { RenderInput } from '../adapters/helm/render-input.ts';
import { dependsOnContext, type Variation, variationOf } from '../adapters/helm/steady.ts';
import { looksUp, varies } from '../adapters/helm/traits.ts';
import { cached } from '../model/data/collections.ts';
import { type JsonMap, parseJson, toJson } from '../model/data/json.ts';
import type { Doc } from '../model/objects/manifest.ts';
import { scramble } from './stand-ins.ts';

/* Which objects need more than one render, to tell what in them is generated or looked up. */

const DIGEST = /[a-f\d]{64,}/g;

function variationIn({ traits, release, chart }: RenderInput, doc: Doc, does: Does): Variation {
  const { postRenderer, enableDns } = release.args.privileged;
  if (!traits.random && !traits.usesLookup) return 'none';
  if (postRenderer || enableDns || release.postRender) return 'any';
  return variationOf(chart, traits.codeInData, doc.source, does);
}

const storedDigests = new WeakMap<Revision, Set<string>>();

/** A checksum that the `deployed` revision has too is not generated, and is no change. */
function mayShow(does: Does, side: RenderInput, doc: Doc, deployed?: Revision): boolean {
  const variation = variationIn(side, doc, does);
  if (variation !== 'digests') return variation === 'any';
  const known = deployed && cached(storedDigests, deployed, () => new Set(deployed.manifest.match(DIGEST)));
  return (toJson(doc.body).match(DIGEST) ?? []).some((digest) => !known?.has(digest));
}

export const mayVary = (side: RenderInput, doc: Doc, deployed?: Revision): boolean =>
  mayShow(varies, side, doc, deployed);

export const mayHoldLookups = (side: RenderInput, doc: Doc, deployed?: Revision): boolean =>
  mayShow(looksUp, side, doc, deployed);

export const hashesLookups = (side: RenderInput, doc: Doc): boolean => variationIn(side, doc, looksUp) === 'digests';

/** For a side whose files and values are those that were deployed. */
export const mayDifferFromStored = (side: RenderInput, doc: Doc): boolean =>
  mayVary(side, doc) || dependsOnContext(side.chart, side.traits.codeInData, doc.source);

/** What a render with stand-ins would give at worst, where only checksums can vary. */
export function withOtherDigests(object: JsonMap, isPublicWord: (word: string) => boolean): JsonMap {
  const text = toJson(object).replace(DIGEST, (digest) => (isPublicWord(digest) ? digest : scramble(digest)));
  return parseJson(text) as JsonMap;
}
