import { cached } from '../../model/data/collections.ts';
import type { JsonMap } from '../../model/data/json.ts';
import type { Chart } from './chart.ts';
import { callsOf, codeInFilesReadBy, codeInStrings, codeOf } from './template-code.ts';

/** What a chart's output may depend on besides its files and values. Each errs on the side of "yes". */
export interface Traits {
  /** The revision, or all of the release: only the dry run of an upgrade gets these right. */
  needsDryRun: boolean;
  /** It asks more of the capabilities than flags can tell. */
  needsServer: boolean;
  usesLookup: boolean;
  /** It may differ between two renders. */
  random: boolean;
  usesClock: boolean;
  usesKubeVersion: boolean;
  /** The arguments of `.Capabilities.APIVersions.Has`. */
  apiQueries: string[];
  /** The template code in the user's values, and in the chart's files that a template may read. */
  codeInData: string;
}

/** Whether a render takes anything from the cluster. */
export const asksCluster = ({ usesLookup, needsServer, usesKubeVersion, apiQueries }: Traits): boolean =>
  usesLookup || needsServer || usesKubeVersion || apiQueries.length > 0;

const NOW = callsOf('now');
const RANDOM = callsOf(
  'rand[A-Z]\\w*|uuidv4|gen[A-Z]\\w*|htpasswd|bcrypt|encryptAES|shuffle|ago|getHostByName|keys|values|date|dateInZone|date_in_zone|htmlDate\\w*',
);
const HAS = /\.Capabilities\.APIVersions\.Has\s+"([\w./-]+)"/g;
/** Code that `helm template` would render wrongly, though it calls no `lookup`. */
export const NEEDS_DRY_RUN: Record<string, RegExp> = {
  'the revision': /(?<![a-z])Revision\b/,
  'the whole release': /\.Release\b(?!\.(Name|Namespace|Service|IsUpgrade|IsInstall)\b)/,
  'the release or the capabilities by name': /"(Release|Capabilities)"/,
  'a checksum of the root': /to[A-Z]\w+\s+[.$]\s*\)?\s*\|\s*(sha|adler)/,
  'a checksum of the piped root': /[\s(][.$]\s*\|\s*to[A-Z]\w+\s*\|\s*(sha|adler)/,
};

/** A made-up root for a helper, whose own uses of these read like any other. */
const HANDED_ON = /"(Release|Capabilities)"\s+[$\w.]*\.\1(?![\w.])/g;
const LOOKUP = callsOf('lookup');

/** Without actions that end the render, which add nothing to a manifest, and without keys that are sorted at once. */
const outputCode = (code: string) =>
  code
    .split('}}')
    .filter((action) => !/\|\s*fail\s*-?$/.test(action))
    .join('}}')
    .replace(/\bkeys(?:\s+[\w.$]+)?\s*\|\s*sortAlpha\b/g, '');

/** Whether code itself looks something up. */
export const looksUp = (code: string): boolean => LOOKUP.test(outputCode(code));

/** Whether code itself looks something up or generates something. */
export function varies(code: string): boolean {
  const output = outputCode(code);
  return LOOKUP.test(output) || RANDOM.test(output) || NOW.test(output);
}

/** Whether code itself reads what may have been otherwise at the last deploy. */
export const readsContext = (code: string): boolean => /\.Is(Install|Upgrade)\b|\.Capabilities\b/.test(code);

const known = new WeakMap<Chart, Map<string, Traits>>();

/** `values` are the user's, which a chart may pass to `tpl`. */
export function traitsOf(chart: Chart, values: JsonMap): Traits {
  const codeInValues = codeInStrings(values);
  const byValues = cached(known, chart, () => new Map<string, Traits>());
  return cached(byValues, codeInValues, () => findTraits(chart, codeInValues));
}

function findTraits(chart: Chart, codeInValues: string): Traits {
  const codeInData = codeInValues + codeInFilesReadBy(codeOf(chart) + codeInValues, chart);
  const code = `${codeOf(chart)}\n${codeInData}`;
  const withoutQueries = code.replace(HAS, '').replace(HANDED_ON, '');
  const usesClock = NOW.test(code);
  return {
    usesLookup: LOOKUP.test(code),
    needsDryRun: Object.values(NEEDS_DRY_RUN).some((pattern) => pattern.test(withoutQueries)),
    needsServer: /\.Capabilities\b(?!\.(KubeVersion|HelmVersion))/.test(withoutQueries),
    random: usesClock || RANDOM.test(outputCode(code)),
    usesClock,
    usesKubeVersion: code.includes('.KubeVersion') || chart.raw.kubeVersion !== undefined,
    apiQueries: [...new Set([...code.matchAll(HAS)].map(([, query]) => query ?? ''))],
    codeInData,
  };
}
