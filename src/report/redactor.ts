import { cached } from '../model/data/collections.ts';
import { replaceGenerated } from '../model/data/generated.ts';
import { toJson } from '../model/data/json.ts';
import { formatPath, type Path } from '../model/data/path.ts';
import { type Draft, type RuleMatch, severities } from '../model/finding.ts';
import { isCrd } from '../model/objects/kinds.ts';
import { isSecret } from '../model/objects/manifest.ts';
import type { Change, ResourcePlan } from '../model/plan.ts';
import { nothingKnown, type Trace } from '../model/privacy/provenance.ts';
import type { Span } from '../model/privacy/words.ts';
import { GENERATED, listOf, visible } from '../model/prose.ts';
import {
  type Finding,
  type ReportedChange,
  type ReportedRelease,
  type ReportedResource,
  resourceLabel,
  type Shown,
} from '../model/report.ts';
import type { Move } from '../model/snapshot.ts';
import type { ValuesPlan } from '../model/values.ts';
import { isInSchema, summarizeCrd, withoutSchemas } from './crd-summary.ts';
import { betweenBackticks, echoedSpans, hiddenWordTest, repeatedSpans } from './findings.ts';
import { Printer } from './printer.ts';
import { findRenames } from './renames.ts';
import { collapse } from './rows.ts';
import type { Secrets } from './secrets.ts';
import { blank, composed, withPadding } from './spans.ts';
import { Veil } from './veil.ts';
import { Vocabulary } from './vocabulary.ts';

const isPrinted = (change: Change) => !change.ignored && !change.folded;

/** A planned release before redaction. It must not reach a log or a file. */
export interface PlannedRelease extends Pick<ReportedRelease, 'environment' | 'status' | 'uncompared' | 'revision'> {
  moves?: Move[];
  name: string;
  namespace: string;
  cluster?: string;
  chart: string;
  chartVersion: { before?: string; after?: string };
  provides?: string[];
  resources: ResourcePlan[];
  values?: ValuesPlan;
  findings: (Draft | RuleMatch)[];
  /** Without it, nothing is known to be public. */
  trace?: Trace;
  /** The paths of values that are encrypted, or end up in a Secret. */
  sealedValues?: ReadonlySet<string>;
  /** The repository's file for each template that Helm names. */
  files?: Record<string, string | undefined>;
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
  if (kept) return 'stays in the cluster';
  return cause === 'undeployed' ? 'not from this change' : undefined;
}

/** Makes the public form of one release or, without one, of the findings about the whole run. */
export class Redactor {
  readonly #secrets: Secrets;
  readonly #contextLines: number;
  readonly #release: PlannedRelease | undefined;
  readonly #vocabulary: Vocabulary;
  readonly #plans: Map<unknown, ResourcePlan>;
  readonly #hiddenWords = new Map<unknown, (word: string) => boolean>();

  constructor(secrets: Secrets, contextLines: number, release?: PlannedRelease) {
    this.#secrets = secrets;
    this.#contextLines = contextLines;
    this.#release = release;
    this.#vocabulary = new Vocabulary(release?.trace?.provenance ?? nothingKnown);
    this.#plans = new Map(release?.resources.map((plan) => [plan.doc, plan]));
  }

  /** An identity, or other text that is public wherever it comes from. */
  #line = (text: string): Shown => composed(visible(this.#secrets.hide(text)));

  #optional = (text: string | undefined) => (text ? this.#line(text) : undefined);

