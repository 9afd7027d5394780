import type { Span } from '../model/privacy/words.ts';
import { CREDENTIAL_HINT, isPlaceholder, judgeKey, looksRandom } from './credential-keys.ts';

/* The second net: what looks like a credential in running text, for secrets that are committed in clear. */

/** A name, and what sets it off from its value. */
const SETTING = /(?<![\w.-])([\w.-]{2,100})(\\?["']?[ \t]*(?:=>|:-|[:=])[ \t]*|[ \t]+(?=[^\s-]))/g;
const QUOTED = /\\"[^"\n]*"|"(?:[^"\\\n]|\\.)*"|'[^'\n]*'/y;
const VARIABLE = /\$\{[^}\n]*\}(?!\w)|\$\([^)\n]*\)|\{\{[^\n]*?\}\}/y;
const ONE_WORD = /[^\s,;&"']+/y;
/** Up to the end of the line, or to a command that the setting is the environment of. */
const REST_OF_LINE = /(?:(?! +(?:\.?\/|--|\w+=|&&|\\$))[^\r\n])+/my;
const SHELL_DEFAULT = /[^}\n]*/y;

function matchAt(pattern: RegExp, text: string, at: number): string {
  pattern.lastIndex = at;
  return pattern.exec(text)?.[0] ?? '';
}

/** The value of a setting that starts at `at`. `lead` is what stands before its name on the same line. */
function valueAt(text: string, at: number, lead: string, separator: string): Span {
  if (lead.endsWith('${')) return [at, at + matchAt(SHELL_DEFAULT, text, at).length];
  const quoted = matchAt(QUOTED, text, at);
  if (quoted) return [at + (quoted.startsWith('\\') ? 2 : 1), at + quoted.length - 1];
  const variable = matchAt(VARIABLE, text, at);
  if (variable) return [at, at + variable.length];

  const hasOwnLine =
    /^[ \t]*(export |- )?$/.test(lead) && /^[ \t]*[:=]/.test(separator) && text[at - separator.length - 1] !== '-';
  const found = matchAt(hasOwnLine ? REST_OF_LINE : ONE_WORD, text, at).trimEnd();
  const end = at + found.length;
  if (!hasOwnLine || !/^[|>][-+\d]*$/.test(found)) return [at, end];
  const indent = lead.search(/\S|$/);
  return [end, end + matchAt(new RegExp(`(?:\\r?\\n[ \\t]{${indent + 1},}[^\\r\\n]*)+`, 'y'), text, end).length];
}

function* assignedCredentials(text: string): Generator<Span> {
  let done = 0;
  for (const { 0: whole, 1: name = '', 2: separator = '', index } of text.matchAll(SETTING)) {
    const verdict = index >= done && judgeKey(name);
    if (!verdict) continue;
    const near = text.slice(Math.max(0, index - 80), index);
    const lead = near.slice(near.lastIndexOf('\n') + 1);
    const isFlag = name.startsWith('--');
    const span = valueAt(text, index + whole.length, isFlag ? '--' : lead, separator);
    const value = text.slice(...span);
    // "Reset your password here" is prose, so after a bare space the value must speak for itself.
    const isSure = verdict === 'sure' && (isFlag || separator.trim() !== '');
    if (!value || isPlaceholder(value) || !(isSure || looksRandom(value))) continue;
    done = span[1];
    yield span;
  }
}

/** Each has the secret in its first group. */
const SHAPES: Record<string, RegExp> = {
  'a private key': /-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----\s*([\s\S]*?)\s*(?=-----END|$)/dg,
  'a password in an address': /:\/\/[^\s:/@"']{0,200}:([^\s/"']{1,500})@/dg,
  'an authorization header': /\b(?:Bearer|Basic) (?!auth)([\w.~+/=-]{12,})/dg,
  'SOPS ciphertext': /(ENC\[[^\]\n]*\])/dg,
  'an age key': /(AGE-SECRET-KEY-1[A-Z\d]{40,})/dg,
  'a GitHub or GitLab token': /\b((?:gh[pousr]_|github_pat_|glpat-)[\w-]{20,})/dg,
  'a Slack token': /\b(xox[abeprs]-[\w-]{10,})/dg,
  'a Slack webhook': /hooks\.slack\.com\/services\/([\w/]{20,})/dg,
  'a Stripe key': /\b([sr]k_live_\w{16,})/dg,
  'a Google API key': /\b(AIza[\w-]{35})/dg,
  'a Vault token': /\b(hv[sb]\.[\w-]{24,})/dg,
  'a JSON web token': /(?<![\w-])(eyJ[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]*)/dg,
};
const SHAPE_HINT = /-----|:\/\/|Bearer |Basic |ENC\[|AGE-|gh[pousr]_|_pat_|glpat-|xox|slack|k_live|AIza|hv[sb]\.|eyJ/;

function* shapedCredentials(text: string): Generator<Span> {
  for (const shape of Object.values(SHAPES)) {
    for (const match of text.matchAll(shape)) if (!isPlaceholder(match[1] ?? '')) yield match.indices?.[1] as Span;
  }
}

/** Where a text holds something that looks like a credential: after a credential-like name, or in a known shape. */
export function credentialsIn(text: string): Span[] {
  if (text.length < 5) return [];
  return [
    ...(SHAPE_HINT.test(text) ? shapedCredentials(text) : []),
    ...(CREDENTIAL_HINT.test(text) ? assignedCredentials(text) : []),
  ];
}
