import { cached } from '../../model/data/collections.ts';
import { type Action, readAction, type Term } from './pipelines.ts';
import { actionsIn, callsOf } from './template-code.ts';

/* `set`, `unset` and `merge` change a map in place. What one template writes into the values, all later ones can read. */

const WRITE = callsOf('set|unset|(?:must)?[mM]erge(?:Overwrite)?');

const isSet = ({ name }: Term) => name === 'set' || name === 'unset';
const isMerge = ({ name }: Term) => /^(must)?[mM]erge(Overwrite)?$/.test(name);
const isString = ({ name }: Term) => /^["`]/.test(name);
const isVariable = ({ name }: Term) => /^\$\w+$/.test(name);

/** A map that shares nothing with any other, at any depth. */
function isCopy({ name, args: [first] }: Term): boolean {
  if (name === 'dict') return !first;
  if (name === 'pick' || name === 'omit') return first !== undefined && isCopy(first);
  return /^(fromYaml|fromJson|mustFromJson|deepCopy|mustDeepCopy)$/.test(name);
}

/** A map that is made on the spot, though it may hold others. */
const isNew = (term: Term) => isCopy(term) || ['dict', 'pick', 'omit'].includes(term.name);

/** A part of the values, which holds nothing that a template has worked out. */
function isPartOfValues(term: Term): boolean {
  if (['dig', 'get', 'index', 'default', 'dict'].includes(term.name)) return term.args.every(isPartOfValues);
  return isString(term) || /^\$?\.Values\b/.test(term.name);
}

/** `merge (dict "item" .) $` gives a helper the context with one more key. */
function extendsContext({ args: [destination, source, ...more] }: Term): boolean {
  if (destination?.name !== 'dict' || !/^(\$$|\$?\.)/.test(source?.name ?? '') || more.length) return false;
  const keys = destination.args.filter((_, i) => i % 2 === 0);
  return keys.every((key) => isString(key) && !key.name.includes('Values'));
}

/** What one template does with its variables. */
class Variables {
  /** By variable, all that it is ever given. Undefined stands for an item of a `range`. */
  readonly #given = new Map<string, (Term | undefined)[]>();
  /** Those into which anything but a copy is put. */
  readonly #filled = new Set<string>();

  constructor(actions: Action[]) {
    for (const { variables, value, isRange } of actions) {
      // A write returns its destination, so `$a = merge $a $b` leaves `$a` the map that it was.
      const kept = !isRange && (isSet(value) || isMerge(value)) ? value.args[0]?.name : undefined;
      for (const variable of variables.filter((name) => name !== kept)) {
        cached(this.#given, variable, () => []).push(isRange ? undefined : value);
      }
    }
    for (const term of actions.flatMap(({ terms }) => terms)) {
      const [destination, ...sources] = term.args;
      const fills = term.name === 'set' || (isMerge(term) && !sources.every(isCopy));
      if (destination && fills && isVariable(destination)) this.#filled.add(destination.name);
    }
  }

  /** Whether a term, or all that a variable is given, passes a test. */
  startsAs(test: (value: Term) => boolean, term: Term): boolean {
    if (!isVariable(term)) return test(term);
    return this.#given.get(term.name)?.every((value) => value && test(value)) ?? false;
  }

  /** The same, and nothing is put into it later. */
  stays(test: (value: Term) => boolean, term: Term): boolean {
    return this.startsAs(test, term) && !this.#filled.has(term.name);
  }
}

/** A merge writes into the maps inside its destination. It links those of each source there, for the next to write into. */
function isSharedMerge(merge: Term, variables: Variables): boolean {
  const [destination, ...sources] = merge.args;
  if (!destination || extendsContext(merge)) return false;
  if (!variables.stays(isCopy, destination)) return true;
  const linksNothing = sources.slice(0, -1).every(isCopy);
  return !linksNothing && !sources.every((source) => variables.stays(isPartOfValues, source));
}

function isSharedWrite(term: Term, variables: Variables): boolean {
  if (isString(term)) return term.name.includes('{{') && WRITE.test(term.name);
  if (isMerge(term)) return isSharedMerge(term, variables);
  const [destination] = term.args;
  return isSet(term) && destination !== undefined && !variables.startsAs(isNew, destination);
}

/** Whether a template's own code may write to a map that another template can see. */
export function writesSharedMap(code: string): boolean {
  if (!WRITE.test(code)) return false;
  const actions = actionsIn(code)
    .filter((action) => action.includes('=') || WRITE.test(action))
    .map(readAction);
  const variables = new Variables(actions);
  return actions.some(({ terms }) => terms.some((term) => isSharedWrite(term, variables)));
}
