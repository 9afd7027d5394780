import pLimit from 'p-limit';
import { DORMANT_PREPARE } from '../../adapters/helmfile/copies.ts';
import type { Secrecy } from '../../adapters/helmfile/stand-in-helm.ts';
import { filesOfKustomization } from '../../adapters/kustomize.ts';
import { withoutScratchPaths } from '../../adapters/system/cleanup.ts';
import { digest } from '../../model/bytes.ts';
import { getList, getMap, getText, isMap, type Json, type JsonMap, toJson } from '../../model/data/json.ts';
import { attempt, UserError } from '../../model/errors.ts';
import { chartAddress, newRelease, type Release } from '../../model/release.ts';
import { MARK } from '../../model/values.ts';
import {
  addressesOf,
  type Built,
  buildStates,
  checkEnvironment,
  inRepository,
  type Job,
  repositoriesIn,
  type Spec,
  specsOf,
} from './states.ts';

/* Finds a helmfile's releases and what each is made from, with no hook, download or vault. */

export const FOR_LISTING: Secrecy = { resolvesRefs: false, decrypts: true, salt: 'a' };
export const PATCHES = ['jsonPatches', 'strategicMergePatches', 'transformers'];

export interface Listed {
  release: Release;
  job: Job;
  built: Built;
  spec: Spec;
  /** It may depend on a `ref+` value or an encrypted file. */
  hasSecrets: boolean;
}

export const prepareHooksIn = (holder: JsonMap): JsonMap[] =>
  getList(holder, 'hooks')
    .filter(isMap)
    .filter((hook) => getList(hook, 'events').some((event) => event === DORMANT_PREPARE || event === 'prepare'));

/** Each release with its values rendered. One whose templates fail is left out, and must not take the others with it. */
async function embedded(job: Job, listed: Spec[]): Promise<Map<string, JsonMap>> {
  const templated = listed.filter(({ body }) => isTemplated(body));
  if (!templated.length && !(await job.copies.hasRefs())) return new Map();
  const embed = async (selectors?: string[]) => {
    const built = await attempt(buildStates(job, FOR_LISTING, ['--embed-values'], selectors));
    return built instanceof UserError ? undefined : specsOf(built.states);
  };
  const separately = async () => {
    const names = new Set(templated.map(({ body }) => `name=${body.name}`));
    return (await pLimit(4).map(names, (name) => embed([name]))).flatMap((found) => found ?? []);
  };
  const specs = (await embed()) ?? (await separately());
  return new Map(specs.map(({ key, body }) => [key, body]));
}

const isTemplated = (value: Json) => toJson(value).includes('.gotmpl');

function inputsOf({ state, body }: Spec, whole: string, job: Job, folder: string): string[] {
  const prefix = getText(body, 'valuesPathPrefix') ?? '';
  const texts = (...lists: Json[][]) => lists.flat().filter((item) => typeof item === 'string');
  const hooks = [...prepareHooksIn(state.body), ...prepareHooksIn(body)];
  const named = [
    ...texts(getList(body, 'values'), getList(body, 'secrets')).map((file) => prefix + file),
    ...texts(...PATCHES.map((key) => getList(body, key))),
    ...texts(getList(body, 'set').map((set) => getText(set, 'file') ?? null)),
    ...texts(getList(body, 'dependencies').map((dependency) => getText(dependency, 'chart') ?? null)),
    ...texts([body.postRenderer ?? getText(state.body, 'helmDefaults', 'postRenderer') ?? null]),
    ...texts(...hooks.map((hook) => [hook.command ?? null, ...getList(hook, 'args')])),
    ...[...whole.matchAll(/ref-(?:file|sops):\/\/([^\s"#?+]+)/g)].map(([, file]) => file ?? ''),
  ];
  // A pattern stands for its folder.
  const files = named.flatMap((name) => inRepository(name.replace(/[^/]*[*?[].*/s, ''), state, folder) ?? []);
  return [...new Set(files)].filter((file) => file !== '.' && job.copies.tree.typeAt(file));
}

function addressOf({ state, body }: Spec, built: Built, job: Job): Pick<Release, 'chart' | 'repo'> {
  const chart = getText(body, 'chart') ?? getText(body, 'directory') ?? '';
  const local = inRepository(chart, state, built.folder);
  const isLocal =
    local !== undefined && (/^[./]/.test(chart) || chart.split('/').length !== 2 || job.copies.tree.typeAt(local));
  const repositories = addressesOf(repositoriesIn(built.states, state));
  const isInRepository = repositories.some(({ name }) => chart.startsWith(`${name}/`));
  return isLocal && !isInRepository ? { chart: local } : chartAddress(withoutScratchPaths(chart), repositories);
}

async function describe(spec: Spec, values: JsonMap | undefined, built: Built, job: Job): Promise<Listed> {
  const { state, body } = spec;
  const { environment, context } = job.entry;
  const { tree } = job.copies;
  const address = addressOf(spec, built, job);
  const isManifests =
    !address.repo && tree.typeAt(address.chart) === 'folder' && !tree.list(address.chart).has('Chart.yaml');
  // These templates are not rendered by `build`, so all that they could read counts.
  const readsEnvironment =
    (!values && isTemplated(body)) ||
    PATCHES.some((key) => isTemplated(body[key] ?? null)) ||
    (isManifests && tree.find(address.chart, /\.gotmpl$/).length > 0);
  const { helmDefaults, apiVersions, kubeVersion, renderedvalues } = state.body;
  const { unreadSwitches, hasSecrets } = built.standIn;
  const whole = withoutScratchPaths(
    toJson([
      body,
      (isTemplated(body) || toJson(values).includes(MARK)) && values,
      helmDefaults,
      apiVersions,
      kubeVersion,
      unreadSwitches.toSorted(),
      readsEnvironment && renderedvalues,
    ]),
  );
  const ownContext =
    getText(body, 'kubeContext') ??
    getText(getMap(state.body, 'environments'), environment ?? 'default', 'kubeContext') ??
    getText(helmDefaults, 'kubeContext');
  const bases = isManifests ? await attempt(filesOfKustomization(tree, address.chart)) : [];
  const release = newRelease({
    name: getText(body, 'name') ?? '',
    namespace: getText(body, 'namespace'),
    environment,
    context: context ?? ownContext,
    ...address,
    version: body.version?.toString(),
    uninstall: body.installed === false,
    tool: 'helmfile',
    listed: {
      inputs: [...inputsOf(spec, whole, job, built.folder), ...(bases instanceof UserError ? [] : bases)],
      digest: digest(whole),
    },
  });
  const mayUseRefs = values ? whole.includes(MARK) : await job.copies.hasRefs();
  return { release, job, built, spec, hasSecrets: hasSecrets || mayUseRefs || getList(body, 'secrets').length > 0 };
}

export async function listReleases(job: Job): Promise<Listed[]> {
  const built = await buildStates(job, FOR_LISTING);
  await checkEnvironment(job, built);
  const specs = specsOf(built.states);
  const values = await embedded(job, specs);
  return Promise.all(specs.map((spec) => describe(spec, values.get(spec.key), built, job)));
}
