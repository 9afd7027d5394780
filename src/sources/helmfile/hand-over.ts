import { existsSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { runHelmfile } from '../../adapters/helmfile/program.ts';
import { type Secrecy, StandInHelm, type Upgrade } from '../../adapters/helmfile/stand-in-helm.ts';
import { folderWith } from '../../adapters/system/cleanup.ts';
import { cached } from '../../model/data/collections.ts';
import { buildMap, getList, getMap, getText, type JsonMap, toJson, without } from '../../model/data/json.ts';
import { toYaml } from '../../model/data/yaml.ts';
import { FileError } from '../../model/errors.ts';
import type { PostRender } from '../../model/release.ts';
import { FOR_LISTING, type Listed, PATCHES, prepareHooksIn } from './list.ts';
import {
  addressesOf,
  type Built,
  buildStates,
  type Job,
  repositoriesIn,
  type Spec,
  type State,
  specsOf,
} from './states.ts';

/*
 * Has `helmfile sync` hand some releases to a helm that only takes notes. It runs on a state with those releases alone
 * and without their hooks, so nothing else is pulled or started.
 */

export interface Attempt extends Secrecy {
  runsPrepareHooks: boolean;
}

export interface Handed {
  upgrade: Upgrade;
  standIn: StandInHelm;
  /** The copy that helmfile ran in, and the run that read its environment. */
  folder: string;
  built: Built;
  postRender?: PostRender;
  /** Its patches as the state has them. */
  patches: JsonMap;
}

/** They make helmfile render the chart, which needs the cluster. So they are applied to our own render instead. */
const AFTER_RENDER = [...PATCHES, 'forceNamespace'];
const SHARED_SETTINGS = [
  'helmDefaults',
  'namespace',
  'commonLabels',
  'apiVersions',
  'kubeVersion',
  'missingFileHandler',
  'missingFileHandlerConfig',
];
/** Applied already, or about other releases, or about watching the real deploy. */
const SPENT = /^(hooks|needs|condition|inherit|updateStrategy|\w+Template|track\w+)$/;

const builds = new WeakMap<Job, Map<string, Promise<Built>>>();

async function builtFor({ job, built }: Listed, { resolvesRefs, decrypts, salt }: Secrecy): Promise<Built> {
  const secrecy = { resolvesRefs: resolvesRefs && (await job.copies.hasRefs()), decrypts, salt };
  if (toJson(secrecy) === toJson(FOR_LISTING)) return built;
  return cached(
    cached(builds, job, () => new Map()),
    toJson(secrecy),
    () => buildStates(job, secrecy),
  );
}

let serial = 0;

/** Writes a state beside the one that it stems from, so that its paths still lead where they did. */
function writeState(job: Job, state: State, folder: string, content: JsonMap): string {
  const environment = job.entry.environment ?? 'default';
  const own = getMap(state.body, 'environments', environment);
  const environments = {
    [environment]: { ...buildMap(['kubeContext'], (key) => own[key]), values: [getMap(state.body, 'renderedvalues')] },
  };
  const file = path.resolve(folder, state.file, `../.helm-plan-${++serial}.yaml`);
  const settings = buildMap(SHARED_SETTINGS, (key) => state.body[key]);
  // helmfile looks for its top-level keys at the start of a line.
  const lines = (part: JsonMap) =>
    Object.entries(part)
      .map(([key, value]) => `${key}: ${toYaml(value)}\n`)
      .join('');
  writeFileSync(file, `${lines({ environments })}---\n${lines({ ...settings, ...content })}`);
  return file;
}

/** helmfile leaves a CRD in the manifest only if its template lies in `templates/crds/`. */
function chartThatRenders(manifest: string): Record<string, string> {
  const files: Record<string, string> = { 'Chart.yaml': 'apiVersion: v2\nname: rendered\nversion: 1.0.0\n' };
  for (const [i, text] of manifest.split(/^(?=---\n# Source: )/m).entries()) {
    const isInCrds = /^# Source: .*templates\/crds\//m.test(text);
    files[`documents/${i}`] = text;
    files[`templates/${isInCrds ? 'crds/' : ''}${i}.yaml`] = `{{ .Files.Get "documents/${i}" }}`;
  }
  return files;
}

/** helmfile's patches, transformers and forced namespace, applied by helmfile to a finished manifest. */
function patcher(job: Job, { state, body }: Spec, patches: JsonMap, folder: string): PostRender {
  return {
    id: toJson(patches),
    isPublic: false,
    rendersAsInstall: true,
    async run(manifest) {
      if (!/^[^#\s-]/m.test(manifest)) return manifest;
      const chart = folderWith('rendered', chartThatRenders(manifest));
      const release = {
        ...buildMap(['name', 'namespace', 'labels', 'missingFileHandler'], (key) => body[key]),
        ...patches,
        chart,
      };
      const file = writeState(job, state, folder, { helmDefaults: {}, releases: [release] });
      const args = [`--file=${file}`, `--kustomize-binary=${await job.kustomize()}`, 'template', '--skip-deps'];
      return runHelmfile(job.program, folder, args, job.helm.path);
    },
  };
}

const patchesOf = (body: JsonMap) => buildMap(AFTER_RENDER, (key) => body[key]);

function releaseFor({ body }: Spec, hooksOf: (holder: JsonMap) => JsonMap[]): JsonMap {
  const spent = Object.keys(body).filter((key) => SPENT.test(key));
  // helmfile's own render, which the patches are applied to, does not get `setString`.
  const isPatched = AFTER_RENDER.some((key) => key in body);
  return { ...without(body, [...spent, ...AFTER_RENDER, ...(isPatched ? ['setString'] : [])]), hooks: hooksOf(body) };
}

/** Each repository costs a call, so one is left out if it has no login and no release names it. */
function repositoriesFor(specs: Spec[], repositories: JsonMap[], job: Job): JsonMap[] {
  const charts = specs.flatMap(({ body }) =>
    [body, ...getList(body, 'dependencies')].map((item) => getText(item, 'chart')),
  );
  const isNeeded = (repository: JsonMap) =>
    Object.keys(repository).some((key) => key !== 'name' && key !== 'url' && key !== 'oci') ||
    Object.keys(job.program.variables).some((name) => name.endsWith('_USERNAME')) ||
    charts.some((chart) => chart?.startsWith(`${repository.name}/`));
  return repositories.filter(isNeeded).map((repository) => without(repository, ['managed']));
}

/** `group` holds releases of one state. */
export async function handOver(group: [Listed, ...Listed[]], attempt: Attempt): Promise<Handed[]> {
  const [{ job, spec: first }] = group;
  const built = await builtFor(group[0], attempt);
  const known = new Map(specsOf(built.states).map((spec) => [spec.key, spec]));
  const lost = (name: string) =>
    new FileError(first.state.file, undefined, `helmfile does not deploy the release "${name}" here.`);
  const specs = group.map(({ spec, release }) => known.get(spec.key) ?? raise(lost(release.name)));
  const { state } = specs[0] ?? first;

  const folder = attempt.runsPrepareHooks ? await job.copies.fresh(attempt) : built.folder;
  const hooksOf = (holder: JsonMap) =>
    attempt.runsPrepareHooks ? prepareHooksIn(holder).map((hook) => ({ ...hook, events: ['prepare'] })) : [];
  const repositories = repositoriesIn(built.states, state);
  const file = writeState(job, state, folder, {
    helmDefaults: buildMap(Object.keys(getMap(state.body, 'helmDefaults')), (key) =>
      SPENT.test(key) ? undefined : getMap(state.body, 'helmDefaults')[key],
    ),
    hooks: hooksOf(state.body),
    repositories: repositoriesFor(specs, repositories, job),
    releases: specs.map((spec) => releaseFor(spec, hooksOf)),
  });
  const hasKustomization = group.some(({ release }) =>
    existsSync(path.join(folder, release.chart, 'kustomization.yaml')),
  );
  const kustomize = hasKustomization ? [`--kustomize-binary=${await job.kustomize()}`] : [];
  const standIn = new StandInHelm(job.engine, job.helm, attempt, addressesOf(repositories));
  await runHelmfile(job.program, folder, [`--file=${file}`, ...kustomize, 'sync'], standIn);

  return specs.map((spec) => {
    const { name, namespace, kubeContext } = spec.body;
    const isOurs = (upgrade: Upgrade) =>
      upgrade.name === name && upgrade.namespace === namespace && (!kubeContext || upgrade.context === kubeContext);
    const upgrade = standIn.upgrades.find(isOurs) ?? raise(lost(String(name)));
    const patches = patchesOf(spec.body);
    const postRender = Object.keys(patches).length ? patcher(job, spec, patches, folder) : undefined;
    return { upgrade, standIn, folder, built, patches, postRender };
  });
}

function raise(error: Error): never {
  throw error;
}
