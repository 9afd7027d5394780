import { digest } from '../../model/bytes.ts';
import { get, getList, getMap, getText, type JsonMap, toJson } from '../../model/data/json.ts';
import { type HelmArgs, parseHelmArgs } from '../../model/helm-args.ts';
import { type CrdPolicy, type FluxSettings, newRelease, type Release } from '../../model/release.ts';
import type { Entry } from '../flux.ts';
import { addressOf, chartReferenceOf } from './chart.ts';
import { type Applied, idOf } from './objects.ts';
import { valuesSourcesOf } from './values.ts';
import type { Walker } from './walk.ts';

/* A HelmRelease's settings, with helm-controller's defaults. */

const LONGEST_NAME = 53;

function releaseNameOf({ name, body }: Applied): string {
  const { releaseName, targetNamespace } = getMap(body, 'spec');
  const full = String(releaseName || (targetNamespace ? `${targetNamespace}-${name}` : name));
  return full.length > LONGEST_NAME ? `${full.slice(0, 40)}-${digest(full).slice(0, 12)}` : full;
}

function crdPolicyOf(action: JsonMap): CrdPolicy | undefined {
  if (action.crds === 'Skip') return undefined;
  return action.crds === 'CreateReplace' ? 'replace' : 'create';
}

const argsOf = (action: JsonMap): HelmArgs => ({
  ...parseHelmArgs([]),
  reuse: action.preserveValues === true ? 'reuse-values' : 'reset-values',
  takeOwnership: action.disableTakeOwnership !== true,
  forceConflicts: true,
  forceReplace: action.force === true,
  noHooks: action.disableHooks === true,
  skipSchemaValidation: action.disableSchemaValidation === true,
});

function installArgsOf(spec: JsonMap): HelmArgs {
  const install = getMap(spec, 'install');
  return {
    ...argsOf(install),
    serverSide: install.serverSideApply !== false,
    skipCrds: install.crds === 'Skip',
    createNamespace: install.createNamespace === true && Boolean(spec.targetNamespace),
  };
}

function upgradeArgsOf(spec: JsonMap): HelmArgs {
  const upgrade = getMap(spec, 'upgrade');
  const mode = getText(upgrade, 'serverSideApply') ?? 'auto';
  return { ...argsOf(upgrade), serverSide: mode === 'auto' ? undefined : mode === 'enabled' };
}

function settingsOf({ body, namespace }: Applied, template: JsonMap): FluxSettings {
  const spec = getMap(body, 'spec');
  const ignores = getList(spec, 'driftDetection', 'ignore').map((rule) => ({
    paths: getList(rule, 'paths').map(String),
    target: getMap(rule, 'target'),
  }));
  return {
    storageNamespace: getText(spec, 'storageNamespace') ?? namespace,
    installArgs: installArgsOf(spec),
    crds: { install: crdPolicyOf(getMap(spec, 'install')), upgrade: crdPolicyOf(getMap(spec, 'upgrade')) },
    driftIgnores: get(spec, 'driftDetection', 'mode') === 'enabled' ? ignores : undefined,
    valuesFiles: getList(template, 'valuesFiles').map(String),
    ignoresMissingValuesFiles: template.ignoreMissingValuesFiles === true,
  };
}

/** As much as tells whether the change affects it. This reads nothing from the cluster. */
export function listedRelease(object: Applied, { environment, context }: Entry, walker: Walker): Release {
  const { applied } = walker.objects;
  const spec = getMap(object.body, 'spec');
  const reference = chartReferenceOf(object, walker.objects);
  const sourceSpec = applied.get(idOf(reference.source))?.body.spec;
  const found = addressOf(reference, sourceSpec, walker);
  const { stamp, ...address } = typeof found === 'string' ? { chart: '', repo: '', stamp: undefined } : found;
  const flux = { ...settingsOf(object, reference.template), stamp };
  const data = valuesSourcesOf(object)
    .map((source) => applied.get(idOf(source))?.body)
    .map((body) => [body?.data, body?.stringData]);
  const isSuspended = spec.suspend === true || object.owner.isSuspended;
  return newRelease({
    name: releaseNameOf(object),
    namespace: getText(spec, 'targetNamespace') ?? object.namespace,
    environment,
    context,
    ...address,
    args: upgradeArgsOf(spec),
    tool: 'flux',
    flux,
    remarks: isSuspended ? ['suspended'] : [],
    listed: {
      inputs: reference.source.kind === 'GitRepository' ? flux.valuesFiles : [],
      digest: digest(toJson([idOf(object), spec, reference.template, sourceSpec, data, object.problem?.message])),
    },
  });
}
