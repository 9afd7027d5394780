import { expect, test } from 'vitest';
import { NEEDS_DRY_RUN, traitsOf } from '../../src/adapters/helm/traits.ts';
import { describeCommand } from '../../src/adapters/system/debug.ts';
import { isOmitted } from '../../src/model/objects/defaults.ts';
import { judgeKey } from '../../src/report/credential-keys.ts';

const needsDryRun = (code) =>
  traitsOf({ files: new Map([['templates/a.yaml', Buffer.from(`{{ ${code} }}`)]]), subcharts: [], raw: {} }, {})
    .needsDryRun;

const dryRunSamples = {
  'the revision': '$release.Revision',
  'the whole release': 'toYaml .Release',
  'the release or the capabilities by name': 'index . "Capabilities"',
  'a checksum of the root': 'toJson . | sha256sum',
  'a checksum of the piped root': '$ | toYaml | sha1sum',
};

test.for(Object.keys(NEEDS_DRY_RUN))('%s needs a dry run', (name) => {
  expect([NEEDS_DRY_RUN[name].test(` ${dryRunSamples[name]}`), needsDryRun(dryRunSamples[name])]).toEqual([true, true]);
});

test.for([
  '.Release.Name',
  '.Values.targetRevision',
  '.Capabilities.APIVersions.Has "a/v1"',
  'toYaml .Values | sha256sum',
  '/* lookup */',
  'include "redis.name" (dict "Release" $.Release "Values" .Values.redis)',
])('%s does not', (code) => expect(needsDryRun(code)).toBe(false));

const words = (text) => text.trim().split(/\s+/);
const keyKinds =
  words(`api access secret private license licence encryption signing master account auth app client shared
  session routing service integration ssh tls`);
const holding =
  words(`dbpassword passwd passphrase secret token credentials myapikey myaccesskey mysecretkey myprivatekey
  db_pass passcode db_pw pwd creds dsn salt authorization connectionString webhookUrl erlangCookie
  tokenValue secretData passwordHash passwordBase64 passwordB64 password_2`);
const referring = words(`checksum/secret existingSecret pullSecret usePassword createSecret mountToken automountToken
  enableToken generatePassword maxTokens minTokens externalSecret fromSecret proxy_pass fastcgi_pass uwsgi_pass scgi_pass
  grpc_pass memcached_pass tlsSecret certificateSecret server_tokens`);
const harmlessEndings =
  words(`name namespace kind type enabled create optional path dir file mode ref key labels annotations
  version provider ttl interval length host port items url uri endpoint id arn class store checksum`);

test.for([
  ['sure', [...holding, ...keyKinds.map((kind) => `${kind}_key`)]],
  ['likely', ['DB_PASSWORD_PROD', 'bindpw', 'requirepass']],
  [undefined, [...referring, ...harmlessEndings.map((ending) => `token_${ending}`)]],
])('names that are %s credentials', ([verdict, names]) => {
  expect(names.filter((name) => judgeKey(name) !== verdict)).toEqual([]);
});

test.for([
  ['PodSpec.hostNetwork', false, true],
  ['Probe.initialDelaySeconds', 0, true],
  ['Probe.terminationGracePeriodSeconds', 0, false],
  ['CSIVolumeSource.readOnly', false, false],
  ['DeploymentSpec.replicas', 0, false],
  ['EnvVar.value', '', true],
  ['PersistentVolumeClaimSpec.storageClassName', '', false],
])('%s set to %j is dropped: %s', ([field, value, dropped]) => {
  expect(isOmitted(field, value)).toBe(dropped);
});

test('a command in the debug output passes on no value', () => {
  const args = ['pull', '--namespace=shop', '--set=a=b', '--', 'https://host/token/a.tgz'];
  expect(describeCommand('helm', args)).toBe('helm pull --namespace=shop --set=(hidden) -- (hidden)');
  expect(describeCommand('aws', ['--profile', 'prod'])).toBe('aws');
});
