import { isEmpty, type JsonMap } from '../../model/data/json.ts';
import { at, keysBeforeList } from '../../model/data/path.ts';
import { toYaml } from '../../model/data/yaml.ts';
import { FileError } from '../../model/errors.ts';
import type { SetFlag } from '../../model/helm-args.ts';
import { limits } from '../../model/limits.ts';
import { type Release, setFlagFor } from '../../model/release.ts';
import { type Encrypted, type GivenValues, mergeValues } from '../../model/values.ts';
import type { Tree } from '../git/tree.ts';
import { scratchFile } from '../system/cleanup.ts';
import { parseValues } from './chart.ts';
import { isSopsFile, type Substitutes, unseal } from './encrypted.ts';
import { applySetFlags, assignments, parseKey, setFiles, withValue } from './set-flags.ts';
import type { Decrypt } from './sops.ts';

/** The values that one side of a change gives to helm. */
export interface UserValues {
  /** Merged as Helm will merge them. */
  merged: JsonMap;
  /** Each values file as it is on disk. */
  files: { content: Buffer; values: JsonMap }[];
  /** The flags that the release's entry spells out, and the files that they name. */
  sets: SetFlag[];
  setFiles: Map<string, Buffer>;
  encrypted: Encrypted[];
  /** Writes the files that the flags name. */
  flags(edit?: (content: Buffer) => Buffer): string[];
}

interface Layer {
  values: JsonMap;
  /** The text to give to helm, so that its own parser reads it. */
  content?: Buffer;
  file?: UserValues['files'][number];
  encrypted?: Encrypted[];
}

interface Context extends Substitutes {
  tree: Tree;
  decrypt: Decrypt;
}

function givenLayer({ values, secrets, unread }: GivenValues, context: Context): Layer {
  const opened = unseal(values, context);
  const encrypted: Encrypted[] = [
    ...opened.encrypted,
    ...secrets.map((value) => ({ key: [], ciphertext: '', value, from: 'decryption' as const })),
    ...unread.map(({ name, id }) => ({ key: [name], ciphertext: id, value: undefined, from: 'deployed' as const })),
  ];
  return { values: unread.length ? mergeValues(context.deployed, opened.values) : opened.values, encrypted };
}

async function readLayer(source: string, context: Context): Promise<Layer> {
  const { tree } = context;
  if (source.includes('://'))
    throw new FileError(source, undefined, 'is not in the repository. Download it in an earlier step.');
  if (!tree.isFile(source)) throw new FileError(source, undefined, 'there is no such values file.');
  const content = await tree.read(source, limits.valuesBytes);
  const values = parseValues(content, source);
  const file = { content, values };
  if (!isSopsFile(values) && !content.includes('ENC[')) return { values, content, file };

  const clear = isSopsFile(values) ? await context.decrypt(content, source) : undefined;
  if (!clear) return { ...unseal(values, context), file };
  const decrypted = parseValues(clear, source);
  return { values: decrypted, content: clear, file, encrypted: unseal(values, { ...context, decrypted }).encrypted };
}

/** `context.deployed` is the stored release's own values. */
export async function loadValues(release: Release, context: Context): Promise<UserValues> {
  const { tree, deployed } = context;
  const layers = release.given ? [givenLayer(release.given, context)] : [];
  for (const source of release.values) layers.push(await readLayer(source, context));
  const files = new Map<string, Buffer>();
  for (const file of setFiles(release.args.sets)) files.set(file, await tree.read(file, limits.valuesBytes));
  const texts = new Map([...files].map(([file, content]) => [file, content.toString()]));
  const merge = (parts: Layer[], flags: SetFlag[]) =>
    applySetFlags(parts.map(({ values }) => values).reduce(mergeValues, {}), flags, texts);

  const kept = release.keepValues
    .map((key) => ({ key, value: at(deployed, parseKey(key)) }))
    .filter(({ value }) => value !== undefined);
  const isKept = (key: string) => kept.some((entry) => `${key}.`.startsWith(`${entry.key}.`));
  const own = Object.entries(release.set).filter(([key]) => !isKept(key));
  const ownSets = [...own.map(([key, value]) => setFlagFor(key, value)), ...release.args.sets];
  const sets = [...ownSets];
  for (const key of release.given?.integers ?? []) {
    const value = at(layers[0]?.values, parseKey(key));
    if (Number.isInteger(value)) sets.push(setFlagFor(key, value));
  }

  // Kept values may be secret, so they go in a file, not on a command line. That file may have to repeat a whole list.
  for (const { key, value = null } of kept) {
    const steps = parseKey(key);
    const list = keysBeforeList(steps);
    const whole = at(withValue(merge(layers, []), steps, value), list) ?? null;
    if (Number.isInteger(value)) sets.push(setFlagFor(key, value));
    else layers.push({ values: withValue({}, list, whole) as JsonMap });
  }
  const given = merge(layers, sets);
  const { reuse } = release.args;
  const reuses = reuse ? reuse !== 'reset-values' : isEmpty(given);
  if (reuses && !isEmpty(deployed)) layers.unshift({ values: deployed });

  const setFlag = (set: SetFlag) => {
    if (set.flag !== 'set-file') return [`--${set.flag}=${set.text}`];
    const copy = (file: string) => scratchFile('set-file', files.get(file) ?? '').replace(/[\\,]/g, '\\$&');
    return assignments(set).map(({ key, value }) => `--set-file=${key}=${copy(String(value))}`);
  };
  return {
    merged: reuses ? mergeValues(deployed, given) : given,
    files: layers.flatMap((layer) => layer.file ?? []),
    sets: ownSets,
    setFiles: files,
    encrypted: layers.flatMap((layer) => layer.encrypted ?? []),
    flags: (edit = (content) => content) => [
      ...layers.map(
        ({ values, content }) => `--values=${scratchFile('values.yaml', edit(content ?? Buffer.from(toYaml(values))))}`,
      ),
      ...sets.flatMap(setFlag),
    ],
  };
}
