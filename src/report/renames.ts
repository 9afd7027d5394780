import { groupBy } from '../model/data/collections.ts';
import { toJson } from '../model/data/json.ts';
import { forEachLeaf, formatPath } from '../model/data/path.ts';
import type { ResourcePlan } from '../model/plan.ts';

const SIMILAR = 0.6;
/** Comparing every pair is quadratic, so a create is compared with this many deletions, nearest in the manifest first. */
const CANDIDATES = 20;

function features(plan: ResourcePlan): Set<string> {
  const found = new Set<string>();
  forEachLeaf(plan.after ?? plan.before, (leaf, path) => {
    // A renamed object often repeats its name in labels and selectors.
    const text = typeof leaf === 'string' ? leaf : toJson(leaf);
    const lines = leaf === plan.doc.name ? [''] : text.split('\n');
    const place = formatPath(path);
    for (const line of lines) found.add(`${place}=${line}`);
  });
  return found;
}

function similarity(a: Set<string>, b: Set<string>): number {
  let shared = 0;
  for (const feature of a) if (b.has(feature)) shared++;
  return (2 * shared) / (a.size + b.size);
}

/** For each created object that looks like a deleted one under a new name, the deleted one. */
export function findRenames(plans: ResourcePlan[]): Map<ResourcePlan, ResourcePlan> {
  const renames = new Map<ResourcePlan, ResourcePlan>();
  const real = plans.filter((plan) => !plan.doc.hook && plan.changes[0]?.cause !== 'generated');
  for (const group of groupBy(real, (plan) => plan.doc.kind).values()) {
    const created = group.filter((plan) => plan.action === 'create');
    const deleted = group.filter((plan) => plan.action === 'delete' && created.length);
    const open = deleted.map((plan) => ({ plan, features: features(plan) }));
    for (const plan of created) {
      if (!open.length) break;
      const own = features(plan);
      const scores = open.slice(0, CANDIDATES).map((candidate) => similarity(own, candidate.features));
      const best = Math.max(...scores);
      const [match] = best >= SIMILAR ? open.splice(scores.indexOf(best), 1) : [];
      if (match) renames.set(plan, match.plan);
    }
  }
  return renames;
}
