import type { Engine } from '../adapters/engine.ts';
import type { Committed } from '../adapters/git/committed.ts';
import type { Helm } from '../adapters/helm/binary.ts';
import { crdFiles } from '../adapters/helm/chart.ts';
import type { Revision } from '../adapters/helm/record.ts';
import { render } from '../adapters/helm/render.ts';
import type { RenderContext } from '../adapters/helm/render-input.ts';
import { decodeText } from '../model/bytes.ts';
import { cached, groupBy, once } from '../model/data/collections.ts';
import { get, getList, getText, isMap, type JsonMap, type Maybe } from '../model/data/json.ts';
import { attempt, UserError } from '../model/errors.ts';
import { type Doc, type Placed, parseManifest } from '../model/objects/manifest.ts';
import { normalize } from '../model/objects/normalize.ts';
import type { ReleasePlan, ResourcePlan } from '../model/plan.ts';
import { type Echo, nothingKnown, type Provenance, type Trace, type Witness } from '../model/privacy/provenance.ts';
import { wordsIn } from '../model/privacy/words.ts';
import { releaseOf } from '../model/release.ts';
import type { Manifest, ReleaseObjects } from '../model/snapshot.ts';
import { mergeValues, type ValuesPlan } from '../model/values.ts';
import { type Observation, renderContextOf } from './observation.ts';
import type { Side } from './sides.ts';
import { disguiseLookup, disguiseWords, publicPart } from './stand-ins.ts';
import { choicesOf, declaredBy, disguiseValues, type Twin, twinOf } from './twin.ts';
import { hashesLookups, mayHoldLookups, withOtherDigests } from './variation.ts';

/* Finds out where a release's text comes from, by rendering it again with stand-ins for its private inputs. */

interface Inputs {
  head?: Side;
  base?: Side;
  revision?: Revision;
  /** There is no base by design, so the deployed chart's templates count as public in its place. */
  trustsStoredChart: boolean;
  publicValues: string[];
  /** What the renders have looked up. */
  lookups: JsonMap[];
  context: RenderContext;
  parsed: Map<string, Doc[]>;
  committed: Committed;
}

const has = (sets: ReadonlySet<string>[]) => (word: string) => sets.some((words) => words.has(word));

export const templateWordsOf = ({ chart }: Revision): Set<string> =>
  new Set(
    getList(chart, 'templates').flatMap((file) =>
      wordsIn(Buffer.from(getText(file, 'data') ?? '', 'base64').toString()),
    ),
  );

/** The values of the labels that name a chart's version, and Helm itself. */
export function namesOfChart(metadata: Maybe): string[] {
  const [name, version, appVersion] = ['name', 'version', 'appVersion'].map((key) => String(get(metadata, key) ?? ''));
  return ['Helm', `${name}`, `${version}`, `${appVersion}`, `${name}-${version}`.replaceAll('+', '_')];
}

const isPostRendered = ({ real: { release } }: Twin) =>
  release.args.privileged.postRenderer !== undefined || release.postRender?.isPublic === false;

/** With `docs`: whether it takes a render to tell where in those objects. */
function hasPrivateInputs(twin: Twin, { lookups, revision }: Inputs, docs?: Doc[]): boolean {
  const { real } = twin;
  if (twin.source !== real || isPostRendered(twin)) return true;
  return (
    lookups.length > 0 && real.traits.usesLookup && (docs?.some((doc) => mayHoldLookups(real, doc, revision)) ?? true)
  );
}

async function renderTwin(twin: Twin, { context, committed }: Inputs): Promise<string> {
  const isPublicWord = has(twin.words());
  const onLookup = (found: JsonMap) => disguiseLookup(found, isPublicWord).twin;
  const manifest = await render(twin.source, { ...context, online: context.online && { ...context.online, onLookup } });
  if (!isPostRendered(twin)) return manifest;
  // A post-renderer can read anything, and adds the same to both renders.
  const { words } = await committed.text();
  return disguiseWords(manifest, (word) => words.has(word) || isPublicWord(word));
}

/** Undefined if the chart refuses the stand-ins. */
async function renderTwinObjects(twin: Twin, inputs: Inputs): Promise<Doc[] | undefined> {
  const { chart, values, defaults } = twin.source;
  const parse = async () => [
    ...parseManifest(await renderTwin(twin, inputs), chart.name, inputs.parsed),
    ...crdFiles(chart, mergeValues(defaults, values.merged)).flatMap(([name, content]) =>
      parseManifest(decodeText(content), name, inputs.parsed),
    ),
  ];
  const objects = await attempt(parse());
  return objects instanceof UserError ? undefined : objects;
}

const twinsBySide = new WeakMap<Side, Promise<Twin>>();
const objectsByTwin = new WeakMap<Twin, Promise<Doc[] | undefined>>();

