import { diff } from '../model/data/diff.ts';
import { equal, type JsonMap } from '../model/data/json.ts';
import { at, formatPath } from '../model/data/path.ts';
import type { Counterparts, Rendered } from '../model/objects/counterparts.ts';
import { hasGoTypes } from '../model/objects/kinds.ts';
import { type KindSchema, normalize } from '../model/objects/normalize.ts';
import { belongsTo } from '../model/objects/release-marks.ts';
import type { Problem, ResourcePlan } from '../model/plan.ts';
import type { Upgrade } from '../model/snapshot.ts';
import { type Prediction, predict } from './apply/predict.ts';
import { ambiguousLists } from './apply/repeated-keys.ts';
import { versionsOf } from './diff/cause.ts';
import { causeOfList, type Evidence, explain, isAggregatedRules } from './diff/explain.ts';
import { viewOf } from './diff/view.ts';
import { checkShape, checkValues } from './validate.ts';

/** Whether a null is a problem shows only after the merge, which can both fill one and leave one. */
const isNull = (problem: Problem) => problem.type === 'null';

interface Update {
  counterparts: Counterparts & { head: Rendered };
  /** Undefined where the stored object has to stand in. */
  live: JsonMap | undefined;
  /** The head object as Helm sends it. */
  target: JsonMap;
  form: KindSchema;
}

function predictionFor({ counterparts, live, target, form }: Update, upgrade: Upgrade): Prediction {
  const { doc } = counterparts.head;
  if (live) return predict({ doc, live, stored: counterparts.stored?.body, target, form }, upgrade);
  const next = normalize(doc.body, form);
  return { merged: target, next, intended: next, conflicts: [] };
}

function patchProblems({ prediction: { failure }, ambiguous, versions }: Evidence): Problem[] {
  if (failure) return [{ type: 'unpatchable', path: failure.path, reason: failure.message }];
  return ambiguous
    .filter((list) => list.isMisapplied)
    .map(({ path, key }) => ({ type: 'misapplied', path, reason: key, cause: causeOfList(path, versions) }));
}

function shapeProblems({ doc, schema, prediction }: Evidence): Problem[] {
  const inChart = checkShape(doc.body, schema).filter((problem) => !isNull(problem));
  return schema.goTyped ? inChart : [...inChart, ...checkShape(prediction.merged, schema).filter(isNull)];
}

function valueProblems({ schema, current, prediction: { next } }: Evidence): Problem[] {
  const problems = checkValues(next, schema);
  if (!problems.length) return [];
  // An object may keep a value that its CRD, or a newer Kubernetes, has since ruled out.
  const idOf = ({ path, reason }: Problem) => `${formatPath(path)} ${reason}`;
  const tolerated = new Set(checkValues(current, schema).map(idOf));
  return problems.filter(
    (problem) => !tolerated.has(idOf(problem)) || !equal(at(current, problem.path), at(next, problem.path)),
  );
}

/** Plans an object that exists before and after the upgrade. */
export function planUpdate(update: Update, upgrade: Upgrade): ResourcePlan {
  const { counterparts, live, target, form } = update;
  const { doc, name } = counterparts.head;
  const { schema } = form;
  const stored = counterparts.stored?.body;
  const versions = versionsOf(counterparts, form);
  const current = normalize(live ?? stored ?? {}, form);
  const prediction = predictionFor(update, upgrade);
  const { merged, next, intended, failure } = prediction;

  const isOurs = !live || belongsTo(live, upgrade);
  const written = [stored, isOurs ? doc.body : target].map((body) => body && normalize(body, form, false));
  const [currentView, intendedView] = viewOf(current, intended, written);
  const before = versions.markOld(currentView);
  const after = versions.markNew(intendedView);
  const conflicts = upgrade.forceConflicts ? [] : prediction.conflicts;
  const isPatched = live && upgrade.method === 'client-side' && hasGoTypes(doc.apiVersion);
  const ambiguous = isPatched
    ? ambiguousLists([normalize(doc.body, form), next, current, versions.stored], schema)
    : [];
  const evidence = {
    doc,
    upgrade,
    schema,
    versions,
    prediction,
    live: stored && live,
    current,
    before,
    conflicts,
    ambiguous,
  };
  const changes = explain(diff(before, after), evidence);

  const writes = changes.some((change) => !change.kept);
  const isSent = writes || (live !== undefined && upgrade.method === 'server-side');
  const isRefilled = changes.some(({ path }) => isAggregatedRules(doc, next, path));
  return {
    doc,
    name,
    action: writes ? 'update' : 'none',
    changes,
    before,
    after,
    states: { current, next, stored: versions.stored, base: versions.base, head: versions.head },
    schema,
    request: live && writes && !failure ? { target, merged } : undefined,
    conflicts,
    note: isRefilled ? 'the cluster fills in its rules again' : undefined,
    problems: [
      ...patchProblems(evidence),
      ...(isSent ? shapeProblems(evidence) : []),
      ...(writes ? valueProblems(evidence) : []),
    ],
  };
}
