import path from 'node:path';
import type { Committed } from '../adapters/git/committed.ts';
import { type Chart, defaultValues, ownValues } from '../adapters/helm/chart.ts';
import type { Revision } from '../adapters/helm/record.ts';
import { applySetFlags } from '../adapters/helm/set-flags.ts';
import { scratchFile } from '../adapters/system/cleanup.ts';
import { cached } from '../model/data/collections.ts';
import { getMap, type JsonMap } from '../model/data/json.ts';
import { formatPath, type Path } from '../model/data/path.ts';
import { toYaml } from '../model/data/yaml.ts';
import { matchesPath } from '../model/match.ts';
import { wordsIn } from '../model/privacy/words.ts';
import { mergeValues } from '../model/values.ts';
import type { Side } from './sides.ts';
import { type Disguised, disguise, disguiseLines, disguiseWords, type Rules } from './stand-ins.ts';

/** One side of a release with a stand-in for each private input. Whatever is rendered from it is public. */
export interface Twin extends Omit<Disguised<unknown>, 'twin'> {
  real: Side;
  source: Side;
  /** The words of its public inputs. */
  words(): ReadonlySet<string>[];
}

/** These name the chart and shape no object, and deploy jobs stamp them. */
const CHART_IDENTITY = /^(Chart\.(yaml|lock)|requirements\.(yaml|lock)|values\.schema\.json|\.helmignore)$/;

const chartWords = new WeakMap<Chart, Set<string>>();

function wordsOf(chart: Chart): Set<string>[] {
  const own = cached(chartWords, chart, () => {
    const texts = [...chart.files].filter(([file, content]) => !/^crds\/|\.md$/i.test(file) && !content.includes(0));
    return new Set(texts.flatMap(([, content]) => wordsIn(content.toString())));
  });
  return [own, ...chart.subcharts.flatMap(wordsOf)];
}

