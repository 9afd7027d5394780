import { posix } from 'node:path';
import type { Engine } from '../adapters/engine.ts';
import { type Helm, HelmError } from '../adapters/helm/binary.ts';
import { fileOfSource } from '../adapters/helm/chart.ts';
import { docsOf } from '../adapters/helm/record.ts';
import { recordSize } from '../adapters/helm/record-size.ts';
import type { RenderContext } from '../adapters/helm/render.ts';
import { type History, readHistory } from '../adapters/helm/storage.ts';
import { predictedFailures, providedBy } from '../checks/failures.ts';
import {
  droppedValues,
  duplicates,
  releaseMissing,
  releaseState,
  releaseTooLarge,
  uncomparedValues,
} from '../checks/release.ts';
import { risksOf } from '../checks/risks.ts';
import { getList, getText, type JsonMap } from '../model/data/json.ts';
import { attempt, ClusterError, FileError, UserError } from '../model/errors.ts';
import type { Draft } from '../model/finding.ts';
import type { HelmArgs } from '../model/helm-args.ts';
import type { Doc } from '../model/objects/manifest.ts';
import type { ReleaseObjects, Upgrade } from '../model/plan.ts';
import { code } from '../model/prose.ts';
import { hasEffect } from '../model/report.ts';
import { withInstallChecksums } from '../plan/diff/checksums.ts';
import { flagNoise } from '../plan/diff/noise.ts';
import { planResources } from '../plan/resources.ts';
import type { PlannedRelease } from '../report/redactor.ts';
import { collectRelease } from '../report/release-secrets.ts';
import { isRemote, type Release } from '../sources/config/releases.ts';
import { releaseOf, type Target } from '../sources/select.ts';
import { findFailures } from './facts.ts';
import { locate, spotOfError } from './locate.ts';
import { Objects, type Online, type Render } from './objects.ts';
import { renderSides } from './renders.ts';
import { compareValues, isDeployedChart, loadSide, type Side } from './sides.ts';
import { type Inputs, traceError, traceRelease } from './trace.ts';

const nothing: Render = { objects: [], crds: [] };

function methodOf(args: HelmArgs, helm: Helm, history: History | undefined): Upgrade['method'] {
  if (helm.major === 3 && (args.serverSide !== undefined || args.forceConflicts)) {
    throw new UserError(
      '`--server-side` and `--force-conflicts` need Helm 4, and this is Helm 3. Set `helm-version` to what the deploy job uses.',
    );
  }
  const serverSide = helm.major > 3 && (args.serverSide ?? history?.newest.serverSide ?? true);
  if (serverSide && args.forceReplace && history)
    throw new UserError('Helm refuses `--force-replace` for a server-side release. Add `--server-side=false`.');
  if (!serverSide && args.forceConflicts)
    throw new UserError('Helm refuses `--force-conflicts` for a client-side release. Add `--server-side=true`.');
  return serverSide ? 'server-side' : args.forceReplace ? 'replace' : 'client-side';
}

export function errorFinding(error: UserError, source?: Side): Draft {
  if (error instanceof ClusterError) return { rule: 'cluster-error', message: error.message };
  if (error instanceof HelmError) {
    return {
      rule: 'render-error',
      message: 'Helm cannot render the chart:',
      detail: error.message,
      ...spotOfError(error.message, source?.chart),
    };
  }
  const [message = '', ...rest] = error.message.split('\n');
  const spot =
    error instanceof FileError
      ? { file: (source && fileOfSource(source.chart, error.file)) ?? error.file, line: error.line }
      : {};
  return { rule: 'render-error', message, detail: rest.join('\n') || undefined, ...spot };
}

/** Plans one release: reads its four sets of objects, and hands them to the pure core. */
class Planner {
  readonly #engine: Engine;
  readonly #release: Release;
  readonly #baseRelease: Release | undefined;
  readonly #lookups: JsonMap[] = [];
  #stored: Doc[] | undefined;
  readonly #parsed = new Map<string, Doc[]>();
  #online: Online | undefined;
  #history: History | undefined;
  #head: Side | undefined;
  #base: Side | undefined;

  constructor(engine: Engine, target: Target) {
    this.#engine = engine;
    this.#release = releaseOf(target);
    this.#baseRelease = target.base;
  }

