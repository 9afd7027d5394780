import { cached } from '../../model/data/collections.ts';
import { isScalar, type Json, type JsonMap } from '../../model/data/json.ts';
import { type Chart, ownValues } from './chart.ts';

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
  /** `.Release.IsInstall`, `.Release.IsUpgrade` or any capability. */
  usesContext: boolean;
  usesKubeVersion: boolean;
  /** The arguments of `.Capabilities.APIVersions.Has`. */
  apiQueries: string[];
  /** The template code in the user's values. */
  codeInValues: string;
}

const TOKEN = /\/\*[\s\S]*?(?:\*\/|$)|"(?:[^"\\\n]|\\.)*"|`[^`]*`|\}\}|[^"`/}]+|[\s\S]/y;

/** Rewrites the code inside each `{{ }}`, and returns that code, with strings and without comments. */
function scanActions(text: string, rewrite = (code: string) => code): { code: string; text: string } {
  let code = '';
  let result = '';
  let done = 0;
  for (let open = text.indexOf('{{'); open >= 0; open = text.indexOf('{{', done)) {
    result += text.slice(done, open + 2);
    done = open + 2;
    TOKEN.lastIndex = done;
    for (let token = TOKEN.exec(text)?.[0]; token; token = token === '}}' ? undefined : TOKEN.exec(text)?.[0]) {
      const isComment = token.startsWith('/*');
      if (!isComment) code += token;
      result += isComment || /^["`]/.test(token) ? token : rewrite(token);
      done += token.length;
    }
  }
  return { code, text: result + text.slice(done) };
}

const call = (names: string, flags = '') => new RegExp(`(?<![\\w.$"-])(?:${names})(?![\\w"-])`, flags);
const NOW = call('now', 'g');
const RANDOM = call(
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
const LOOKUP = call('lookup');

/** Without actions that end the render, which add nothing to a manifest, and without keys that are sorted at once. */
const outputCode = (code: string) =>
  code
    .split('}}')
    .filter((action) => !/\|\s*fail\s*-?$/.test(action))
    .join('}}')
    .replace(/\bkeys(?:\s+[\w.$]+)?\s*\|\s*sortAlpha\b/g, '');

/** Whether code itself looks something up or generates something. */
export function varies(code: string): boolean {
  const output = outputCode(code);
  return LOOKUP.test(output) || RANDOM.test(output) || output.search(NOW) >= 0;
}

const scanned = new WeakMap<Buffer, string>();

/** Only what is left after parsing can reach `tpl`, and comments are full of examples. */
function codeInStrings(value: Json): string {
  if (typeof value === 'string') return value.includes('{{') ? scanActions(value).code : '';
  if (isScalar(value)) return '';
  return Object.entries(value as JsonMap)
    .map(([key, child]) => codeInStrings(key) + codeInStrings(child))
    .join('');
}

/** The template code in each of a chart's own files. */
export function codeByFile(chart: Chart): [file: string, code: string][] {
  const scan = (file: string, content: Buffer) =>
    file === 'values.yaml' ? codeInStrings(ownValues(chart)) : scanActions(content.toString()).code;
  return [...chart.files]
    .filter(([file]) => !/\.md$|^values\.schema\.json$/i.test(file))
    .map(([file, content]) => [
      file,
      cached(scanned, content, () => (content.includes('{{') ? scan(file, content) : '')),
    ]);
}

export const codeOf = (chart: Chart): string =>
  [...codeByFile(chart).map(([, code]) => code), ...chart.subcharts.map(codeOf)].join('\n');

/** `values` are the user's, which a chart may pass to `tpl`. */
export function traitsOf(chart: Chart, values: JsonMap): Traits {
  const codeInValues = codeInStrings(values);
  const code = `${codeOf(chart)}\n${codeInValues}`;
  const withoutQueries = code.replace(HAS, '').replace(HANDED_ON, '');
  const usesClock = code.search(NOW) >= 0;
  return {
    usesLookup: LOOKUP.test(code),
    needsDryRun: Object.values(NEEDS_DRY_RUN).some((pattern) => pattern.test(withoutQueries)),
    needsServer: /\.Capabilities\b(?!\.(KubeVersion|HelmVersion))/.test(withoutQueries),
    random: usesClock || RANDOM.test(outputCode(code)),
    usesClock,
    usesContext: /\.Is(Install|Upgrade)\b|\.Capabilities\b/.test(code),
    usesKubeVersion: code.includes('.KubeVersion') || chart.raw.kubeVersion !== undefined,
    apiQueries: [...new Set([...code.matchAll(HAS)].map(([, query]) => query ?? ''))],
    codeInValues,
  };
}

/**
 * Makes `now` differ in every field from year to second. Two renders in the same second would otherwise agree on a
 * timestamp, and it would pass for a real change.
 */
export function shiftClock(content: Buffer): Buffer {
  if (!content.includes('now') || !content.includes('{{')) return content;
  const original = content.toString('latin1');
  return Buffer.from(scanActions(original, (code) => code.replace(NOW, '(dateModify `9541h7m7s` now)')).text, 'latin1');
}
