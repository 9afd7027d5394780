import { cached } from '../collections.ts';
import { get, getText, isMap, isScalar, type Maybe } from '../json.ts';
import type { Step } from '../plan/path.ts';

const WORDS =
  'pass(?:word|wd|phrase|code)?s?|pwd?|secrets?|tokens?|credentials?|creds|dsn|salt|authorization|cookie|keys?|connection[-_ ]?string|webhook[-_ ]?url';
const ANY_WORD = new RegExp(WORDS, 'i');

const CREDENTIAL =
  /(password|passwd|passphrase|secret|token|credential|apikey|accesskey|secretkey|privatekey)s?( (value|data|hash|base64|b64|\d+))?$|(^| )(pass|passcode|pwd?|creds|dsn|salt|authorization|connection string|webhook url|(api|access|secret|private|license|licence|encryption|signing|master|account|auth|app|client|shared|session|routing|service|integration|ssh|tls) keys?|erlang cookie)$/;
/** Keys that name a secret, and do not hold one. */
const REFERENCE =
  /(^| )(existing|pull|use|create|mount|automount|enable|generate|max|min|external|from) |^(tls|certificate) secret$/;
const HARMLESS =
  /(^| )(names?|namespace|kind|type|enabled|create|optional|path|dir|file|mode|ref|keys?|labels|annotations|version|provider|ttl|interval|length|host|port|items)$|(^| )existing /;

const wordsOf = (key: string) =>
  key
    .replace(/([a-z\d])([A-Z])/g, '$1 $2')
    .toLowerCase()
    .replace(/[^a-z\d]+/g, ' ')
    .trim();

const verdicts = new Map<string, boolean>();

export function isCredentialKey(key: string): boolean {
  const judge = (words: string) => CREDENTIAL.test(words) && !REFERENCE.test(words);
  return ANY_WORD.test(key) && cached(verdicts, key, () => judge(wordsOf(key)));
}

/**
 * What a place in a tree holds. `guarded`: it is a collection under a credential-like key, whose scalars are secret
 * unless their own key says otherwise. `sealed`: a Secret's data, where even an empty value is hidden.
 */
export type Guard = 'open' | 'guarded' | 'secret' | 'sealed';

/** The guard one step down. `parents` are the collection that the step leads into, on each side of the diff. */
export function guardBelow(guard: Guard, step: Step, parents: Maybe[], child: Maybe): Guard {
  if (guard === 'sealed' || guard === 'secret') return guard;
  if (typeof step !== 'string') {
    if (!isScalar(child)) return guard;
    const afterFlag = (list: Maybe) => {
      // A removed item's position is from the other side of the diff, so look around it.
      const near =
        Array.isArray(list) && typeof step === 'number'
          ? list[step] === child
            ? step
            : list.indexOf(child ?? null)
          : 0;
      const flag = Array.isArray(list) ? list[near - 1] : undefined;
      return (
        typeof flag === 'string' &&
        /^--?[\w.-]+$/.test(flag) &&
        isCredentialKey(flag) &&
        !String(child).startsWith('--')
      );
    };
    return guard === 'guarded' || parents.some(afterFlag) ? 'secret' : guard;
  }
  if (/^(data|stringData)$/.test(step) && parents.some((parent) => get(parent, 'kind') === 'Secret')) return 'sealed';
  const namesCredential = (parent: Maybe) => isCredentialKey(getText(parent, 'name') ?? getText(parent, 'key') ?? '');
  if (step === 'value' && parents.some(namesCredential)) return 'secret';
  const isReference = guard === 'guarded' && HARMLESS.test(wordsOf(step));
  if (!isCredentialKey(step) && (guard === 'open' || isReference)) return 'open';
  // In a CRD, a field named `password` is followed by its description.
  return isScalar(child) ? 'secret' : isMap(child) && child.type && child.description ? 'open' : 'guarded';
}

export const isHiddenBy = (guard: Guard, value: Maybe): boolean =>
  guard === 'sealed' || (guard === 'secret' && value !== '' && value !== null && typeof value !== 'boolean');

export type Span = [from: number, to: number];

const ASSIGNMENT = new RegExp(`(?:${WORDS})\\\\?["']?[ \\t]*(?:=>|[:=])[ \\t]*|--[\\w.-]{1,60}[ \\t]+(?!-)`, 'gi');
const PLACEHOLDER =
  /^(true|false|null|nil|none|[|>][-+\d]*|[{[(<$%].*[})\]>%]|\$\w+|[{[]|\((hidden|generated)\))[,;]?$/i;

function* assignedCredentials(text: string): Generator<Span> {
  let done = 0;
  for (const match of text.matchAll(ASSIGNMENT)) {
    const start = match.index + match[0].length;
    if (start <= done) continue;
    const lead = text.slice(Math.max(0, match.index - 80), start);
    const [, before = '', key = ''] = /(^|.?)([\w.-]+)\\?["']?[ \t]*(?:=>|[:=])?[ \t]*$/s.exec(lead) ?? [];
    if (!isCredentialKey(key) || (match[0].startsWith('--') && /[^ \t"']/.test(before) && before !== '\n')) continue;
    // A setting on a line of its own runs to the end of that line.
    const ownLine = /(^|\n)[ \t]*(export |- )?[\w.][\w.-]*[ \t]*[:=][ \t]*$/.test(lead);
    const value = ownLine
      ? /\\?"(?:[^"\\\n]|\\.)*"|'[^'\n]*'|[^\r\n]+/y
      : /\\"[^"\n]*"|"(?:[^"\\\n]|\\.)*"|'[^'\n]*'|[^\s,;&"']+/y;
    value.lastIndex = start;
    const found = value.exec(text)?.[0] ?? '';
    const quote = /^(["']).*\1$/.test(found) ? 1 : 0;
    const inner = found.slice(quote, found.length - quote).trimEnd();
    done = start + found.length;
    if (/^[|>][-+\d]*$/.test(inner) && ownLine) {
      const indent = /(?:^|\n)([ \t]*)[^\n]*$/.exec(lead)?.[1]?.length ?? 0;
      const block = new RegExp(`(?:\\r?\\n[ \\t]{${indent + 1},}[^\\r\\n]*)+`, 'y');
      block.lastIndex = done;
      yield [done, done + (block.exec(text)?.[0].length ?? 0)];
    } else if (inner && !PLACEHOLDER.test(inner)) yield [start + quote, start + quote + inner.length];
  }
}

const SHAPES = [
  /-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----\s*([\s\S]*?)\s*(?=-----END|$)/dg,
  /:\/\/[^\s:/@"']{0,200}:([^\s/"']{1,500})@/dg,
  /\b(?:Bearer|Basic) ([\w.~+/=-]{12,})/dg,
  /(ENC\[[^\]\n]*\])/dg,
];

/** Where a text holds something that looks like a credential: after a credential-like key, in a URL, or a private key. */
export function credentialsIn(text: string): Span[] {
  if (text.length < 5 || !/[:= [-]/.test(text)) return [];
  const shaped = /-----|:\/\/|Bearer |Basic |ENC\[/.test(text)
    ? SHAPES.flatMap((shape) => [...text.matchAll(shape)])
    : [];
  return [
    ...shaped.filter((match) => !PLACEHOLDER.test(match[1] ?? '')).map((match) => match.indices?.[1] as Span),
    ...(ANY_WORD.test(text) ? assignedCredentials(text) : []),
  ];
}
