import { cached } from '../model/data/collections.ts';

/** A name that ends in one of these, even glued to another word, holds a credential. */
const NOUNS = [
  'password',
  'passwd',
  'passphrase',
  'secret',
  'token',
  'credential',
  'apikey',
  'accesskey',
  'secretkey',
  'privatekey',
];
/** The same, but only as words of their own. */
const PHRASES = [
  'pass',
  'passcode',
  'pw',
  'pwd',
  'creds',
  'dsn',
  'salt',
  'authorization',
  'connection string',
  'webhook url',
  'erlang cookie',
];
/** The kinds of `key` that are secret. */
const KEY_KINDS = [
  'api',
  'access',
  'secret',
  'private',
  'license',
  'licence',
  'encryption',
  'signing',
  'master',
  'account',
  'auth',
  'app',
  'client',
  'shared',
  'session',
  'routing',
  'service',
  'integration',
  'ssh',
  'tls',
];
/** What may follow a noun without changing that. */
const SUFFIXES = ['value', 'data', 'hash', 'base64', 'b64', '\\d+'];
/** After one of these, the name is about a credential, or about something else altogether. */
const PREFIXES = [
  'checksum',
  'existing',
  'pull',
  'use',
  'create',
  'mount',
  'automount',
  'enable',
  'generate',
  'max',
  'min',
  'external',
  'from',
  '(proxy|fastcgi|uwsgi|scgi|grpc|memcached)(?= pass$)',
  '^(tls|certificate)(?= secret$)',
  '^server(?= tokens$)',
];
/** A name that ends in one of these holds a setting or a reference. */
const HARMLESS_ENDINGS = [
  'names?',
  'namespace',
  'kind',
  'type',
  'enabled',
  'create',
  'optional',
  'path',
  'dir',
  'file',
  'mode',
  'ref',
  'keys?',
  'labels',
  'annotations',
  'version',
  'provider',
  'ttl',
  'interval',
  'length',
  'host',
  'port',
  'items',
  'url',
  'uri',
  'endpoint',
  'id',
  'arn',
  'class',
  'store',
  'checksum',
];

const anyOf = (options: string[]) => `(${options.join('|')})`;

const HOLDS = new RegExp(
  `${anyOf(NOUNS)}s?( ${anyOf(SUFFIXES)})?$|(^| )(${anyOf(PHRASES)}|${anyOf(KEY_KINDS)} keys?)$`,
);
const MENTIONS = new RegExp(`${anyOf(NOUNS)}|(pass|pwd?)( |$)|(^| )(${anyOf(PHRASES)}|${anyOf(KEY_KINDS)} key)( |$)`);
const REFERS = new RegExp(`(^| )${anyOf(PREFIXES)} `);
const HARMLESS = new RegExp(`(^| )${anyOf(HARMLESS_ENDINGS)}$|(^| )existing `);

/** A quick test that every credential-like name passes. */
export const CREDENTIAL_HINT = /pass|pw|secret|token|cred|dsn|salt|authorization|cookie|key|connection|webhook/i;

const wordsOf = (key: string) =>
  key
    .replace(/([a-z\d])([A-Z])/g, '$1 $2')
    .toLowerCase()
    .replace(/[^a-z\d]+/g, ' ')
    .trim();

/** `sure`: its value is a credential. `likely`: it is one if it looks random. */
export type KeyVerdict = 'sure' | 'likely' | undefined;

const verdicts = new Map<string, KeyVerdict>();

function judge(words: string): KeyVerdict {
  if (REFERS.test(words)) return undefined;
  if (HOLDS.test(words)) return 'sure';
  return MENTIONS.test(words) && !HARMLESS.test(words) ? 'likely' : undefined;
}

export const judgeKey = (key: string): KeyVerdict =>
  CREDENTIAL_HINT.test(key) ? cached(verdicts, key, () => judge(wordsOf(key))) : undefined;

export const isHarmlessKey = (key: string): boolean => HARMLESS.test(wordsOf(key));

/** Has a run of letters and digits that no word, product name or version would have. */
export function looksRandom(value: string): boolean {
  const isRandom = (run: string) => {
    const mixesCaseAndDigits = /\d/.test(run) && /[a-z]/.test(run) && /[A-Z]/.test(run);
    return mixesCaseAndDigits || /\d[A-Za-z]+\d|[A-Z]{2}[a-z]+[A-Z]{2}/.test(run);
  };
  return (value.match(/[A-Za-z0-9]{8,}/g) ?? []).some(isRandom);
}

const PLACEHOLDERS = [
  /^(true|false|null|nil|none)$/i,
  /^\$\{[^}]*\}$|^\$\(|^\$([A-Z_][A-Z\d_]*|[a-z_]+)$/,
  /^\$__\w+\{.*\}$/,
  /^(\{\{.*\}\}|<.*>|%.*%|%\(.*\)s|\{.*\}|\[.*\]|[{[])$/,
  /^\((hidden|generated)\)$/,
];

/** Text that stands where a credential will be put. */
export const isPlaceholder = (value: string): boolean =>
  PLACEHOLDERS.some((pattern) => pattern.test(value.replace(/[,;]$/, '')));
