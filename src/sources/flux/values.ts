import { parseValues } from '../../adapters/helm/chart.ts';
import { isSopsFile } from '../../adapters/helm/encrypted.ts';
import { assignments, type Key, parseKey, withValue } from '../../adapters/helm/set-flags.ts';
import { get, getList, getMap, getText, isMap, type Json, type JsonMap, without } from '../../model/data/json.ts';
import { forEachLeaf } from '../../model/data/path.ts';
import { UserError } from '../../model/errors.ts';
import { code } from '../../model/prose.ts';
import { type GivenValues, MARK, markFor, mergeValues } from '../../model/values.ts';
import { type Applied, idOf, type Objects, type Reference } from './objects.ts';
import { referenceIn } from './walk.ts';

export const valuesSourcesOf = ({ body, namespace }: Applied): (Reference & { entry: Json })[] =>
  getList(body, 'spec', 'valuesFrom').map((entry) => ({ ...referenceIn(entry, ''), namespace, entry }));

/** Flux sets a `targetPath` in place, so it also changes the maps that are shared with the inline values. */
function setInPlace(values: JsonMap, [step, ...rest]: Key, value: Json): void {
  const child = values[String(step)];
  if (isMap(child) && typeof rest[0] === 'string') setInPlace(child, rest, value);
  else if (step !== '__proto__') values[String(step)] = withValue(child, rest, value);
}

function assignmentsFor(targetPath: string, text: string, isLiteral: boolean) {
  if (isLiteral) return [{ key: targetPath, value: text }];
  const isQuoted = /^('.*'|".*")$/s.test(text);
  const bare = isQuoted ? text.replace(/^['"]+|['"]+$/g, '') : text;
  return assignments({ flag: isQuoted ? 'set-string' : 'set', text: `${targetPath}=${bare}` });
}

/** A Secret's text must not be quoted, which the parser's own error might. */
function parsed(text: string, label: string): JsonMap {
  try {
    const values = parseValues(Buffer.from(text), label);
    return isSopsFile(values) ? without(values, ['sops']) : values;
  } catch {
    throw new UserError(`${code(label)} does not hold valid YAML values.`);
  }
}

/** A HelmRelease's `valuesFrom` and `values`, put together as helm-controller does. */
export async function valuesOf(release: Applied, objects: Objects): Promise<GivenValues> {
  const inline = structuredClone(getMap(release.body, 'spec', 'values'));
  const given: GivenValues = { values: {}, integers: [], secrets: [], variables: [...release.variables], unread: [] };
  for (const source of valuesSourcesOf(release)) {
    const { entry, kind, namespace, name } = source;
    const key = getText(entry, 'valuesKey') ?? 'values.yaml';
    const label = `${kind}/${name}`;
    const data = await objects.dataOf(source);
    const mayCome =
      data === 'unknown' || (data === 'absent' && kind === 'Secret' && objects.mayMakeSecretsIn(namespace));
    const known = typeof data === 'string' ? undefined : data;
    const text = mayCome ? markFor(`${idOf(source)} ${key}`) : known?.entries[key];
    if (text === undefined && get(entry, 'optional') === true) continue;
    if (text === undefined) {
      const lack = known
        ? `has no key ${code(key)}`
        : `is neither in the repository nor in the namespace ${code(namespace)}`;
      throw new UserError(`The HelmRelease ${code(release.name)} takes values from ${code(label)}, which ${lack}.`);
    }
    given.variables.push(...(objects.applied.get(idOf(source))?.variables ?? []));
    const note = (value: Json) => known?.isPrivate && forEachLeaf(value, (leaf) => given.secrets.push(String(leaf)));

    const targetPath = getText(entry, 'targetPath');
    if (targetPath) {
      given.values = mergeValues(given.values, inline);
      for (const { key: target, value } of assignmentsFor(targetPath, text, get(entry, 'literal') === true)) {
        setInPlace(given.values, parseKey(target), value);
        given.integers.push(target);
        note(value);
      }
    } else if (text.startsWith(MARK)) {
      given.unread.push({ name: label, id: text });
    } else {
      const values = parsed(text, label);
      given.values = mergeValues(given.values, values);
      note(values);
    }
  }
  return { ...given, values: mergeValues(given.values, inline) };
}
