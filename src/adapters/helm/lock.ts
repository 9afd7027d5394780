import { posix } from 'node:path';
import satisfies from 'semver/functions/satisfies.js';
import validRange from 'semver/ranges/valid.js';
import { digest } from '../../model/bytes.ts';
import { buildMap, escapeLikeGo, get, getList, isEmpty, isMap, type JsonMap } from '../../model/data/json.ts';
import { FileError } from '../../model/errors.ts';
import type { Chart } from './chart.ts';
import { type Dependency, dependenciesIn, parseMap } from './metadata.ts';

/** A constraint in a syntax that only Helm knows is left for Helm to judge. */
export function allows(constraint: string, version: string): boolean {
  const range = validRange(constraint.replaceAll(',', ' '), { loose: true });
  return (
    constraint === version ||
    range === null ||
    satisfies(version, range, { loose: true, includePrerelease: /\d-\w/.test(constraint) })
  );
}

/** A dependency as Go writes it to JSON, which is what the lock's digest covers. */
function goForm({ name, version, repository, raw }: Dependency): JsonMap {
  const imports = getList(raw, 'import-values').map((item) =>
    isMap(item) ? buildMap(Object.keys(item).sort(), (key) => item[key]) : item,
  );
  const known: JsonMap = { name, version, repository, 'import-values': imports };
  return buildMap(
    ['name', 'version', 'repository', 'condition', 'tags', 'enabled', 'import-values', 'alias'],
    (key) => {
      const value = known[key] ?? get(raw, key);
      return key === 'repository' || (value && !isEmpty(value)) ? value : undefined;
    },
  );
}

export interface Lock {
  versionOf(dependency: Dependency): string | undefined;
  /** Throws where `helm dependency build` would refuse the lock. */
  check(): void;
}

export function readLock(chart: Chart, folder: string): Lock {
  const name = ['Chart.lock', 'requirements.lock'].find((file) => chart.files.has(file));
  const file = posix.join(folder, name ?? '');
  const lock = name ? parseMap(chart.files.get(name) as Buffer, file) : {};
  const locked = dependenciesIn(lock);
  const versionOf = (wanted: Dependency) => {
    const inPlace = locked[chart.dependencies.indexOf(wanted)];
    return [...(inPlace ? [inPlace] : []), ...locked].find(
      (entry) => entry.name === wanted.name && allows(wanted.version, entry.version),
    )?.version;
  };
  const check = () => {
    if (!name) return;
    const json = JSON.stringify([chart.dependencies.map(goForm), locked.map(goForm)]);
    const sum = `sha256:${digest(escapeLikeGo(json))}`;
    // Helm 2 hashed differently, and an alias is hashed as the address that it had on the author's machine.
    const comparable =
      name === 'Chart.lock' && !chart.dependencies.some(({ repository }) => /^(@|alias:)/.test(repository));
    if (comparable ? sum === lock.digest : chart.dependencies.every(versionOf)) return;
    throw new FileError(
      file,
      undefined,
      'is out of sync with the dependencies in Chart.yaml. Run `helm dependency update` and commit it.',
    );
  };
  return { versionOf, check };
}
