import { posix } from 'node:path';
import type { Tree } from '../../adapters/git/tree.ts';
import { trimSlashes } from '../../model/address.ts';
import { decodeText, digest } from '../../model/bytes.ts';
import { getList, getMap, getText, isMap, type Json, type JsonMap, parseJson, toJson } from '../../model/data/json.ts';
import { FileError, UserError } from '../../model/errors.ts';
import type { Gap } from '../../model/gap.ts';
import { type HelmArgs, parseHelmArgs } from '../../model/helm-args.ts';
import { limits } from '../../model/limits.ts';
import { chartAddress, isRemote, newRelease, type Release } from '../../model/release.ts';
import type { Config } from '../config/schema.ts';
import { Footprints } from '../footprint.ts';
import { placeKey, touchTest } from '../select.ts';
import { contextOf, type Listing, type PlanRequest } from '../source.ts';
import { type Attributes, holdsAt, valuesOf } from './values.ts';

type Entry = NonNullable<Config['terraform']>[number];

async function readPlan(tree: Tree, file: string): Promise<JsonMap> {
  const advice = 'Write it in an earlier step, with `terraform show -json PLANFILE`.';
  if (!tree.isFile(file)) throw new FileError(file, undefined, `there is no such plan. ${advice}`);
  const text = decodeText(await tree.read(file, limits.replyBytes));
  let plan: Json = null;
  try {
    // The wrapper of hashicorp/setup-terraform prints its own lines around it.
    plan = parseJson(/^\{"format_version".*/m.exec(text)?.[0] ?? text);
  } catch {
    // Reported below, without a word of it: a plan holds secrets in clear.
  }
  if (!isMap(plan) || !getText(plan, 'format_version')?.startsWith('1.') || 'values' in plan)
    throw new FileError(file, undefined, `is not a plan in JSON format 1. ${advice}`);
  if (plan.errored === true)
    throw new FileError(file, undefined, 'is incomplete, because Terraform failed to make it.');
  return plan;
}

function addressOf(resource: JsonMap, folder: string, tree: Tree): Pick<Release, 'chart' | 'repo'> {
  const chart = getText(resource, 'chart') ?? '';
  const repository = trimSlashes(getText(resource, 'repository'));
  if (chart.includes('://')) return { chart };
  if (repository.startsWith('oci://')) return { chart: `${repository}/${chart}` };
  if (repository.includes('://')) return { chart, repo: repository };
  const given = repository && !chart.includes('/') ? `${repository}/${chart}` : chart;
  const local = posix.isAbsolute(given) ? posix.relative(tree.root, given) : posix.join(folder, given);
  const isLocal = /^[./]/.test(given) || tree.typeAt(local) !== undefined;
  return isLocal ? { chart: local.replace(/(?<=.)\/$/, '') } : chartAddress(given, []);
}

function argsOf(resource: JsonMap): HelmArgs {
  const postRender = isMap(resource.postrender) ? resource.postrender : getList(resource, 'postrender')[0];
  const reuse = resource.reuse_values === true ? 'reuse-values' : undefined;
  return {
    ...parseHelmArgs(resource.devel === true ? ['--devel'] : []),
    reuse: resource.reset_values === true ? 'reset-values' : reuse,
    takeOwnership: resource.take_ownership === true,
    forceReplace: resource.force_update === true,
    createNamespace: resource.create_namespace === true,
    noHooks: resource.disable_webhooks === true,
    skipCrds: resource.skip_crds === true,
    privileged: {
      postRenderer: getText(postRender, 'binary_path'),
      postRendererArgs: getList(postRender, 'args').map(String),
      enableDns: false,
    },
  };
}

function releaseOf(attributes: Attributes, entry: Entry, { workspace, settings }: PlanRequest): Release {
  const { values: resource } = attributes;
  const folder = entry.directory ?? posix.dirname(entry.plan);
  const args = argsOf(resource);
  const { postRenderer } = args.privileged;
  if (postRenderer?.startsWith('.')) args.privileged.postRenderer = `./${posix.join(folder, postRenderer)}`;
  const login = {
    username: getText(resource, 'repository_username'),
    password: getText(resource, 'repository_password'),
  };
  const flags = resource.pass_credentials === true ? ['--pass-credentials'] : [];
  return newRelease({
    name: getText(resource, 'name') ?? '',
    namespace: getText(resource, 'namespace') ?? 'default',
    environment: entry.environment,
    context: contextOf(settings.head, entry.environment),
    ...addressOf(resource, folder, workspace.head),
    version: getText(resource, 'version'),
    args,
    repositories: [{ url: getText(resource, 'repository') ?? String(resource.chart), ...login, flags }],
    dependencies: resource.dependency_update === true ? 'if-missing' : undefined,
    tool: 'terraform',
    given: valuesOf(attributes),
    listed: { inputs: [], digest: digest(toJson(resource)) },
  });
}

/** Without these there is no telling which release or chart it is. An unknown `version` is the newest. */
const IDENTITY = ['name', 'namespace', 'chart', 'repository'];

/** Adds one resource's change to the listing. */
async function addChange(resource: JsonMap, entry: Entry, listing: Listing & { gaps: Gap[] }, request: PlanRequest) {
  const change = getMap(resource, 'change');
  const address = String(resource.address);
  const actions = getList(change, 'actions');
  const sideOf = (name: 'before' | 'after'): Attributes => ({
    address,
    values: getMap(change, name),
    sensitive: change[`${name}_sensitive`],
    unknown: change[`${name}_unknown`],
  });
  const hidden = IDENTITY.find((key) => holdsAt(change.after_unknown, [key]) || holdsAt(change.after_sensitive, [key]));
  if (hidden) {
    const reason = `its \`${hidden}\` is sensitive, or is not known before the apply`;
    if (!actions.includes('no-op')) listing.gaps.push({ type: 'unplannable-release', name: address, reason });
    return;
  }
  const base = isMap(change.before) ? releaseOf(sideOf('before'), entry, request) : undefined;
  const head = isMap(change.after) ? releaseOf(sideOf('after'), entry, request) : undefined;
  if (base) listing.base.push(base);

  if (head && actions.includes('no-op')) {
    const { workspace } = request;
    const isEdited = !isRemote(head) && touchTest(workspace)(await new Footprints(workspace.head).of(head));
    listing.base.splice(-1, 1, { ...head, isIdle: true });
    listing.head.push({ ...head, isIdle: true, ...(isEdited && { remarks: ['chart-not-bumped'] }) });
    return;
  }
  const isReplacedInPlace = base && head && actions.includes('delete') && placeKey(base) === placeKey(head);
  if (base && actions.includes('delete'))
    listing.head.push({ ...base, uninstall: true, remarks: isReplacedInPlace ? ['reinstalled'] : [] });
  // Its unknown values are news, even where they stand in the same places as before.
  if (head && !isReplacedInPlace) listing.head.push({ ...head, remarks: [] });
}

export async function readPlans(entries: Entry[], empty: Listing, request: PlanRequest): Promise<Listing> {
  const listing = { ...empty, gaps: [] as Gap[] };
  const names = new Set<string>();
  const files = new Set(entries.map(({ plan }) => posix.normalize(plan)));
  for (const entry of entries) {
    try {
      const plan = await readPlan(request.workspace.head, entry.plan);
      for (const resource of getList(plan, 'resource_changes').filter(isMap)) {
        if (resource.type !== 'helm_release' || resource.mode !== 'managed' || resource.deposed) continue;
        names.add(String(resource.name));
        await addChange(resource, entry, listing, request);
      }
    } catch (error) {
      if (!(error instanceof UserError)) throw error;
      listing.gaps.push({ type: 'failure', failure: { from: 'input', message: error.message } });
      listing.isIncomplete = true;
    }
  }
  const roots = entries.map((entry) => entry.directory ?? posix.dirname(entry.plan));
  return {
    ...listing,
    covers: (kind, _file, name) => kind === 'helm_release' && names.has(name),
    // Terraform has read its values files itself, and its plan does not name them.
    reads: async (file) =>
      files.has(file) || roots.some((root) => file.startsWith(`${root}/`)) || (await isNamedByModule(file, request)),
  };
}

/** Whether any `.tf` file of the repository has a file's name in it. */
async function isNamedByModule(file: string, { workspace }: PlanRequest): Promise<boolean> {
  for (const module of await workspace.git.files('*.tf', '*.tofu')) {
    if (
      workspace.head.isFile(module) &&
      (await workspace.head.read(module, limits.valuesBytes)).includes(posix.basename(file))
    )
      return true;
  }
  return false;
}
