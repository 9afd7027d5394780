import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { renderMarkdown } from '../../src/render/markdown.ts';
import { renderTerminal } from '../../src/render/terminal.ts';
import { judgeKey } from '../../src/report/credential-keys.ts';
import { Secrets } from '../../src/report/secrets.ts';
import { config, diffOf, report, resource, workload } from '../support/core.mjs';

const base64 = (text) => Buffer.from(text).toString('base64');
const secret = (rest) => resource('Secret', 's', rest);

/** How a value becomes known as a secret. */
const origins = {
  'Secret data': (s) => ({ after: [secret({ data: { a: base64(s) } })] }),
  'a deleted Secret': (s) => ({ before: [secret({ stringData: { a: s } })] }),
  'a line of a Secret': (s) => ({ after: [secret({ stringData: { a: `first\n${s}\nlast` } })] }),
  'a Secret in a List in values': (s) => ({ values: [{}, { extra: [secret({ stringData: { a: s } })] }] }),
  'the mask input': (s) => ({ mask: [s] }),
  'a credential-like key': (s) => ({ values: [{}, { db: { adminPassword: s } }] }),
  'a map of credentials': (s) => ({ values: [{ credentials: { aws: s } }, {}] }),
  'a credential-like env name': (s) => ({ after: [workload({ env: [{ name: 'API_TOKEN', value: s }] })] }),
  'a flag': (s) => ({ after: [workload({ args: ['--db-password', s] })] }),
  'a setting in a file': (s) => ({ after: [config({ 'app.ini': `a = 1\nsecret_key = ${s}\n` }, 'ini')] }),
  'a private key': (s) => ({
    after: [config({ pem: `-----BEGIN RSA PRIVATE KEY-----\n${s}\n-----END RSA PRIVATE KEY-----\n` }, 'pem')],
  }),
};

const encodings = [
  (s) => s,
  base64,
  (s) => base64(`a${s}`),
  (s) => base64(`user:${s} and more`),
  (s) => base64(base64(`${s}...`)),
  (s) => JSON.stringify(s).slice(1, -1),
  encodeURIComponent,
  (s) => Buffer.from(s).toString('hex'),
];

/** Where it then turns up. */
const places = [
  (text) => ({ after: [config({ a: text })] }),
  (text) => ({ before: [config({ a: `one\nx ${text} y\nold\n` })], after: [config({ a: `one\nx ${text} y\nnew\n` })] }),
  (text) => ({
    before: [config({ a: JSON.stringify({ b: text, c: 1 }) })],
    after: [config({ a: JSON.stringify({ b: text, c: 2 }) })],
  }),
  (text) => ({ before: [config({ [text]: '1' })], after: [config({ [text]: '2' })] }),
  (text) => ({ after: [config({}, text)] }),
  (text) => ({
    before: [resource('Thing', 'a', { list: [{ name: text, n: 1 }] }, 'x.test/v1')],
    after: [resource('Thing', 'a', { list: [{ name: text, n: 2 }] }, 'x.test/v1')],
  }),
  (text) => ({ values: [{ note: text }, { note: 'other', list: [text] }] }),
  (text) => ({ findings: [{ rule: 'render-error', message: `bad ${text}`, detail: `line\n${text}` }] }),
];

