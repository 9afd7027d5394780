import type { Encrypted } from '../adapters/helm/encrypted.ts';
import type { Revision } from '../adapters/helm/record.ts';
import { MOST_RECORD_BYTES, type RecordSize } from '../adapters/helm/record-size.ts';
import { groupBy } from '../model/data/collections.ts';
import { formatPath } from '../model/data/path.ts';
import type { Draft } from '../model/finding.ts';
import type { Placed } from '../model/objects/manifest.ts';
import type { ReleaseObjects } from '../model/plan.ts';
import { code, codeList, count, listOf } from '../model/prose.ts';
import type { ValuesPlan } from '../plan/diff/values.ts';

/** A deploy that has not ended after this long is not running any more. */
const STUCK_MINUTES = 30;

export function releaseState(newest: Revision, baseline: number, now: number): Draft[] {
  const { status, version, since } = newest;
  const state = `Revision ${version} is ${code(status)}`;
  if (status === 'deployed' || status === 'uninstalled') return [];
  if (status === 'failed' || status === 'superseded') {
    const message = `${state}. The upgrade starts from revision ${baseline}, and so does this plan.`;
    return [{ rule: 'release-failed', message }];
  }
  const wayOut = status === 'uninstalling' || version === 1 ? '`helm uninstall`' : '`helm rollback`';
  if (now - since > STUCK_MINUTES * 60_000) {
    const message = `${state}, and has been for over ${STUCK_MINUTES} minutes. Helm refuses to upgrade it. Use ${wayOut} first.`;
    return [{ rule: 'release-stuck', message }];
  }
  const message = `${state}, and Helm refuses to upgrade until that ends. If no deploy is running, use ${wayOut}.`;
  return [{ rule: 'release-pending', message }];
}

export function releaseMissing(context: string, namespace: string): Draft {
  const message = `The base branch has this release, and ${code(namespace)} in the context ${code(context)} has no record of it, so this plans a first install. If it is deployed, correct \`namespace\` or \`kube-context\`.`;
  return { rule: 'release-missing', message };
}

export function releaseTooLarge({ bytes, largest }: RecordSize): Draft[] {
  if (bytes <= MOST_RECORD_BYTES) return [];
  const kib = (size: number) => `${count(Math.ceil(size / 1024), 'KiB', 'KiB')}`;
  const files = listOf(largest.map(([file, size]) => `${code(file)} (${kib(size)})`));
  const message = `Helm stores the chart and its manifest in one record of at most ${kib(MOST_RECORD_BYTES)}, and this one needs about ${kib(bytes)}. The largest parts, packed, are ${files}. Shrink them, or list files that no template reads in \`.helmignore\`.`;
  return [{ rule: 'release-too-large', message }];
}

export function duplicates({ head, base, stored, upgrade, liveOf }: ReleaseObjects, helmVersion: string): Draft[] {
  const deployed = new Set(stored.map((doc) => doc.id));
  // The first copy is created. The second then exists, and has no deployed version to be compared with.
  const failsTwice = (doc: Placed) =>
    upgrade.operation === 'install'
      ? upgrade.method !== 'server-side'
      : /^(3\.|4\.0\.[0-4]$)/.test(helmVersion) && !deployed.has(doc.id) && liveOf(doc) === 'absent';
  const find = (objects: Placed[]) => [
    ...[
      ...groupBy(
        objects.filter((doc) => !doc.hook),
        (doc) => doc.id,
      ).values(),
    ]
      .filter((group) => group.length > 1)
      .map((group) => ({
        doc: group[0],
        twice: true,
        message: `It is rendered ${group.length} times, by ${codeList([...new Set(group.map((doc) => doc.source))])}. Remove all but one.`,
      })),
    ...objects
      .filter((doc) => doc.duplicateKey !== undefined)
      .map((doc) => ({
        doc,
        twice: false,
        message: `The key ${code(doc.duplicateKey ?? '')} is set twice. The last one wins.`,
      })),
  ];
  const known = new Set(find(base.objects).map(({ doc, message }) => doc.id + message));
  return find(head.objects).map(({ doc, message, twice }) => ({
    rule: twice && failsTwice(doc) ? 'server-rejected' : 'duplicate',
    cause: known.has(doc.id + message) ? 'undeployed' : 'pr',
    about: { doc, name: doc.name },
    message,
  }));
}

export function droppedValues(values: ValuesPlan | undefined): Draft[] {
  if (!values?.dropped.length) return [];
  const keys = values.dropped.map((path) => formatPath(path).replace(/\[[^"].*/, ''));
  const message = `Only the deployed release sets ${codeList([...new Set(keys)], 5)}, and the upgrade drops that. If the deploy job sets it, list it under \`keep-values\`.`;
  return [{ rule: 'dropped-value', cause: 'undeployed', message }];
}

/** Encrypted values that nobody here could read. With a cluster, even those that the change leaves may be undeployed. */
export function uncomparedValues(head: Encrypted[], base: Encrypted[] | undefined, hasCluster: boolean): Draft[] {
  const idOf = ({ key, ciphertext }: Encrypted) => `${formatPath(key)} ${ciphertext}`;
  const old = new Set(base?.map(idOf));
  const unread = head.filter(({ from }) => from !== 'decryption');
  const edited = base ? unread.filter((value) => !old.has(idOf(value))) : [];
  const listed = edited.length || !hasCluster ? edited : unread;
  if (!listed.length) return [];
  const keys = codeList([...new Set(listed.map(({ key }) => formatPath(key)))]);
  const state = edited.length ? 'is new or has new ciphertext, and' : 'may differ from the deployed one, and';
  const message = `The encrypted value of ${keys} ${state} cannot be compared, so this plan may lack its effect. For an exact plan, give the job \`sops\` and a key.`;
  return [{ rule: 'not-verified', cause: edited.length ? 'pr' : undefined, message }];
}
