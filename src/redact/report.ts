import { formatPath } from '../plan/path.ts';
import { findRenames } from '../plan/renames.ts';
import type { Change, ResourcePlan } from '../plan/types.ts';
import type { ValuesPlan } from '../plan/values.ts';
import { type Draft, severities } from '../policy/catalog.ts';
import {
  type Finding,
  type ReportedChange,
  type ReportedRelease,
  type ReportedResource,
  resourceLabel,
} from '../report.ts';
import { listOf, visible } from '../words.ts';
import { type Options, Printer } from './printer.ts';
import { collapse } from './rows.ts';
import type { Secrets } from './secrets.ts';

/** A planned release before redaction. It must not reach a log or a file. */
export interface PlannedRelease
  extends Pick<
    ReportedRelease,
    'name' | 'namespace' | 'environment' | 'cluster' | 'chart' | 'chartVersion' | 'status' | 'provides'
  > {
  resources: ResourcePlan[];
  values?: ValuesPlan;
  findings: Draft[];
  hiddenValues?: Options;
  /** The repository's file for each template that Helm names. */
  files?: Map<string, string | undefined>;
}

const MOST_DETAIL = 4000;
const outcomes = {
  reverted: 'the upgrade reverts it',
  kept: 'the upgrade keeps it',
  conflict: 'the upgrade conflicts',
};

function noteFor({ cause, drift, kept }: Change): string | undefined {
  if (drift) {
    const outcome =
      cause !== 'drift' && drift.outcome === 'reverted' ? 'the upgrade overwrites it' : outcomes[drift.outcome];
    return `drift: ${drift.by.length ? `set by ${listOf(drift.by)}` : 'changed in the cluster'}, ${outcome}`;
  }
  return kept ? 'stays in the cluster' : cause === 'undeployed' ? 'not from this change' : undefined;
}

export class Redactor {
  readonly #secrets: Secrets;
  readonly #contextLines: number;

  constructor(secrets: Secrets, contextLines: number) {
    this.#secrets = secrets;
    this.#contextLines = contextLines;
  }

  #line = (text: string): string => visible(this.#secrets.hide(text));

  #optional = (text: string | undefined) => (text ? this.#line(text) : undefined);

  #changes(printer: Printer, changes: Change[]): ReportedChange[] {
    return changes.map((change) => ({
      path: this.#line(formatPath(change.path)),
      ...printer.values(change),
      cause: change.cause,
      drift: change.drift && { ...change.drift, by: change.drift.by.map(this.#line) },
      kept: change.kept || undefined,
      ignored: change.ignored || undefined,
      folded: change.folded || undefined,
    }));
  }

  #diff(printer: Printer, changes: Change[]): string[] {
    const shown = changes.filter((change) => !change.ignored && !change.folded);
    // Where nothing is due to this change, the heading says so once.
    const mixed = shown.some((change) => change.cause !== 'undeployed');
    const noted = shown.map((change) => ({
      path: change.path,
      note: change.path.length && (mixed || change.drift) ? this.#optional(noteFor(change)) : undefined,
    }));
    return shown.length ? collapse(printer.rows(noted), this.#contextLines) : [];
  }

  #resources({ resources, files }: PlannedRelease): ReportedResource[] {
    const renames = findRenames(resources.filter((plan) => !plan.changes[0]?.ignored));
    const successors = new Map([...renames].map(([created, deleted]) => [deleted, created]));
    return resources.map((plan) => {
      const { apiVersion, kind, namespace, hook, source } = plan.doc;
      const [predecessor, successor] = [renames.get(plan), successors.get(plan)];
      const printer = new Printer(this.#secrets, plan.before, plan.after, { kind });
      const diff = predecessor
        ? collapse(new Printer(this.#secrets, predecessor.before, plan.after, { kind }).rows(), this.#contextLines)
        : successor
          ? []
          : this.#diff(printer, plan.changes);
      return {
        apiVersion: this.#line(apiVersion),
        kind: this.#line(kind),
        name: this.#line(plan.name),
        namespace: this.#optional(namespace),
        action: plan.action,
        hook: hook !== undefined,
        hookEvents: hook?.map(this.#line),
        note: plan.note,
        renamedFrom: this.#optional(predecessor?.name),
        renamedTo: this.#optional(successor?.name),
        file: this.#optional(files?.get(source)),
        changes: this.#changes(printer, plan.changes),
        diff,
      };
    });
  }

  finding({ rule, cause, message, detail, about, path, file, line, needs }: Draft, home = ''): Finding {
    // Cut after hiding: half a secret would not be recognised.
    const text = detail && this.#secrets.hide(detail).trim().split(/\r?\n/).map(visible).join('\n');
    return {
      rule,
      severity: severities[rule],
      cause,
      message: this.#line(message),
      detail: text && text.length > MOST_DETAIL ? `${text.slice(0, MOST_DETAIL)}…` : text,
      resource: about && this.#line(resourceLabel({ ...about.doc, name: about.name }, home)),
      path: this.#optional(path && formatPath(path)),
      file: this.#optional(file),
      line,
      needs: this.#optional(needs),
    };
  }

  release(release: PlannedRelease): ReportedRelease {
    const { values, chartVersion } = release;
    const printer = new Printer(this.#secrets, values?.before, values?.after, release.hiddenValues ?? {});
    return {
      name: this.#line(release.name),
      namespace: this.#line(release.namespace),
      environment: release.environment,
      cluster: this.#optional(release.cluster),
      chart: this.#line(release.chart),
      chartVersion: { before: this.#optional(chartVersion.before), after: this.#optional(chartVersion.after) },
      status: release.status,
      values: this.#changes(printer, values?.changes ?? []),
      valuesDiff: this.#diff(printer, values?.changes ?? []),
      resources: this.#resources(release),
      findings: release.findings.map((draft) => this.finding(draft, release.namespace)),
      provides: release.provides?.length ? release.provides.map(this.#line) : undefined,
    };
  }
}
