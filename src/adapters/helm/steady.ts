import { cached } from '../../model/data/collections.ts';
import { type CallGraph, callGraphOf } from './call-graph.ts';
import type { Chart } from './chart.ts';
import { varies } from './traits.ts';

/*
 * Most charts look something up or generate something, and most of their templates do not. An object of those needs no
 * second render to tell what is generated or private. Wherever the code leaves doubt, a template counts as varying.
 */

/** Not to a map that is made on the spot. */
const WRITES_MAP =
  /(?<![\w.$"-])(set|unset|(?:must)?[mM]erge(?:Overwrite)?)\s+(?!\(\s*(?:dict|pick|omit|deepCopy|include|fromYaml)\b)([$(.][\w.]*)/g;

/** Whether a call writes to a variable that holds a map of the template's own. A merge also writes to nested maps. */
function isLocal(call: string, variable: string, code: string): boolean {
  const isFresh = /set$/.test(call) ? /^\s*\(?dict\b/ : /^\s*dict\s*-?\}\}/;
  const declarations = code.split(`${variable} :=`).slice(1);
  const isAliased = code.includes(`${variable} = .`) || code.includes(`${variable} = $`);
  return declarations.length > 0 && !isAliased && declarations.every((rest) => isFresh.test(rest));
}

const writesSharedMap = (code: string) =>
  [...code.matchAll(WRITES_MAP)].some(([, call = '', target = '']) => !isLocal(call, target, code));

/** Undefined: any template may vary. */
function varyingUnits(graph: CallGraph): Set<string> | undefined {
  const varying = graph.reaching(varies);
  // What one template writes into the values, all later ones can read.
  const writing = graph.reaching(writesSharedMap);
  return [...varying].some((name) => writing.has(name)) ? undefined : varying;
}

/** An action that prints a checksum and does nothing else: no variable keeps it, and no branch depends on it. */
const printsDigest = (action: string) =>
  /\|\s*sha256sum(\s*\|\s*quote)?\s*-?$/.test(action) && !/^[-\s]*(if|else|with|range|template|block)\b|=/.test(action);

const known = new WeakMap<CallGraph, Set<string> | undefined>();

/** How much of a template's output can depend on what the cluster holds, or differ between two renders. */
export type Variation = 'none' | 'digests' | 'any';

/** `source` is the template as Helm names it. */
export function variationOf(chart: Chart, codeInValues: string, source: string): Variation {
  const graph = callGraphOf(chart, codeInValues);
  const varying = cached(known, graph, () => varyingUnits(graph));
  const path = source.slice(source.indexOf('/'));
  // A template can print any `# Source:` line.
  const code = graph.codeOfFile(path);
  if (!varying || code === undefined) return 'any';
  if (!varying.has(path)) return 'none';
  const rest = code
    .split('}}')
    .filter((action) => !printsDigest(action))
    .join('}}');
  return varies(rest) || graph.calls(rest, varying) ? 'any' : 'digests';
}
