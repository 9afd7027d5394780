import { readdirSync, readFileSync } from 'node:fs';
import path from 'node:path';
import pLimit from 'p-limit';
import { isSealed } from '../../adapters/helm/encrypted.ts';
import { groupBy } from '../../model/data/collections.ts';
import { get, isMap, type Json, type JsonMap, type Maybe, mapValues, toJson } from '../../model/data/json.ts';
import { attempt, UserError } from '../../model/errors.ts';
import type { Gap } from '../../model/gap.ts';
import { chartAddress, type Release, type Remark } from '../../model/release.ts';
import { MARK, markFor } from '../../model/values.ts';
import { gapOfError } from '../source.ts';
import { type Attempt, type Handed, handOver } from './hand-over.ts';
import { type Listed, prepareHooksIn } from './list.ts';

type Group = [Listed, ...Listed[]];

const hasHooks = ({ spec }: Listed) => prepareHooksIn(spec.state.body).length + prepareHooksIn(spec.body).length > 0;
const variablesOf = ({ job }: Listed) => Object.values(job.program.variables).flatMap((value) => value?.trim() || []);

/** From the one that is most like the deploy, to the one that needs least. */
async function attemptsFor(group: Group): Promise<Attempt[]> {
  const mayUseRefs = group.some((listed) => listed.hasSecrets) && (await group[0].job.copies.hasRefs());
  return (group.some(hasHooks) ? [true, false] : [false]).flatMap((runsPrepareHooks) =>
    (mayUseRefs ? [true, false] : [false]).map(
      (resolvesRefs): Attempt => ({ runsPrepareHooks, resolvesRefs, decrypts: true, salt: 'a' }),
    ),
  );
}

/** Replaces each value that another tree does not have in the same place. */
function whereDifferent(value: Json, other: Maybe, replace: (leaf: Json) => Json): Json {
  if (isMap(value)) return mapValues(value, (child, key) => whereDifferent(child, get(other, key), replace));
  if (!Array.isArray(value)) return value === other ? value : replace(value);
  return value.map((item, i) => whereDifferent(item, Array.isArray(other) ? other[i] : undefined, replace));
}

/** The same release with other marks for the secrets that were not read, and with marks for all secrets. */
interface Probes {
  resalted?: Handed;
  sealed?: Handed;
}

function valuesOf({ upgrade }: Handed, { resalted, sealed }: Probes) {
  // A template may have encoded a mark beyond recognition.
  const remark = (leaf: Json) => (isSealed(String(leaf)) ? leaf : markFor(String(leaf)));
  const values = resalted ? whereDifferent(upgrade.values, resalted.upgrade.values, remark) : upgrade.values;
  const secrets: string[] = [];
  whereDifferent(values, sealed ? sealed.upgrade.values : values, (leaf) => secrets.push(String(leaf)));
  return { values: values as JsonMap, secrets };
}

const hasMarks = (folder: string) =>
  readdirSync(folder, { recursive: true, withFileTypes: true }).some(
    (entry) => entry.isFile() && readFileSync(path.join(entry.parentPath, entry.name)).includes(MARK),
  );

function chartOf({ release }: Listed, { upgrade, standIn, folder }: Handed, hasRunHooks: boolean): Partial<Release> {
  const { chart, version } = upgrade;
  if (!path.isAbsolute(chart)) return { repo: undefined, ...chartAddress(chart, standIn.repositories), version };
  if (`${chart}/`.startsWith(`${folder}/`) && !hasRunHooks)
    return { chart: path.relative(folder, chart) || '.', repo: undefined };
  const isRemote = release.repo !== undefined || release.chart.includes('://');
  return { built: { folder: chart, isDownloaded: isRemote || standIn.isDownloaded(chart) } };
}

function releaseOf(listed: Listed, handed: Handed, probes: Probes, used: Attempt): Release {
  const { upgrade, standIn, folder, built, postRender } = handed;
  const chart = chartOf(listed, handed, used.runsPrepareHooks);
  const { privileged } = upgrade.args;
  const remarks: Remark[] = [];
  if (hasHooks(listed) && !used.runsPrepareHooks) remarks.push('prepare-hook-failed');
  const isMarked =
    toJson(handed.patches).includes(MARK) || (chart.built?.isDownloaded === false && hasMarks(chart.built.folder));
  if (isMarked) remarks.push('manifests-hold-secrets');
  const { values, secrets } = valuesOf(handed, probes);
  // Without a probe, whatever was decrypted may be anywhere.
  const decrypted = probes.sealed ? [] : [...built.standIn.secrets, ...standIn.secrets];
  return {
    ...listed.release,
    ...chart,
    context: listed.job.entry.context ?? upgrade.context,
    args: {
      ...upgrade.args,
      privileged: { ...privileged, postRenderer: privileged.postRenderer?.replace(folder, '.') },
    },
    repositories: standIn.repositories,
    given: {
      values,
      secrets,
      integers: upgrade.integers,
      variables: [...variablesOf(listed), ...decrypted],
      unread: [],
    },
    postRender,
    remarks,
  };
}

async function finishWith(group: Group, used: Attempt): Promise<Release[]> {
  const handed = await handOver(group, used);
  const probe = async (isNeeded: boolean, changes: Partial<Attempt>) => {
    const result = isNeeded ? await attempt(handOver(group, { ...used, ...changes, salt: 'b' })) : [];
    return result instanceof UserError ? [] : result;
  };
  const hasSecrets = group.some((listed) => listed.hasSecrets);
  const hasUnreadRefs = !used.resolvesRefs && (await group[0].job.copies.hasRefs());
  const hasUnread =
    hasUnreadRefs || handed.some(({ built, standIn }) => built.standIn.hasUnreadSecrets || standIn.hasUnreadSecrets);
  const [resalted, sealed] = await Promise.all([
    probe(hasSecrets && hasUnread, {}),
    probe(hasSecrets, { resolvesRefs: false, decrypts: false }),
  ]);
  return group.map((listed, i) =>
    releaseOf(listed, handed[i] as Handed, { resalted: resalted[i], sealed: sealed[i] }, used),
  );
}

/** Releases go through helmfile together. If that fails, each goes alone, so that one's fault is not another's. */
async function finishGroup(group: Group): Promise<(Release | Gap)[]> {
  const attempts = await attemptsFor(group);
  const errors: UserError[] = [];
  for (const used of group.length > 1 ? attempts.slice(0, 1) : attempts) {
    const result = await attempt(finishWith(group, used));
    if (!(result instanceof UserError)) return result;
    errors.push(result);
  }
  if (group.length > 1) return (await pLimit(3).map(group, (listed) => finishGroup([listed]))).flat();
  // If it fails without its hooks too, it may need them, and their error says more.
  const error = errors[attempts.findIndex(({ resolvesRefs }) => !resolvesRefs)] as UserError;
  const [listed] = group;
  return [await gapOfError(error, [...variablesOf(listed), ...listed.built.standIn.secrets], listed.job.engine)];
}

export async function finishReleases(all: Listed[]): Promise<(Release | Gap)[]> {
  const states = [...new Set(all.map(({ spec }) => spec.state))];
  const groups = groupBy(
    all.filter(({ release }) => !release.uninstall),
    (listed) => `${states.indexOf(listed.spec.state)} ${hasHooks(listed)} ${listed.hasSecrets}`,
  );
  const finished = new Map<Listed, Release | Gap | undefined>();
  await pLimit(4).map(groups.values(), async (group) => {
    const results = await finishGroup(group);
    for (const [i, listed] of group.entries()) finished.set(listed, results[i]);
  });
  return all.map((listed) => finished.get(listed) ?? listed.release);
}
