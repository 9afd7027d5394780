import { get, getText, isScalar, type Maybe } from '../model/data/json.ts';
import type { Path, Step } from '../model/data/path.ts';
import { isHarmlessKey, isPlaceholder, judgeKey, looksRandom } from './credential-keys.ts';

/**
 * What the names on the way to a place in a tree say about its content.
 * - `schema`: a CRD's schema, which describes credentials and holds none
 * - `suspect`: a credential if it looks random
 * - `guarded`: a collection under a credential-like key, whose scalars are secret unless their own key says otherwise
 * - `secret`: a credential
 * - `sealed`: a Secret's data, where even an empty value is hidden
 */
export type Guard = 'open' | 'schema' | 'suspect' | 'guarded' | 'secret' | 'sealed';

export const byStrictness: readonly Guard[] = ['sealed', 'secret', 'guarded', 'suspect', 'schema', 'open'];

const guardOfKey = (key: string): Guard => {
  const verdict = judgeKey(key);
  if (verdict === 'sure') return 'secret';
  return verdict ? 'suspect' : 'open';
};

const strictest = (guards: Guard[]): Guard => byStrictness.find((guard) => guards.includes(guard)) ?? 'open';

/** In `[--password, x]`, the item before says what `x` is. */
function guardOfArgument(list: Maybe, step: Step, item: Maybe): Guard {
  if (!Array.isArray(list) || typeof step !== 'number' || String(item).startsWith('--')) return 'open';
  // A removed item's position is from the other side of the diff.
  const flag = list[(list[step] === item ? step : list.indexOf(item ?? null)) - 1];
  return typeof flag === 'string' && /^--?[\w.-]+$/.test(flag) ? guardOfKey(flag) : 'open';
}

/** The guard at the end of `path`. `parents` are the collection that holds `child`, on each side of the diff. */
export function guardBelow(guard: Guard, path: Path, parents: Maybe[], child: Maybe): Guard {
  if (guard === 'sealed' || guard === 'secret' || guard === 'schema') return guard;
  const step = path.at(-1) as Step;
  if (typeof step !== 'string') {
    if (!isScalar(child)) return guard;
    if (guard === 'guarded') return 'secret';
    return strictest([guard, ...parents.map((list) => guardOfArgument(list, step, child))]);
  }
  if (step === 'openAPIV3Schema') return 'schema';
  const isData = step === 'data' || step === 'stringData';
  if (isData && parents.some((parent) => get(parent, 'kind') === 'Secret')) return 'sealed';

  const guards = [guardOfKey(step)];
  if (guard === 'guarded' && !isHarmlessKey(step)) guards.push('secret');
  if (step === 'value') {
    for (const parent of parents) guards.push(guardOfKey(getText(parent, 'name') ?? getText(parent, 'key') ?? ''));
  }
  // `api: {key: …}` is an API key, and `secretKeyRef: {key: …}` is the name of one.
  const outer = path.at(-2);
  if (step === 'key' && typeof outer === 'string' && guardOfKey(`${outer}.key`) === 'secret') guards.push('suspect');
  const own = strictest(guards);
  return own === 'secret' && !isScalar(child) ? 'guarded' : own;
}

export function isHiddenBy(guard: Guard, value: Maybe): boolean {
  if (guard === 'sealed') return true;
  if (guard === 'suspect') return looksRandom(String(value)) && !String(value).includes('\n');
  if (guard !== 'secret' || value === '' || value === null || typeof value === 'boolean') return false;
  return !isPlaceholder(String(value));
}
