import { groupBy, once } from '../../model/data/collections.ts';
import type { JsonMap } from '../../model/data/json.ts';
import { formatPath } from '../../model/data/path.ts';
import type { Draft, RuleName } from '../../model/finding.ts';
import { groupKind } from '../../model/objects/manifest.ts';
import type { ResourcePlan } from '../../model/plan.ts';
import { code, codeList, listOf } from '../../model/prose.ts';
import { type Cause, counts } from '../../model/report.ts';
import { forEachObject } from '../check.ts';
import { exposures } from './exposures.ts';
import { privileges } from './privileges.ts';
import type { Trait } from './trait.ts';

const identityOf = ({ text, scope }: Trait) => (scope ? `${text} (${scope})` : text);

/** Targets with the same verbs are one phrase. */
function phrasesOf(traits: Trait[]): string[] {
  const byTarget = groupBy(
    traits.flatMap(({ grant }) => grant ?? []),
    ({ target }) => target,
  );
  const byVerbs = groupBy(byTarget, ([, grants]) => [...new Set(grants.map(({ verb }) => verb))].sort().join(', '));
  const granted = [...byVerbs].map(([verbs, group]) =>
    group.length > 1
      ? `may ${code(verbs)} ${codeList(
          group.map(([target]) => target),
          4,
        )}`
      : `may ${code(`${verbs} ${group[0][0]}`)}`,
  );
  return [...granted, ...new Set(traits.filter(({ grant }) => !grant).map(({ text }) => text))];
}

/** One finding a cause for the traits that the object gains. */
function gained(
  plan: ResourcePlan,
  rule: RuleName,
  lead: string,
  traitsOf: (object: JsonMap, type: string, current: JsonMap | undefined) => Trait[],
): Draft[] {
  const { current, next, stored, base } = plan.states;
  if (!next || plan.action === 'none') return [];
  const type = groupKind(plan.doc);
  const holder = (object?: JsonMap) => {
    const texts = once(() => new Set(object && traitsOf(object, type, current).map(identityOf)));
    return (trait: Trait) => object !== undefined && (trait.coveredBy?.(object) ?? texts().has(identityOf(trait)));
  };
  const had = holder(current);
  const inBase = holder(base);
  const inStored = holder(stored);
  const ignored = plan.changes.filter((change) => change.ignored).map((change) => formatPath(change.path));
  const live = plan.changes.filter(counts).map((change) => formatPath(change.path));
  const overlaps = (paths: string[], path: string) =>
    paths.some((other) => other.startsWith(path) || path.startsWith(other));
  const shown = (trait: Trait) => !overlaps(ignored, formatPath(trait.path)) || overlaps(live, formatPath(trait.path));
  const fresh = traitsOf(next, type, current).filter((trait) => !had(trait) && shown(trait));
  const causeOf = (trait: Trait): Cause => {
    if (!inBase(trait)) return 'pr';
    return inStored(trait) ? 'drift' : 'undeployed';
  };
  return [...new Set(fresh.map(causeOf))].map((cause) => {
    const traits = fresh.filter((trait) => causeOf(trait) === cause);
    const message = `${lead}: ${listOf(phrasesOf(traits), 5)}.`;
    return { rule, cause, about: plan, path: traits[0]?.path, message, items: [...new Set(traits.map(identityOf))] };
  });
}

/** The privileges and the exposure that an object gains. */
export const gains = forEachObject((plan) => [
  ...gained(plan, 'privilege', 'New privileges', privileges),
  ...gained(plan, 'exposure', 'Newly reachable from outside', exposures),
]);