  get #namespace(): string {
    return this.#release.namespace ?? this.#online?.cluster.namespace ?? 'default';
  }

  #result(
    rest: Pick<PlannedRelease, 'status' | 'findings'> & Partial<PlannedRelease>,
    sets?: ReleaseObjects,
  ): PlannedRelease {
    const { name, environment, context, chart, repo } = this.#release;
    const revision = this.#history?.baseline;
    const sources = [this.#base, this.#head].filter((source) => source !== undefined);
    const parts = {
      names: [name, this.#namespace, this.#head?.chart.name ?? ''],
      sources,
      revision,
      sets,
      stored: this.#stored ?? [],
      lookups: this.#lookups,
      privateTexts: rest.trace?.provenance.privateTexts ?? [],
    };
    const sealedValues = collectRelease(parts, this.#engine.secrets);
    return {
      name,
      environment,
      namespace: this.#namespace,
      cluster: this.#engine.clusters?.nameOf(context),
      chart: repo ? `${repo.replace(/\/$/, '')}/${chart}` : chart,
      chartVersion: {
        before: this.#online ? getText(revision?.chart, 'metadata', 'version') : this.#base?.chart.version,
        after: this.#head?.chart.version,
      },
      resources: [],
      sealedValues,
      ...rest,
    };
  }

  async #readCluster(): Promise<void> {
    const cluster = this.#engine.clusters?.open(this.#release.context);
    if (!cluster) return;
    const reading = readHistory(cluster.client, this.#release.namespace ?? cluster.namespace, this.#release.name);
    const [discovery, history] = await Promise.all([cluster.discovery(), reading]);
    this.#online = { cluster, discovery };
    this.#history = history;
  }

  async #loadSources(): Promise<void> {
    const { head, base } = this.#engine;
    const shared = { deployed: this.#history?.baseline.config, parsed: this.#parsed, decrypt: this.#engine.decrypt };
    const old =
      this.#baseRelease && !this.#baseRelease.uninstall
        ? await attempt(loadSide(this.#baseRelease, base, shared))
        : undefined;
    this.#base = old instanceof UserError ? undefined : old;
    if (this.#release.uninstall) return;
    const isSame = base === head && this.#base?.release === this.#release;
    this.#head = isSame ? this.#base : await loadSide(this.#release, head, shared);
  }

  #upgrade(helm: Helm): Upgrade {
    const { name, args, uninstall } = this.#release;
    const history = this.#history;
    const installed = this.#online ? history !== undefined : this.#base !== undefined;
    const method = this.#online && !uninstall ? methodOf(args, helm, history) : 'client-side';
    return {
      name,
      method,
      namespace: this.#namespace,
      operation: uninstall ? 'uninstall' : installed ? 'upgrade' : 'install',
      migrating: method === 'server-side' && !history?.baseline.serverSide,
      takeOwnership: args.takeOwnership,
      forceConflicts: args.forceConflicts,
      runsHooks: !args.noHooks,
      settled: history?.newest.status === 'deployed',
    };
  }

  #context(helm: Helm): RenderContext {
    const onLookup = (found: JsonMap) => {
      if (found.items === undefined || getList(found, 'items').length) this.#lookups.push(found);
      return undefined;
    };
    return {
      helm,
      namespace: this.#namespace,
      timeoutSeconds: this.#engine.timeoutSeconds,
      online: this.#online && { ...this.#online, history: this.#history, onLookup },
    };
  }

  async #inputs(helm: Helm): Promise<Inputs> {
    return {
      head: this.#head,
      base: this.#base,
      revision: this.#history?.baseline,
      trustsStoredChart: !this.#baseRelease && this.#engine.base === this.#engine.head,
      publicValues: this.#release.publicValues,
      lookups: this.#lookups,
      context: this.#context(helm),
      parsed: this.#parsed,
      committed: await this.#engine.committed(),
    };
  }

  async #plan(helm: Helm): Promise<PlannedRelease | undefined> {
    const online = this.#online;
    const history = this.#history;
    const release = this.#release;
    const deployed = history && docsOf(history.baseline, this.#parsed);
    this.#stored = deployed;
    await this.#loadSources();
    const source = this.#head ?? this.#base;
    if (release.uninstall && !(online ? history : source)) return undefined;

    const upgrade = this.#upgrade(helm);
    const objects = new Objects(upgrade, online);
    const context = this.#context(helm);
    const rendering =
      source && renderSides({ head: source, base: this.#base, stored: deployed, context, parsed: this.#parsed });
    const [rendered] = await Promise.all([rendering, (async () => objects.prefetch(deployed ?? []))()]);

    const stored = (online ? deployed : rendered?.base?.objects) ?? [];
    // Where the base side is unknown or broken, all that differs from the deployed release counts as this change's.
    const base =
      rendered?.base ?? (this.#baseRelease?.uninstall ? nothing : { objects: stored, crds: [], standIn: true });
    const sets = await objects.gather(stored, base, release.uninstall || !rendered ? nothing : rendered.head);
    const subject = { environment: release.environment, release: release.name };
    const values =
      this.#head && upgrade.operation === 'upgrade'
        ? compareValues(history?.baseline, this.#base, this.#head)
        : undefined;
    // The side that stands next to the deployed one. If its chart differs, a real edit may lie behind a checksum.
    const nearest = base.standIn ? this.#head : this.#base;
    const keepsGenerated =
      history?.baseline.version === 1 &&
      nearest?.traits.random &&
      nearest.traits.needsCluster &&
      isDeployedChart(nearest.chart, history.baseline);
    const planned = keepsGenerated
      ? withInstallChecksums(planResources(sets), values, base.standIn ? 'pr' : 'undeployed')
      : planResources(sets);
    const resources = planned.map((plan) => flagNoise(plan, subject, this.#engine.ignore));
    const createsNamespace = release.args.createNamespace;
    const [failed, trace, size] = await Promise.all([
      online
        ? findFailures(resources, sets, { online, redefined: objects.redefined, createsNamespace })
        : resources.flatMap((plan) => predictedFailures(plan, upgrade)),
      this.#engine.secrets.reveals ? undefined : traceRelease(await this.#inputs(helm), sets, resources, values),
      this.#head &&
        recordSize(this.#head.chart, this.#head.defaults, this.#head.values.merged, rendered?.head.text ?? ''),
    ]);
    const uncompared = uncomparedValues(
      this.#head?.values.encrypted ?? [],
      this.#base?.values.encrypted,
      Boolean(online),
    );

    const drafts = [
      ...failed,
      ...resources.flatMap(risksOf),
      ...duplicates(sets, helm.version),
      ...droppedValues(values),
      ...(history ? releaseState(history.newest, history.baseline.version, Date.now()) : []),
      ...(online && this.#isMissing() ? [releaseMissing(online.cluster.name, upgrade.namespace)] : []),
      ...(size ? releaseTooLarge(size) : []),
      ...uncompared,
      ...objects.findings,
    ];
    const files = new Map(resources.map(({ doc }) => [doc.source, source && fileOfSource(source.chart, doc.source)]));
    const statuses = {
      uninstall: 'removed',
      install: 'install',
      upgrade: resources.some(hasEffect) || uncompared.length ? 'upgrade' : 'unchanged',
    } as const;
    return this.#result(
      {
        status: statuses[upgrade.operation],
        findings: source ? await locate(drafts, resources, values?.changes ?? [], source, this.#engine) : drafts,
        provides: providedBy(sets, createsNamespace),
        uncompared: uncompared.length > 0,
        resources,
        values,
        files,
        trace,
      },
      sets,
    );
  }

  #isMissing(): boolean {
    const { context, namespace, uninstall } = this.#release;
    const old = this.#base?.release;
    return !this.#history && !uninstall && old !== undefined && old.context === context && old.namespace === namespace;
  }

  #orphan(): PlannedRelease | undefined {
    if (this.#online ? !this.#history : this.#release.uninstall) return undefined;
    const uninstall = code(`helm uninstall ${this.#release.name} -n ${this.#namespace}`);
    const message = `Its chart or entry is gone, and ${this.#online ? 'the release still runs' : 'that uninstalls nothing'}. Remove it with ${uninstall}.`;
    return this.#result({ status: 'removed', findings: [{ rule: 'release-orphaned', cause: 'pr', message }] });
  }

  #lostItsChart(): boolean {
    const has = (release: Release, { tree }: Engine['head']) =>
      isRemote(release) || tree.isFile(posix.join(release.chart, 'Chart.yaml')) || tree.isFile(release.chart);
    const release = this.#release;
    const { head, base } = this.#engine;
    // A chart that has moved is still meant to be deployed, and its entry now fails.
    const isNewChart = (file: string) => posix.basename(file) === 'Chart.yaml' && !base.tree.typeAt(file);
    return (
      ![...this.#engine.changed].some(isNewChart) &&
      !release.uninstall &&
      this.#baseRelease?.chart === release.chart &&
      !has(release, head) &&
      has(release, base)
    );
  }

  async run(hasEntry: boolean): Promise<PlannedRelease | undefined> {
    const helm = this.#engine.helm();
    this.#engine.committed().catch(() => {});
    const planning = async () => {
      await this.#readCluster();
      return hasEntry && !this.#lostItsChart() ? this.#plan(await helm) : this.#orphan();
    };
    // Without helm no release can be planned, so that ends the run.
    const [result] = await Promise.all([attempt(planning()), helm]);
    if (!(result instanceof UserError)) return result;
    const echo = result instanceof HelmError ? await traceError(await this.#inputs(await helm)) : undefined;
    return this.#result({ status: 'error', findings: [{ ...errorFinding(result, this.#head), echo }] });
  }
}

/** Undefined if there is nothing to say: the release left the repository, and the cluster does not have it either. */
export const planRelease = (target: Target, engine: Engine): Promise<PlannedRelease | undefined> =>
  new Planner(engine, target).run(target.head !== undefined);