test('a planted secret reaches no output, in any place and encoding', async () => {
  const core = fc.stringMatching(/^[A-Z][a-z]{3}\d[a-z]{3}\d{2}[A-Za-z0-9]{0,20}$/);
  const edge = fc.stringMatching(/^([a-z][-_ &<+/=:ü"\\]{1,2}[a-z])?$/);
  const pick = (options) => fc.constantFrom(...options);
  const property = fc.property(
    core,
    edge,
    pick(Object.keys(origins)),
    pick(encodings),
    pick(places),
    (middle, tail, origin, encode, place) => {
      const planted = middle + tail;
      const source = origins[origin](planted);
      // The secret is learnt from one release and turns up in another.
      const result = report([{ ...source, name: 'source' }, place(encode(planted))], source);
      const outputs = [JSON.stringify(result), renderMarkdown(result), renderTerminal(result)].join('\n');
      for (const form of [middle, encode(planted), base64(planted).slice(0, 12)]) expect(outputs).not.toContain(form);
    },
  );
  await fc.assert(property, { seed: 7, numRuns: 1000 });
});

test('Secret data is shown by key only, however short', () => {
  expect(
    diffOf(
      secret({ stringData: { same: 'a', changed: '', gone: 'c' } }),
      secret({ stringData: { same: 'a', changed: 'b\nc', added: 'd' } }),
    ),
  ).toEqual([
    '  data:',
    '    same: (hidden)',
    '!   changed: (hidden, changed)',
    '-   gone: (hidden)',
    '+   added: (hidden)',
  ]);
});

test('a password that is one word is hidden elsewhere', () => {
  const after = [
    secret({ stringData: { a: 'opensesame', username: 'keycloak' } }),
    config({ a: 'keycloak x-opensesame' }),
  ];
  expect(report({ after }).releases[0].resources[1].diff).toContain('+   a: keycloak x-(hidden)');
});

test('a plain word in a Secret is not hidden elsewhere', () => {
  const { resources } = report({
    after: [secret({ stringData: { user: 'postgres', port: '5432' } }), config({ a: 'postgres:5432' })],
  }).releases[0];
  expect(resources[1].diff).toContain('+   a: postgres:5432');
});

test.for([
  ['redis://:pw@host:6379/0', 'redis://:(hidden)@host:6379/0'],
  ['https://u:p@ss@host/a', 'https://u:(hidden)@host/a'],
  ['--token=abc --verbose', '--token=(hidden) --verbose'],
  ['run --password abc next', 'run --password (hidden) next'],
  ['{"apiKey":"a b","x":1}', '{"apiKey":"(hidden)","x":1}'],
  ['password = two words\nport = 1', 'password = (hidden)\nport = 1'],
  ['password: |\n  one\n  two\nport: 1', 'password: |\n  (hidden)\n  (hidden)\nport: 1'],
  ['Server=a;Password=b;Port=1', 'Server=a;Password=(hidden);Port=1'],
  ['curl -H "Authorization: Bearer abcdefghijklmnop"', 'curl -H "Authorization: (hidden) (hidden)"'],
  ['password: $(DB_PASSWORD)\nsecretName: tls\nkey: value', 'password: $(DB_PASSWORD)\nsecretName: tls\nkey: value'],
  ['[sink]\n  Login_Passwd Vt7qLm20xZr4', '[sink]\n  Login_Passwd (hidden)'],
  ['requirepass Vt7qLm20xZr4\nbindpw: Hs62kQw9', 'requirepass (hidden)\nbindpw: (hidden)'],
  ['DB_PASSWORD_PROD=Hs62kQw9pLe1', 'DB_PASSWORD_PROD=(hidden)'],
  ['DB_PASSWORD=hunter /bin/agent --listen=:9100', 'DB_PASSWORD=(hidden) /bin/agent --listen=:9100'],
  [`a=$\{DB_PASSWORD:-hunter} b`, `a=$\{DB_PASSWORD:-(hidden)} b`],
  [`x ghp_${'aB3'.repeat(12)} y`, 'x (hidden) y'],
  ['x eyJhbGciOiJub25lIn0.eyJzdWIiOiJ0ZXN0In0.c2ln y', 'x (hidden) y'],
  ...[
    `pw="$\{DB_PASSWORD:-}"\nDB_PASSWORD=$\{pw} /bin/agent --listen=:9100`,
    'password: $DB_PASSWORD\ntoken: {{ .Token }}',
    'proxy_pass http://app2backend3:8080;\nproxy_pass: http://app;\nserver_tokens off;',
    'Reset your password here, with Basic authentication.',
    'token_url: https://login.example/oauth2/v2token\nsecretStore: vault',
  ].map((text) => [text, text]),
  ['https://host:8080/a@b', 'https://host:8080/a@b'],
])('%j is shown as %j', ([text, shown]) => {
  expect(new Secrets().hide(text)).toBe(shown);
});

test('keys that name a secret are told from keys that hold one', () => {
  const holding = [
    'password',
    'adminPassword',
    'DB_PASS',
    'client-secret',
    'apiKey',
    'AWS_SECRET_ACCESS_KEY',
    'token',
    'sentryDsn',
  ];
  const naming = [
    'secretName',
    'existingSecret',
    'imagePullSecrets',
    'passwordKey',
    'tokenTTL',
    'bypass',
    'key',
    'automountServiceAccountToken',
  ];
  expect([...holding, ...naming].filter((key) => judgeKey(key) === 'sure')).toEqual(holding);
});
