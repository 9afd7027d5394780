import { get, getList } from '../../model/data/json.ts';
import { parseQuantity } from '../../model/objects/quantity.ts';
import { fileField } from './containers.ts';
import { dnsLabel, dnsName, matching, qualifiedName, relativePath, withoutParents } from './formats.ts';
import { atMostOne, between, exactlyOne, fieldOf, holds, type Rule, type Rules, required, text, when } from './rule.ts';

const mode = (field: string): Rule =>
  holds(field, 'must be between 0 and 0777 in octal, which is 511', (value) => {
    const bits = Number(get(value, field) ?? 0);
    return bits >= 0 && bits <= 0o777;
  });

const amountOver = (field: string, least: bigint, reason: string): Rule =>
  holds(field, reason, (value) => (parseQuantity(fieldOf(value, field))?.nanos ?? least) >= least);

const accessModes = [
  required('accessModes'),
  holds('accessModes', 'may not have ReadWriteOncePod beside another mode', (spec) => {
    const modes = new Set(getList(spec, 'accessModes'));
    return modes.size < 2 || !modes.has('ReadWriteOncePod');
  }),
];

export const volumeRules: Rules = {
  Volume: [
    text('name', dnsLabel),
    holds('', 'may have only one source', (volume) => Object.keys(volume).filter((key) => key !== 'name').length < 2),
  ],
  ConfigMapVolumeSource: [required('name'), mode('defaultMode')],
  SecretVolumeSource: [required('secretName'), mode('defaultMode')],
  ProjectedVolumeSource: [mode('defaultMode')],
  DownwardAPIVolumeSource: [mode('defaultMode')],
  VolumeProjection: [atMostOne('secret', 'configMap', 'downwardAPI', 'serviceAccountToken', 'clusterTrustBundle')],
  ConfigMapProjection: [required('name')],
  SecretProjection: [required('name')],
  ServiceAccountTokenProjection: [between('expirationSeconds', 600, 2 ** 32), text('path', relativePath)],
  KeyToPath: [text('path', relativePath), mode('mode')],
  DownwardAPIVolumeFile: [
    text('path', relativePath),
    mode('mode'),
    exactlyOne('fieldRef', 'resourceFieldRef'),
    text('fieldRef.fieldPath', fileField),
  ],
  EmptyDirVolumeSource: [amountOver('sizeLimit', 0n, 'must not be negative')],
  HostPathVolumeSource: [text('path', withoutParents)],
  NFSVolumeSource: [text('path', matching(/^\//, 'an absolute path'))],
  EphemeralVolumeSource: [required('volumeClaimTemplate')],
  PersistentVolumeClaim: [required('spec')],
  PersistentVolumeClaimSpec: [
    ...accessModes,
    required('resources.requests.storage'),
    amountOver('resources.requests.storage', 1n, 'must be more than zero'),
    when((spec) => spec.storageClassName, text('storageClassName', dnsName)),
  ],
  PersistentVolumeSpec: [...accessModes, required('capacity.storage')],
  StorageClass: [
    text('provisioner', { ...qualifiedName, test: (name) => qualifiedName.test(name.toLowerCase()) }),
    text('reclaimPolicy', matching(/^(Delete|Retain)$/, 'Delete or Retain')),
  ],
};
