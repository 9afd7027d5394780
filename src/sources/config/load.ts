import type * as z from 'zod/mini';
import { isMap, type Json, type Maybe, mapValues } from '../../model/data/json.ts';
import { at, formatPath } from '../../model/data/path.ts';
import { lineOf } from '../../model/data/positions.ts';
import { parseYaml, schemas } from '../../model/data/yaml.ts';
import { FileError } from '../../model/errors.ts';
import { severities } from '../../model/finding.ts';
import { failOnKeywords, unknownFailOn } from '../../model/policy.ts';
import type { Release } from '../../model/release.ts';
import { expandRelease } from './releases.ts';
import { type Config, configSchema, listed } from './schema.ts';

type Place = (string | number)[];

/** A fault in the config, before its line is known. */
class Fault extends Error {
  readonly place: Place;

  constructor(place: Place, reason: string) {
    super(reason);
    this.place = place;
  }
}

function describe(issue: z.core.$ZodIssue, data: Maybe): Fault {
  const place = issue.path as Place;
  const value = at(data, place);
  if (issue.code === 'unrecognized_keys') return new Fault([...place, issue.keys[0] ?? ''], 'is not a known key.');
  if (issue.code === 'invalid_union') {
    const inner = issue.errors[Array.isArray(value) ? 1 : 0]?.[0];
    if (inner) return describe({ ...inner, path: [...place, ...inner.path] }, data);
  }
  if (issue.code === 'invalid_key') return new Fault(place, `is not a valid name: ${issue.issues[0]?.message}.`);
  if (value === undefined) return new Fault(place, 'is missing.');
  if (issue.code === 'invalid_value')
    return new Fault(place, `is "${value}", and must be one of ${issue.values.join(', ')}.`);
  if (issue.code === 'too_small') return new Fault(place, 'must not be empty or negative.');
  if (issue.code !== 'invalid_type') return new Fault(place, `is not valid: ${issue.message}.`);
  const names: Record<string, string> = { array: 'a list', object: 'a map', record: 'a map', boolean: 'true or false' };
  const hint = issue.expected === 'string' && typeof value === 'number' ? ' Put it in quotes.' : '';
  return new Fault(place, `must be ${names[issue.expected] ?? `a ${issue.expected}`}.${hint}`);
}

export interface LoadedConfig extends Config {
  /** The `releases` list, one entry for each environment, with defaults and placeholders filled in. */
  expanded: Release[];
}

const strangerAt = (entry: Place, name: string, known: string[] = []) =>
  new Fault([...entry, 'environment'], `names "${name}", which is not one of the environments: ${known.join(', ')}.`);

function checkReferences(config: Config): void {
  for (const [i, { name }] of (config.rules ?? []).entries()) {
    const taken = name in severities || failOnKeywords.includes(name);
    if (taken) throw new Fault(['rules', i, 'name'], `is "${name}", which is built in. Choose another.`);
  }
  const known = config.environments && Object.keys(config.environments);
  for (const source of ['flux', 'terraform'] as const) {
    for (const [i, { environment }] of (config[source] ?? []).entries()) {
      if (environment && known && !known.includes(environment)) throw strangerAt([source, i], environment, known);
    }
  }
  const problem = unknownFailOn(listed(config['fail-on']), config.rules ?? []);
  if (problem) throw new Fault(['fail-on'], problem);
}

function expandAll(config: Config): Release[] {
  const known = config.environments && Object.keys(config.environments);
  const seen = new Set<string>();
  return (config.releases ?? []).flatMap((own, i) => {
    const entry = { ...config.defaults, ...own };
    const stranger = listed(entry.environment).find((name) => known && !known.includes(name));
    if (stranger) throw strangerAt(['releases', i], stranger, known);
    const releases = expandRelease(entry, config, (key, reason) => new Fault(['releases', i, key], reason));
    for (const { environment, namespace, name } of releases) {
      const id = JSON.stringify([environment, namespace, name]);
      if (seen.has(id))
        throw new Fault(['releases', i], `lists the release "${name}" twice for one namespace and environment.`);
      seen.add(id);
    }
    return releases;
  });
}

export interface ConfigText {
  name: string;
  text: string;
}

function parse({ name, text }: ConfigText): Json {
  const [data = {}, ...more] = parseYaml(text, name, { schema: schemas.plain });
  if (more.length) throw new FileError(name, undefined, 'holds several YAML documents, and must hold one.');
  return data;
}

/** Reads the config file, with the `releases` input in place of its list. Every fault names its file and line. */
export async function loadConfig(file: ConfigText | undefined, inline?: ConfigText): Promise<LoadedConfig> {
  const own = file ? parse(file) : {};
  // A key whose entries are all commented out is as good as absent.
  const present = isMap(own) ? mapValues(own, (value) => value ?? undefined) : own;
  const data = inline && isMap(present) ? { ...present, releases: parse(inline) } : present;
  try {
    const { data: config, error } = configSchema.safeParse(data);
    if (error) {
      const unknownKey = error.issues.find((issue) => issue.code === 'unrecognized_keys');
      throw describe(unknownKey ?? (error.issues[0] as z.core.$ZodIssue), data);
    }
    checkReferences(config);
    return { ...config, expanded: expandAll(config) };
  } catch (fault) {
    if (!(fault instanceof Fault)) throw fault;
    const [source, place] =
      inline && fault.place[0] === 'releases' ? [inline, fault.place.slice(1)] : [file, fault.place];
    const { line } = await lineOf(source?.text ?? '', place);
    throw new FileError(source?.name ?? '', line, `${formatPath(fault.place) || 'the config'} ${fault.message}`);
  }
}

/** The entries of all sources but `releases`. */
export const toolEntries = ({ helmfiles = [], flux = [], terraform = [] }: Config) => [
  ...helmfiles,
  ...flux,
  ...terraform,
];

/** The environments that have anything to plan. */
export const environmentsIn = (config: LoadedConfig): string[] => [
  ...new Set([
    ...config.expanded.flatMap(({ environment }) => environment ?? []),
    ...toolEntries(config).flatMap(({ environment }) => listed(environment)),
  ]),
];
