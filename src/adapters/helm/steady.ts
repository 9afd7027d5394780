import { type CallGraph, callGraphOf, type Does } from './call-graph.ts';
import type { Chart } from './chart.ts';
import { writesSharedMap } from './map-writes.ts';
import { actionsIn } from './template-code.ts';
import { readsContext, varies } from './traits.ts';

/*
 * Most charts look something up or generate something, and most of their templates do not. An object of those needs no
 * second render to tell what is generated or private. Wherever the code leaves doubt, a template counts as varying.
 */

const isPrinted = (unit: string) => /^\/.*\/[^_/][^/]*$/.test(unit);

/** The units whose output may depend on something that code does. Undefined: all of them. */
function affectedBy(graph: CallGraph, does: Does): ReadonlySet<string> | undefined {
  const affected = graph.reaching(does);
  // A named template runs only as part of a file that Helm prints.
  const isPassedOn = [...affected].filter(isPrinted).some((name) => graph.reaching(writesSharedMap).has(name));
  return isPassedOn ? undefined : affected;
}

/** `source` is a template as Helm names it. A template can print any `# Source:` line, so the file may not exist. */
const pathOf = (source: string) => source.slice(source.indexOf('/'));

/** Whether a template may print something else on another cluster, or at an install. */
export function dependsOnContext(chart: Chart, codeInData: string, source: string): boolean {
  const graph = callGraphOf(chart, codeInData);
  const affected = affectedBy(graph, readsContext);
  if (affected?.size === 0) return false;
  return !affected || affected.has(pathOf(source)) || graph.codeOfFile(pathOf(source)) === undefined;
}

/** An action that prints a checksum and does nothing else: no variable keeps it, and no branch depends on it. */
const printsDigest = (action: string) =>
  /\|\s*sha256sum(\s*\|\s*quote)?\s*-?\}\}$/.test(action) &&
  !/^[-\s]*(if|else|with|range|template|block)\b|=/.test(action);

/** How much of a template's output can depend on what the cluster holds, or differ between two renders. */
export type Variation = 'none' | 'digests' | 'any';

export function variationOf(chart: Chart, codeInData: string, source: string, does: Does = varies): Variation {
  const graph = callGraphOf(chart, codeInData);
  const varying = affectedBy(graph, does);
  const path = pathOf(source);
  const code = graph.codeOfFile(path);
  if (!varying || code === undefined) return 'any';
  if (!varying.has(path)) return 'none';
  const rest = actionsIn(code)
    .filter((action) => !printsDigest(action))
    .join('');
  return does(rest) || graph.calls(rest, varying) ? 'any' : 'digests';
}