const COMPARISON =
  /\b(?:eq|ne) +\(?[$\w.]*\.(\w+)[^"\n{}]{0,40} "([\w.-]+)"|\b(?:eq|ne) +"([\w.-]+)" +\(?[$\w.]*\.(\w+)/g;
const chartChoices = new WeakMap<Chart, Set<string>>();

/** Tells the values that a chart branches on, as in `eq .Values.architecture "standalone"`. */
export function choicesOf(chart: Chart): (key: string, value: string) => boolean {
  const comparisons = ({ files, subcharts }: Chart): string[] => {
    const templates = [...files].filter(([file]) => file.startsWith('templates/'));
    const found = templates.flatMap(([, content]) => [...content.toString().matchAll(COMPARISON)]);
    return [
      ...found.map((match) => `${match[1] ?? match[4]} ${match[2] ?? match[3]}`),
      ...subcharts.flatMap(comparisons),
    ];
  };
  return (key, value) => cached(chartChoices, chart, () => new Set(comparisons(chart))).has(`${key} ${value}`);
}

export const declaredBy =
  (patterns: string[]) =>
  (key: Path): boolean =>
    patterns.some((pattern) => matchesPath(pattern, formatPath(key)));

/** Reads the repository's text only if something is still private without it. */
export async function disguiseValues(
  values: JsonMap,
  rules: Rules,
  committed: Committed,
): Promise<Disguised<JsonMap> & { trackedWords?: ReadonlySet<string> }> {
  // Only the repository tells which words of templated values are its own.
  const first = rules.variables ? undefined : disguise(values, rules);
  if (first?.twin === values) return first;
  const tracked = await committed.text();
  const isPublicWord = (word: string) => tracked.words.has(word) || rules.isPublicWord(word);
  return { ...disguise(values, { ...rules, tracked, isPublicWord }), trackedWords: tracked.words };
}

/** A tool may have put anything into a chart that it built, so only the repository's words in it are public. */
async function disguiseBuilt(chart: Chart, committed: Committed): Promise<Chart> {
  const { words } = await committed.text();
  const isKept = (file: string, content: Buffer) =>
    CHART_IDENTITY.test(file) ||
    committed.holds(content) ||
    /^\{\{ \.Files\.Get "[^"]*" \}\}\s*$/.test(String(content));
  const files = [...chart.files].map(([file, content]): [string, Buffer] => [
    file,
    isKept(file, content) ? content : Buffer.from(disguiseWords(String(content), (word) => words.has(word))),
  ]);
  const subcharts = chart.subcharts.map((sub) => (sub.isBuilt ? disguiseBuilt(sub, committed) : sub));
  return { ...chart, files: new Map(files), subcharts: await Promise.all(subcharts) };
}

/** A chart that git does not track at all was downloaded or built, and is public. In one that it does, each file counts. */
async function disguiseChart(chart: Chart, root: string, committed: Committed, found: string[]): Promise<Chart> {
  if (chart.isBuilt) return disguiseBuilt(chart, committed);
  const absolute = (file: string) => path.resolve(root, chart.folder ?? '', file);
  if (chart.folder === undefined || !committed.tracks(absolute('Chart.yaml'))) return chart;
  const edited = [...chart.files].filter(([file, content]) => !CHART_IDENTITY.test(file) && !committed.holds(content));
  const subcharts = await Promise.all(chart.subcharts.map((sub) => disguiseChart(sub, root, committed, found)));
  if (!edited.length && subcharts.every((sub, i) => sub === chart.subcharts[i])) return chart;

  const files = new Map(chart.files);
  for (const [file, content] of edited) {
    if (file === 'values.yaml') {
      const { twin, privateTexts } = await disguiseValues(
        ownValues(chart),
        { known: [], isPublicWord: () => false },
        committed,
      );
      files.set(file, Buffer.from(toYaml(twin)));
      for (const text of privateTexts) found.push(text);
    } else if (/^(templates|crds)\//.test(file)) {
      files.set(file, (await committed.versionOf(absolute(file))) ?? Buffer.alloc(0));
    } else {
      const tracked = await committed.text();
      files.set(file, Buffer.from(disguiseLines(content.toString(), tracked)));
      for (const line of content.toString().split('\n')) if (!tracked.hasLine(line)) found.push(line);
    }
  }
  return { ...chart, files, subcharts };
}

/** The flags whose values the repository spells out. */
function committedSets({ values, config, release }: Side, committed: Committed) {
  const isListed = config !== undefined && !release.tool && committed.holds(config);
  return values.sets.filter(({ flag }) => isListed && flag !== 'set-file');
}

function committedValues(source: Side, committed: Committed): JsonMap {
  const { files, setFiles, sets } = source.values;
  const merged = files
    .filter(({ content }) => committed.holds(content))
    .reduce((all, file) => mergeValues(all, file.values), source.release.given?.known ?? {});
  const texts = new Map(
    [...setFiles].flatMap(([name, content]) => (committed.holds(content) ? [[name, content.toString()]] : [])),
  );
  const fromFiles = sets.filter(({ flag }) => flag === 'set-file');
  return applySetFlags(merged, [...committedSets(source, committed), ...fromFiles], texts);
}

/** `publicValues` is the trusted list, which serves for both sides. */
export async function twinOf(
  real: Side,
  { revision, publicValues, committed }: { revision?: Revision; publicValues: string[]; committed: Committed },
): Promise<Twin> {
  const { release, values } = real;
  const inChart: string[] = [];
  const chart = await disguiseChart(real.chart, real.tree.root, committed, inChart);
  const defaults = chart === real.chart ? real.defaults : defaultValues(chart);
  const known = committedValues(real, committed);
  const keepsDefaults = revision && release.args.reuse === 'reuse-values';
  const given = keepsDefaults ? mergeValues(getMap(revision.chart, 'values'), values.merged) : values.merged;
  const identity = new Set(wordsIn([release.name, release.namespace, release.environment].join()));
  const rules = {
    known: [known, defaults],
    isPublicWord: (word: string) => identity.has(word) || wordsOf(chart).some((words) => words.has(word)),
    isChoice: choicesOf(chart),
    isDeclared: declaredBy(publicValues),
    encrypted: new Set(values.encrypted.map(({ value }) => String(value))),
    variables: release.given?.known ? undefined : release.given?.variables,
  };
  const { twin, privateTexts, declaredTexts, trackedWords } = await disguiseValues(given, rules, committed);

  // A file makes every number a float, which prints differently, so the committed flags are repeated.
  const sets = committedSets(real, committed).map(({ flag, text }) => `--${flag}=${text}`);
  const flags = () => [`--values=${scratchFile('values.yaml', toYaml(twin))}`, ...sets];
  const args = {
    ...release.args,
    reuse: undefined,
    skipSchemaValidation: true,
    privileged: { ...release.args.privileged, enableDns: false },
  };
  const isSame = twin === given && chart === real.chart;
  const source = {
    ...real,
    chart,
    defaults,
    release: { ...release, args },
    values: { ...values, merged: twin, flags },
  };
  return {
    real,
    source: isSame && !release.args.privileged.enableDns ? real : source,
    privateTexts: [...inChart, ...privateTexts],
    declaredTexts,
    words: () => [
      ...wordsOf(chart),
      new Set(wordsIn(toYaml(twin).replace(/\\./g, ' '))),
      ...(trackedWords ? [trackedWords] : []),
    ],
  };
}
