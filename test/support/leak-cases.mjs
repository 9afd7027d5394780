import * as fc from 'fast-check';

/** The repository has these words in clear too, so a passphrase of them cannot be told by its words. */
export const WORDS = ['lantern', 'orchid', 'pebble', 'walrus', 'zephyr', 'quartz', 'marmot', 'tundra'];

const random = fc.stringMatching(/^[A-Z][a-z]{2}\d[A-Za-z0-9]{6,30}$/);
const words = (separator) =>
  fc.array(fc.constantFrom(...WORDS), { minLength: 1, maxLength: 16 }).map((parts) => parts.join(separator));

const secrets = fc.oneof(
  random,
  fc.stringMatching(/^[a-z]{8,14}$/),
  fc.stringMatching(/^[1-9]\d{7,9}$/),
  fc.stringMatching(/^[*!&@%a-z][A-Za-z0-9#$%&*+/:;<=>?@^_|~"'-]{7,20}$/),
  random.map((token) => `amqps://hooks.wvq/${WORDS[0]}/${token}?x=1&y=2`),
  words(' '),
  words('-'),
  fc.stringMatching(/^[äöüßжщ語字]{7,12}$/),
  fc.tuple(random, random).map((lines) => lines.join('\n')),
);

/** Each takes a string through a pipe and gives one. */
const functions = [
  ...['upper', 'lower', 'title', 'swapcase', 'snakecase', 'kebabcase', 'camelcase', 'nospace', 'repeat 2'],
  ...['b64enc', 'b32enc', 'sha256sum', 'sha1sum', 'adler32sum', 'printf "%x"', 'urlquery', 'html', 'js'],
  ...['quote', 'squote', 'toJson', 'toYaml', 'printf "%q"', 'regexQuoteMeta', 'wrap 12'],
  ...[
    'trunc 9',
    'trunc -9',
    'substr 1 40',
    'replace "a" "4"',
    'splitList "" | reverse | join ""',
    'splitList "" | join "."',
  ],
  'dict "k" | values | first',
];

const text = (template) => `{{ printf ${JSON.stringify(template)} $x | toJson }}`;
const data = (lines) => `apiVersion: v1\nkind: ConfigMap\nmetadata: {name: conf}\ndata:\n  ${lines}\n`;
const pod = (container, rest = '') => `apiVersion: apps/v1
kind: Deployment
metadata: {name: app}
spec:
  selector: {matchLabels: {app: app}}
  template:
    metadata: {labels: {app: app}}
    spec: {containers: [{name: app, image: app, ${container}}]${rest}}
`;

/** Each has the rendered secret `$x`, and beside it a public word that the pull request edits. */
export const places = {
  'a value': (edit) => data(`a: ${text('%s')}\n  b: ${edit}`),
  'a line': (edit) => data(`a: ${text(`${edit} level=%s tail`)}`),
  'a file': (edit) => data(`a: ${text(`first\nlevel = %s\nmode = ${edit}\nlast\n`)}`),
  'a block of YAML': (edit) => data(`a.yaml: |\n{{ toYaml (dict "level" $x "mode" "${edit}") | indent 4 }}`),
  'a JSON document': (edit) => data(`a.json: {{ toJson (dict "level" $x "mode" "${edit}") | toJson }}`),
  'a JSON key': (edit) => data(`a.json: {{ toJson (dict "inner" (dict $x 1) "mode" "${edit}") | toJson }}`),
  'a variable': (edit) => pod(`env: [{name: A, value: ${text('%s')} }, {name: B, value: ${edit}}]`),
  'an argument': (edit) => pod(`args: [${text('--level=%s')}, ${text('%s')}, ${edit}]`),
  'a finding': (edit) =>
    pod(
      'args: []',
      `, volumes: [{name: v, hostPath: {path: ${text(`/${edit}/%s`).replace('$x', '($x | replace ".." "")')} }}]`,
    ),
};

/** These cannot be deployed, so the pull request adds them. */
export const faults = {
  none: '',
  fail: '{{ fail (printf "cannot use %s" $x) }}',
  'bad YAML': 'apiVersion: v1\nkind: ConfigMap\nmetadata: {name: bad}\ndata:\n  a: *{{ $x }}\n',
  'a refused key':
    'apiVersion: v1\nkind: ConfigMap\nmetadata: {name: bad}\ndata: { {{ printf "?%s" $x | toJson }}: a}\n',
  'a refused label': `apiVersion: v1\nkind: Service\nmetadata: {name: bad}\nspec: {selector: {a: ${text('?%s')} }, ports: [{port: 1}]}\n`,
};

export function sampleLeaks(sources, seed, count) {
  const leak = fc.record({
    secret: secrets,
    chain: fc.array(fc.constantFrom(...functions), { maxLength: 3 }),
    place: fc.constantFrom(...Object.keys(places)),
    fault: fc.oneof(
      { arbitrary: fc.constant('none'), weight: 2 },
      { arbitrary: fc.constantFrom(...Object.keys(faults)), weight: 1 },
    ),
  });
  // Every source gets its turn.
  const withSource = (sample, i) => ({ ...sample, source: sources[i % sources.length] });
  return Promise.resolve(fc.sample(leak, { seed, numRuns: count, unbiased: true })).then((samples) =>
    samples.map(withSource),
  );
}
