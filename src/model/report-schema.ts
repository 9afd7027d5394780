import * as z from 'zod/mini';
import { ACTIONS, CAUSES, SEVERITIES } from './report.ts';

/*
 * The report: the only thing that reaches renderers, logs and files. Everything in it has passed through `report/`.
 * It is a stored format (docs/report.md): add optional fields freely, and raise `schemaVersion` for anything else.
 */

const shown = z.string().brand<'Shown'>();

/** Text from which everything private has been taken out. Only `report/` and reading a stored report can make it. */
export type Shown = z.infer<typeof shown>;
export type ShownJson = null | boolean | number | Shown | ShownJson[] | { [key: string]: ShownJson };

const shownJson = z.optional(z.custom<ShownJson>());
const text = z.optional(shown);
/** From the workflow or the config. The gate matches on these, so they are never hidden. */
const name = z.optional(z.string());
const flag = z.optional(z.boolean());
const texts = z.optional(z.array(shown));
const number = z.optional(z.number());

const causeSchema = z.enum(CAUSES);
const actionSchema = z.enum(ACTIONS);
const severitySchema = z.enum(SEVERITIES);

const changeSchema = z.object({
  path: shown,
  before: shownJson,
  after: shownJson,
  cause: causeSchema,
  /** Present when the field was edited in the cluster: by which field managers, and what the upgrade does about it. */
  drift: z.optional(z.object({ by: z.array(shown), outcome: z.enum(['reverted', 'kept', 'conflict']) })),
  /** The upgrade leaves the field as it is; `after` is what the chart says. */
  kept: flag,
  ignored: flag,
  /** A version label, left out of `diff`. */
  folded: flag,
  /** A version label in a pod template or the like. It has an effect, and is still no real change. */
  label: flag,
  /** In `values`: a default of a chart that moves, which nobody here has set. */
  default: flag,
});

const moveSchema = z.object({
  name: shown,
  before: shown,
  after: shown,
  /** A dependency of the chart that was bumped, which comes along with it. */
  indirect: flag,
  source: text,
  /** The new version's own `artifacthub.io/changes`. */
  changes: texts,
});

const findingSchema = z.object({
  rule: z.string(),
  severity: severitySchema,
  cause: z.optional(causeSchema),
  message: shown,
  /** Output of helm or the API server. */
  detail: text,
  resource: text,
  path: text,
  file: text,
  line: number,
  /** The finding goes away if another release of the same cluster `provides` this. */
  needs: text,
  /** It names something that the plan does not cover. */
  partial: flag,
  /** All that it is about, where the message names only some. */
  items: texts,
  /** It says what the account cannot check, and so is the same for every change. */
  standing: flag,
});

const resourceSchema = z.object({
  apiVersion: shown,
  kind: shown,
  name: shown,
  namespace: text,
  action: actionSchema,
  hook: z.boolean(),
  hookEvents: texts,
  note: text,
  renamedFrom: text,
  renamedTo: text,
  file: text,
  changes: z.array(changeSchema),
  /** Lines for a `diff` block. */
  diff: z.array(shown),
  /** What the comment has in place of `diff`, where that is shorter. */
  briefDiff: texts,
  /** A CRD's schema changes in one line. */
  summary: text,
});

const releaseSchema = z.object({
  name: shown,
  namespace: shown,
  environment: name,
  /** The kubeconfig context. Absent when the release was compared with the base branch. */
  cluster: text,
  chart: shown,
  chartVersion: z.object({ before: text, after: text }),
  /** The stored revision that the plan starts from. */
  revision: number,
  /** The charts whose version changes. */
  moves: z.optional(z.array(moveSchema)),
  status: z.enum(['unchanged', 'install', 'upgrade', 'removed', 'error']),
  values: z.array(changeSchema),
  valuesDiff: z.array(shown),
  /** `valuesDiff` without the charts' changed defaults, if it has any. */
  ownValuesDiff: texts,
  resources: z.array(resourceSchema),
  findings: z.array(findingSchema),
  provides: texts,
  /** Encrypted values could not be compared, so the release may change in ways that are not listed. */
  uncompared: flag,
});

const blockerSchema = z.object({
  rule: z.string(),
  release: text,
  resource: text,
  path: text,
  /** One of its finding's `items`. */
  item: text,
  /** Which label would accept it. */
  needs: z.enum(['approval', 'override', 'fix']),
  acceptedBy: name,
});

export const reportSchema = z.object({
  schemaVersion: z.literal(1),
  gate: z.enum(['pass', 'fail']),
  commit: name,
  helmVersion: name,
  /** When the cluster was read, in ISO 8601. */
  plannedAt: name,
  /** What this report covers, for merging. */
  scope: z.object({
    environments: z.optional(z.array(z.string())),
    /** Whether affected releases that name no environment were left out. */
    skippedUnassigned: flag,
    shard: z.optional(z.object({ index: z.number(), count: z.number(), of: z.string() })),
  }),
  findings: z.array(findingSchema),
  blockers: z.array(blockerSchema),
  releases: z.array(releaseSchema),
});

export type Cause = z.infer<typeof causeSchema>;
export type Action = z.infer<typeof actionSchema>;
export type Severity = z.infer<typeof severitySchema>;
export type ReportedChange = z.infer<typeof changeSchema>;
export type ReportedMove = z.infer<typeof moveSchema>;
export type Finding = z.infer<typeof findingSchema>;
export type ReportedResource = z.infer<typeof resourceSchema>;
export type ReportedRelease = z.infer<typeof releaseSchema>;
export type Blocker = z.infer<typeof blockerSchema>;
export type Report = z.infer<typeof reportSchema>;
