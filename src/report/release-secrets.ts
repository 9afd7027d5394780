import type { Revision } from '../adapters/helm/record.ts';
import { getList, getMap, isMap, type JsonMap } from '../model/data/json.ts';
import { formatPath } from '../model/data/path.ts';
import type { Doc } from '../model/objects/manifest.ts';
import type { ReleaseObjects } from '../model/plan.ts';
import type { Side } from '../observe/sides.ts';
import { mergeValues } from '../plan/diff/values.ts';
import { collectSecrets } from './collect.ts';
import type { Secrets } from './secrets.ts';

interface Parts {
  names: string[];
  sources: Side[];
  revision: Revision | undefined;
  stored: Doc[];
  lookups: JsonMap[];
  /** Undefined if the plan failed. Its error may still quote a secret. */
  sets: ReleaseObjects | undefined;
  privateTexts: string[];
}

/** Adds one release's secrets to the run's, and returns the paths of its values that are never shown. */
export function collectRelease(parts: Parts, secrets: Secrets): Set<string> {
  const { sources, revision, stored, lookups, sets } = parts;
  const rendered = sets ? [sets.base, sets.head].flatMap((side) => (side.standIn ? [] : side.objects)) : [];
  for (const name of [...parts.names, ...[...stored, ...rendered].flatMap((doc) => [doc.name, doc.kind])]) {
    secrets.addName(name);
  }
  const encrypted = sources.flatMap(({ values }) => values.encrypted);
  // A stand-in must not pass for the value, even in a field that is public by its type.
  for (const { value, from } of encrypted) if (from === 'stand-in' && value) secrets.add(String(value), 'always');

  const live = sets ? [...sets.stored, ...sets.head.objects].map((doc) => sets.liveOf(doc)).filter(isMap) : [];
  const listed = lookups.flatMap((found) =>
    found.kind === 'SecretList'
      ? getList(found, 'items')
          .filter(isMap)
          .map((item) => ({ ...item, kind: 'Secret' }))
      : [found],
  );
  const deployed = revision ? [mergeValues(getMap(revision.chart, 'values'), revision.config)] : [];
  const material = {
    rendered: rendered.map((doc) => doc.body),
    fromCluster: [...stored.map((doc) => doc.body), ...live, ...listed],
    values: [...deployed, ...sources.map(({ defaults, values }) => mergeValues(defaults, values.merged))],
    privateTexts: parts.privateTexts,
  };
  const inSecrets = collectSecrets(material, secrets);
  return new Set([...inSecrets, ...(secrets.reveals ? [] : encrypted.map(({ key }) => formatPath(key)))]);
}