const twinFor = (side: Side, inputs: Inputs) => cached(twinsBySide, side, () => twinOf(side, inputs));
const twinObjects = (twin: Twin, inputs: Inputs) => cached(objectsByTwin, twin, () => renderTwinObjects(twin, inputs));

/** Finds an object in another render: by its name or, where that is private or generated, by its template. */
function counterparts<T extends Doc>(ours: Doc[], theirs: T[]): (doc: Doc) => T | undefined {
  const keyOf = (doc: Doc) => [doc.kind, getText(doc.body, 'metadata', 'namespace'), doc.name, doc.hook].join();
  const originOf = (doc: Doc) => `${doc.source} ${doc.kind}`;
  const ourKeys = new Set(ours.map(keyOf));
  const byKey = new Map(theirs.map((doc) => [keyOf(doc), doc]));
  const strays = groupBy(
    theirs.filter((doc) => !ourKeys.has(keyOf(doc))),
    originOf,
  );
  for (const doc of ours.filter((own) => !byKey.has(keyOf(own)))) {
    const stray = strays.get(originOf(doc))?.shift();
    if (stray) byKey.set(keyOf(doc), stray);
  }
  return (doc) => byKey.get(keyOf(doc));
}

type WitnessOf = (plan: ResourcePlan) => Witness[];

async function witnessesOf(
  name: 'head' | 'base',
  twin: Twin,
  sets: ReleaseObjects,
  inputs: Inputs,
  plans: ResourcePlan[],
): Promise<WitnessOf> {
  const objectsOf = ({ objects, crds }: Manifest) => [...objects, ...crds];
  const own = objectsOf(sets[name]);
  const byId = new Map(own.map((doc) => [doc.id, doc]));
  const renamedFrom = counterparts(objectsOf(sets.head), own);
  const docOf = (plan: ResourcePlan) => byId.get(plan.doc.id) ?? renamedFrom(plan.doc);
  const docs = plans.flatMap((plan) => docOf(plan) ?? []);
  if (!hasPrivateInputs(twin, inputs, docs)) {
    return (plan) => {
      const real = plan.states[name];
      const doc = docOf(plan);
      const hasPrivateDigests = doc && inputs.lookups.length > 0 && hashesLookups(twin.real, doc);
      return [{ real, twin: real && hasPrivateDigests ? withOtherDigests(real, has(twin.words())) : real }];
    };
  }
  const twinDocOf = counterparts(own, (await twinObjects(twin, inputs)) ?? []);
  return (plan) => {
    const real = plan.states[name];
    const doc = docOf(plan);
    const other = doc && twinDocOf(doc);
    if (!other) return [{ real, twin: undefined }];
    return [{ real, twin: other.body === doc.body ? real : normalize(other.body, sets.kindSchemaOf(plan.doc)) }];
  };
}

/** Whether a plan shows old text, apart from images, which are public by their type. */
const showsOldText = ({ changes }: ResourcePlan) =>
  changes.some(({ before, path }) => before !== undefined && path.at(-1) !== 'image');

const effective = ({ defaults, values }: Side) => mergeValues(defaults, values.merged);

async function traceValues(
  values: ValuesPlan | undefined,
  twins: Twin[],
  words: () => ReadonlySet<string>[],
  inputs: Inputs,
) {
  if (!values?.changes.length) return { witnesses: [], privateTexts: [], declaredTexts: [] };
  const sides = twins.map((twin) => {
    const real = effective(twin.real);
    return { real, twin: twin.source === twin.real ? real : effective(twin.source) };
  });
  const encrypted = twins.flatMap(({ real }) => real.values.encrypted.map(({ value }) => String(value)));
  const rules = {
    known: sides.map(({ real, twin }) => publicPart(real, twin)),
    isPublicWord: (word: string) => has(words())(word),
    isChoice: (key: string, value: string) => twins.some(({ source }) => choicesOf(source.chart)(key, value)),
    isDeclared: declaredBy(inputs.publicValues),
    encrypted: new Set(encrypted),
  };
  const stored = await disguiseValues(values.before, rules, inputs.committed);
  return { ...stored, witnesses: [...sides, { real: values.before, twin: stored.twin }] };
}

async function twinsOf(inputs: Inputs): Promise<{ head?: Twin; base?: Twin; all: Twin[] }> {
  const head = inputs.head && (await twinFor(inputs.head, inputs));
  const base = inputs.base && (await twinFor(inputs.base, inputs));
  return { head, base, all: [...new Set([head, base])].filter((twin) => twin !== undefined) };
}

