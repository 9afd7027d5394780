import { type CallGraph, callGraphOf, type Does } from './call-graph.ts';
import type { Chart } from './chart.ts';
import { actionsIn } from './template-code.ts';
import { readsContext, varies } from './traits.ts';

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

/** The units whose output may depend on something that code does. Undefined: all of them. */
function affectedBy(graph: CallGraph, does: Does): ReadonlySet<string> | undefined {
  const affected = graph.reaching(does);
  // What one template writes into the values, all later ones can read.
  const isPassedOn = [...affected].some((name) => graph.reaching(writesSharedMap).has(name));
  return isPassedOn ? undefined : affected;
}

/** `source` is a template as Helm names it. A template can print any `# Source:` line, so the file may not exist. */
const pathOf = (source: string) => source.slice(source.indexOf('/'));

/** Whether a template may print something else on another cluster, or at an install. */
export function dependsOnContext(chart: Chart, codeInValues: string, source: string): boolean {
  const graph = callGraphOf(chart, codeInValues);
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

export function variationOf(chart: Chart, codeInValues: string, source: string): Variation {
  const graph = callGraphOf(chart, codeInValues);
  const varying = affectedBy(graph, varies);
  const path = pathOf(source);
  const code = graph.codeOfFile(path);
  if (!varying || code === undefined) return 'any';
  if (!varying.has(path)) return 'none';
  const rest = actionsIn(code)
    .filter((action) => !printsDigest(action))
    .join('');
  return varies(rest) || graph.calls(rest, varying) ? 'any' : 'digests';
}
