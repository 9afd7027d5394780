import { toJson } from '../model/data/json.ts';
import { at, formatPath } from '../model/data/path.ts';
import type { Draft } from '../model/finding.ts';
import { code } from '../model/prose.ts';
import { keysSetBy, newKeys, offeredBy, unknownPart, valueId } from '../model/settings.ts';
import type { Check, FullPlan } from './check.ts';

interface Suspect {
  key: string[];
  /** As far as its first step that the chart's defaults lack. */
  unknown: string[];
  hasLeft: boolean;
}

/** Homes of YAML anchors, and what is meant for every chart. */
const isForOthers = ([first = '']: string[]) => /^(x-|[_.]|(global|tags)$)/.test(first);

function suspectsIn({ snapshot: { values } }: FullPlan): Suspect[] {
  const { head, base, stored } = values;
  const before = base ?? stored;
  if (!head || !before) return [];
  const added = new Set(newKeys(values).map(formatPath));
  const offered = offeredBy(head);
  const wasOffered = offeredBy(before);
  const suspects = keysSetBy(head).flatMap((key) => {
    const unknown = isForOthers(key) ? undefined : unknownPart(key, offered);
    const hasLeft = unknown !== undefined && at(wasOffered, unknown) !== undefined;
    return unknown && (hasLeft || added.has(formatPath(key))) ? [{ key, unknown, hasLeft }] : [];
  });
  return [...new Map(suspects.map((suspect) => [formatPath(suspect.unknown), suspect])).values()];
}

const hasWord = (text: string, lead: string, word: string) =>
  new RegExp(`${lead}${word.replace(/[^\w]/g, '\\$&')}(?!\\w)`).test(text);

/** Charts read keys that their defaults lack, and pass whole maps on, so a key is unused only if it shows nowhere. */
function isUsed(
  { key, unknown, hasLeft }: Suspect,
  { objects, resources, snapshot }: FullPlan,
  chartText: string,
): boolean {
  const name = unknown.at(-1) ?? '';
  const changes = resources.flatMap((plan) => plan.changes).filter((change) => change.cause === 'pr');
  if (!hasLeft && !changes.length) return hasWord(chartText, `(Values\\.|"|${unknown.at(-2) ?? 'Values'}\\.)`, name);
  if (hasWord(chartText, '[."]', name)) return true;
  const manifest = toJson(objects.head.objects.map((doc) => doc.body));
  const value = at(snapshot.values.head?.user, key) ?? at(snapshot.values.head?.authored, key);
  const shown = hasLeft ? manifest : toJson(changes.map((change) => change.after));
  const isTelling = typeof value !== 'boolean' && (!hasLeft || String(value).length > 3);
  return hasWord(manifest, '(?<!\\w)', name) || (isTelling && shown.includes(String(value)));
}

function findingOf({ key, unknown, hasLeft }: Suspect): Draft {
  const name = code(formatPath(unknown));
  const message = hasLeft
    ? `${name} is set, and has left the chart. Look for its successor in the chart's notes.`
    : `${name} is unknown to the chart, and changes nothing. Check its spelling and its place.`;
  return { rule: 'unused-value', cause: 'pr', message, path: unknown, needs: hasLeft ? undefined : valueId(key) };
}

/** Keys that the change adds and the chart does not know, and keys that the chart has dropped. */
export const unusedValues: Check = {
  needs: (plan) => (suspectsIn(plan).length ? ['chart-text'] : []),
  run(plan, { chartText }) {
    if (chartText === undefined) return [];
    return suspectsIn(plan)
      .filter((suspect) => !isUsed(suspect, plan, chartText))
      .map(findingOf);
  },
};