function provenanceOf(twins: Twin[], words: ReadonlySet<string>[], objects: Placed[], inputs: Inputs): Provenance {
  const { revision, context, lookups } = inputs;
  const charts = [revision?.chart.metadata, ...twins.map(({ real }) => real.chart.raw)].filter(isMap);
  const names = [
    ...twins.map(({ real }) => real.release.name),
    context.namespace,
    ...charts.flatMap(namesOfChart),
    ...objects.flatMap(({ name, kind }) => [name, kind]),
  ];
  return {
    publicWords: words,
    privateTexts: [
      ...twins.flatMap((twin) => twin.privateTexts),
      ...lookups.flatMap((found) => disguiseLookup(found, has(words)).privateTexts),
    ],
    declaredWords: new Set(),
    names: new Set(names),
  };
}

async function tracePlan(
  inputs: Inputs,
  sets: ReleaseObjects,
  plans: ResourcePlan[],
  values?: ValuesPlan,
): Promise<Trace> {
  const twins = await twinsOf(inputs);
  const storedChart = inputs.trustsStoredChart ? inputs.revision : undefined;
  const words = once(() => [
    ...twins.all.flatMap((twin) => twin.words()),
    ...(storedChart ? [templateWordsOf(storedChart)] : []),
  ]);
  const needsBase = twins.base && !sets.base.standIn && plans.some(showsOldText);
  const [stored, ...sources] = await Promise.all([
    traceValues(values, twins.all, words, inputs),
    twins.head && plans.length ? witnessesOf('head', twins.head, sets, inputs, plans) : undefined,
    needsBase && twins.base !== twins.head ? witnessesOf('base', twins.base as Twin, sets, inputs, plans) : undefined,
  ]);
  if (storedChart) sources.push(({ states }) => [{ real: states.stored, twin: undefined }]);

  const changes = [...plans.flatMap((plan) => plan.changes), ...(values?.changes ?? [])];
  const isPlain =
    !sets.base.standIn &&
    !twins.all.some((twin) => hasPrivateInputs(twin, inputs)) &&
    changes.every(({ cause, drift }) => cause === 'pr' && !drift);
  const objects = [...sets.stored, ...sets.base.objects, ...sets.head.objects];
  const provenance = provenanceOf(twins.all, isPlain ? [] : words(), objects, inputs);
  return {
    provenance: {
      ...provenance,
      privateTexts: [...provenance.privateTexts, ...stored.privateTexts],
      declaredWords: new Set(stored.declaredTexts.flatMap(wordsIn)),
    },
    objects: new Map(plans.map((plan) => [plan.doc, sources.flatMap((witnessOf) => witnessOf?.(plan) ?? [])])),
    values: stored.witnesses,
    isPlain,
  };
}

/** What is needed to tell Helm's own words in a failed render's error from the private inputs that it echoes. */
async function traceError(inputs: Inputs): Promise<Echo | undefined> {
  const { head, base, all } = await twinsOf(inputs);
  const failed = head ?? base;
  if (!failed || !hasPrivateInputs(failed, inputs)) return undefined;
  const result = await attempt(renderTwin(failed, inputs));
  const fileNames = new Set(wordsIn([...failed.source.chart.files.keys()].join()));
  const provenance = provenanceOf(all, [...failed.words(), fileNames], [], inputs);
  return { provenance, twin: result instanceof UserError ? result.message : undefined };
}

async function inputsOf(known: Observation, helm: Helm, engine: Engine): Promise<Inputs> {
  const { snapshot, target } = known;
  return {
    head: known.head,
    base: known.base,
    revision: known.history?.baseline,
    trustsStoredChart: !target.base && engine.base === engine.head,
    publicValues: releaseOf(target).publicValues,
    lookups: snapshot.lookups,
    context: renderContextOf(known, helm, engine, () => undefined),
    parsed: known.parsed,
    committed: await engine.committed(),
  };
}

/** Starts the renders that `traceRelease` will need for a changed release, so that they run beside the other renders. */
export function prepareTrace(known: Observation, engine: Engine, changed: Doc[]): void {
  const prepare = async () => {
    if (!known.head) return;
    const inputs = await inputsOf(known, await engine.helm(), engine);
    const needed = (await twinsOf(inputs)).all.filter((twin) => hasPrivateInputs(twin, inputs, changed));
    await Promise.all(needed.map((twin) => twinObjects(twin, inputs)));
  };
  // `traceRelease` awaits the same work, and gets the error.
  prepare().catch(() => {});
}

/** Undefined if there is nothing that could repeat a private input. */
export async function traceRelease(plan: ReleasePlan, known: Observation, engine: Engine): Promise<Trace | undefined> {
  if (!known.helm) return undefined;
  const inputs = await inputsOf(known, known.helm, engine);
  if (plan.objects) return tracePlan(inputs, plan.objects, plan.resources, plan.values);
  const echo = known.snapshot.failure?.from === 'helm' ? await traceError(inputs) : undefined;
  return echo && { provenance: nothingKnown, objects: new Map(), values: [], isPlain: true, echo };
}