  #veilOver(...plans: ResourcePlan[]): Veil {
    if (this.#secrets.reveals) return Veil.none;
    const witnesses = plans.flatMap((plan) => this.#release?.trace?.objects.get(plan.doc) ?? []);
    return Veil.over(witnesses, this.#vocabulary, plans[0]?.schema);
  }

  #veilOverValues(): Veil {
    return this.#secrets.reveals ? Veil.none : Veil.over(this.#release?.trace?.values ?? [], this.#vocabulary);
  }

  #changes(printer: Printer, changes: Change[]): ReportedChange[] {
    return changes.map((change) => ({
      ...printer.change(change),
      cause: change.cause,
      drift: change.drift && { ...change.drift, by: change.drift.by.map(this.#line) },
      kept: change.kept || undefined,
      ignored: change.ignored || undefined,
      folded: change.folded || undefined,
      label: change.label || undefined,
      default: change.default,
    }));
  }

  #diff(printer: Printer, changes: Change[], context = this.#contextLines): Shown[] {
    const shown = changes.filter(isPrinted);
    // Where nothing is due to this change, the heading says so once.
    const mixed = shown.some((change) => change.cause !== 'undeployed');
    const noted = shown.map((change) => ({
      path: change.path,
      note: change.path.length && (mixed || change.drift) ? this.#optional(noteFor(change)) : undefined,
    }));
    return shown.length ? collapse(printer.rows(noted, context), context) : [];
  }

  #renameDiff(deleted: ResourcePlan, created: ResourcePlan): Shown[] {
    const options = { kind: created.doc.kind, veil: this.#veilOver(created, deleted) };
    return collapse(new Printer(this.#secrets, deleted.before, created.after, options).rows(), this.#contextLines);
  }

  /** For the comment: a CRD without its schema, and an object without the version labels beside its real changes. */
  #brief(plan: ResourcePlan, printer: Printer): Pick<ReportedResource, 'briefDiff' | 'summary'> {
    const shown = plan.changes.filter(isPrinted);
    if (!isCrd(plan.doc)) {
      const real = shown.filter((change) => !change.label);
      const isBump = plan.action === 'update' && this.#release?.moves?.some((move) => move.source);
      if (!isBump && (!real.length || real.length === shown.length)) return {};
      const context = isBump ? Math.min(1, this.#contextLines) : this.#contextLines;
      return { briefDiff: this.#diff(printer, real.length ? real : shown, context) };
    }
    const outside = shown.filter(({ path }) => !isInSchema(path));
    const options = { kind: plan.doc.kind, veil: this.#veilOver(plan) };
    const bare = new Printer(this.#secrets, withoutSchemas(plan.before), withoutSchemas(plan.after), options);
    const show = (path: Path) => printer.change({ path, before: undefined, after: undefined }).path;
    const touchesSchema = shown.some(({ path }) => isInSchema(path) || path.length < 4);
    const summary = touchesSchema ? summarizeCrd(plan.before, plan.after, show) : undefined;
    return { briefDiff: this.#diff(bare, outside), summary: summary ? composed(summary) : undefined };
  }

  #moves(moves: Move[] = []): ReportedRelease['moves'] {
    const shown = moves.map(({ name, before, after, indirect, source, changes }) => ({
      name: this.#line(name),
      before: this.#line(before),
      after: this.#line(after),
      indirect,
      source: this.#optional(source),
      changes: changes?.map((text) => this.#line(text.replace(/\s+/g, ' '))),
    }));
    return shown.length ? shown : undefined;
  }

  #resources({ resources, files }: PlannedRelease): ReportedResource[] {
    const renames = findRenames(resources.filter((plan) => !plan.changes[0]?.ignored));
    const successors = new Map([...renames].map(([created, deleted]) => [deleted, created]));
    return resources.map((plan) => {
      const { apiVersion, kind, namespace, hook, source } = plan.doc;
      const predecessor = renames.get(plan);
      const successor = successors.get(plan);
      const printer = new Printer(this.#secrets, plan.before, plan.after, { kind, veil: this.#veilOver(plan) });
      const ownDiff = () => (successor ? [] : this.#diff(printer, plan.changes));
      return {
        apiVersion: this.#line(apiVersion),
        kind: this.#line(kind),
        name: this.#line(plan.name),
        namespace: this.#optional(namespace),
        action: plan.action,
        hook: hook !== undefined,
        hookEvents: hook?.map(this.#line),
        note: this.#optional(plan.note),
        renamedFrom: this.#optional(predecessor?.name),
        renamedTo: this.#optional(successor?.name),
        file: this.#optional(files?.[source]),
        changes: this.#changes(printer, plan.changes),
        diff: predecessor ? this.#renameDiff(predecessor, plan) : ownDiff(),
        ...(!predecessor && !successor && this.#brief(plan, printer)),
      };
    });
  }

  /** Which words are hidden in the object that a finding is about, or else in the values. */
  #hiddenWordsFor({ about, detail }: Draft | RuleMatch): (word: string) => boolean {
    const plan = this.#plans.get(about?.doc);
    const { values, trace } = this.#release ?? {};
    if (plan && detail !== undefined) {
      // The server sees the whole object, and a Secret's data as it was sent.
      const test = hiddenWordTest([plan.states.current, plan.states.next], this.#veilOver(plan));
      const data = isSecret(plan.doc) ? toJson([plan.doc.body.data, plan.doc.body.stringData]) : '';
      return (word) => test(word) || (word.length > 3 && data.includes(word));
    }
    if (trace?.isPlain) return () => false;
    return cached(this.#hiddenWords, about?.doc, () => {
      if (plan) return hiddenWordTest([plan.before, plan.after], this.#veilOver(plan));
      if (about) return hiddenWordTest([about.doc.body], Veil.over([], this.#vocabulary));
      return hiddenWordTest([values?.before], this.#veilOverValues());
    });
  }

  finding(draft: Draft | RuleMatch): Finding {
    const { rule, cause, message, detail, echo, about, path, file, line, needs } = draft;
    const isHidden = this.#hiddenWordsFor(draft);
    const repeated = (text: string) => repeatedSpans(text, this.#vocabulary, isHidden);
    const hide = (original: string, privateSpans: (text: string) => Span[]) => {
      const text = replaceGenerated(original, GENERATED);
      const spans = this.#secrets.reveals ? [] : privateSpans(text).map((span) => withPadding(text, span));
      return blank(text, [...spans, ...this.#secrets.spans(text)]);
    };
    const showMessage = (words: string) => composed(visible(hide(words, (text) => betweenBackticks(text, repeated))));
    const showDetail = (output: string) => {
      const hidden = hide(output, (text) => (echo ? echoedSpans(text, echo) : repeated(text)));
      // Cut after hiding: half a secret would not be recognised.
      const text = hidden.trim().split(/\r?\n/).map(visible).join('\n');
      return composed(text.length > MOST_DETAIL ? `${text.slice(0, MOST_DETAIL)}…` : text);
    };
    return {
      rule,
      severity: 'severity' in draft ? draft.severity : severities[draft.rule],
      cause,
      message: showMessage(message),
      detail: detail ? showDetail(detail) : undefined,
      resource: about && this.#line(resourceLabel({ ...about.doc, name: about.name }, this.#release?.namespace ?? '')),
      path: path?.length ? composed(visible(hide(formatPath(path), repeated))) : undefined,
      file: this.#optional(file),
      line,
      needs: this.#optional(needs),
      partial: draft.partial || undefined,
      items: draft.items?.map(showMessage),
      standing: draft.standing,
    };
  }

  static release(release: PlannedRelease, secrets: Secrets, contextLines: number): ReportedRelease {
    return new Redactor(secrets, contextLines, release).#whole(release);
  }

  #whole(release: PlannedRelease): ReportedRelease {
    const { values, chartVersion } = release;
    const options = { veil: this.#veilOverValues(), sealed: release.sealedValues };
    const printer = new Printer(this.#secrets, values?.before, values?.after, options);
    const own = values?.changes.filter((change) => !change.default) ?? [];
    return {
      name: this.#line(release.name),
      namespace: this.#line(release.namespace),
      environment: release.environment,
      cluster: this.#optional(release.cluster),
      chart: this.#line(release.chart),
      chartVersion: { before: this.#optional(chartVersion.before), after: this.#optional(chartVersion.after) },
      revision: release.revision,
      moves: this.#moves(release.moves),
      status: release.status,
      values: this.#changes(printer, values?.changes ?? []),
      valuesDiff: this.#diff(printer, values?.changes ?? []),
      ownValuesDiff: own.length < (values?.changes.length ?? 0) ? this.#diff(printer, own) : undefined,
      resources: this.#resources(release),
      findings: release.findings.map((draft) => this.finding(draft)),
      provides: release.provides?.length ? release.provides.map(this.#line) : undefined,
      uncompared: release.uncompared || undefined,
    };
  }
}
