import { type Difference, type Pair, pairsOf, reorderOf } from '../model/data/diff.ts';
import { equalButGenerated } from '../model/data/generated.ts';
import { equal, isEmpty, isScalar, type Json, type JsonMap, type Maybe } from '../model/data/json.ts';
import { formatPath, type ItemStep, identityField, type Path, type Step, stepInto } from '../model/data/path.ts';
import { parseEmbedded } from '../model/data/yaml.ts';
import { GENERATED, HIDDEN, visible } from '../model/prose.ts';
import type { Shown, ShownJson } from '../model/report.ts';
import { byStrictness, type Guard, guardBelow, isHiddenBy } from './guard.ts';
import { textDifferences } from './invisible.ts';
import type { Mark, Row } from './rows.ts';
import type { Secrets } from './secrets.ts';
import { blank, composed } from './spans.ts';
import { sameLookNote, textDiffRows, textRows } from './text-rows.ts';
import { textOf, Veil } from './veil.ts';

/** The changes to show, by path and with their notes, and the paths that lead to them. */
interface Selected {
  notes: Map<string, string | undefined>;
  parents: Set<string>;
}

export interface Options {
  veil: Veil;
  /** The object's kind, which its two versions leave out. */
  kind?: string;
  /** Paths to hide whatever they hold. */
  sealed?: ReadonlySet<string>;
}

interface Place {
  path: Path;
  guard: Guard;
  veil: Veil;
  parent?: Place;
  indent: number;
}

function parentPaths(paths: Path[]): Set<string> {
  const parents = new Set<string>();
  for (const path of paths) {
    // Neighbouring changes share all but their nearest parents.
    for (let depth = path.length - 1; depth >= 0; depth--) {
      if (parents.size === parents.add(formatPath(path.slice(0, depth))).size) break;
    }
  }
  return parents;
}

/** The parts of a long collection that are too far from any change to be shown. Their rows would be most of the memory. */
function distantParts(pairs: Pair[], context: number): Set<Pair> | undefined {
  const reach = context + 2;
  if (pairs.length < 100 || context < 0 || reach > pairs.length) return undefined;
  const distant = new Set(pairs.slice(reach, -reach));
  for (const [i, { before, after }] of pairs.entries()) {
    if (!equal(before, after))
      for (const near of pairs.slice(Math.max(0, i - reach), i + reach + 1)) distant.delete(near);
  }
  return distant;
}

function markOf(before: Maybe, after: Maybe): Mark {
  if (before === undefined) return '+';
  return after === undefined ? '-' : ' ';
}

const isMultiline = (value: Maybe): value is string => typeof value === 'string' && value.includes('\n');
const NEEDS_QUOTES =
  /^$|^[\s"'#&*!|>%{[]|^- |\s$|: | #|^[-+]?(\.?\d[\d_]*\.?\d*([eE][-+]?\d+)?)$|^(true|false|null|~|yes|no|on|off|y|n)$/i;
const quoted = (text: string) => (NEEDS_QUOTES.test(text) ? `"${text.replace(/["\\]/g, '\\$&')}"` : text);

/** Turns two versions of one tree into redacted rows and redacted values. */
export class Printer {
  readonly #secrets: Secrets;
  readonly #sides: [Maybe, Maybe];
  readonly #root: Place;
  readonly #sealed: ReadonlySet<string> | undefined;
  readonly #kind: JsonMap;
  #rows: Row[] = [];
  #context = Infinity;

  constructor(secrets: Secrets, before: Maybe, after: Maybe, options: Options) {
    this.#secrets = secrets;
    this.#sides = [before, after];
    this.#root = { path: [], guard: 'open', veil: options.veil, indent: 0 };
    this.#sealed = options.sealed;
    this.#kind = { kind: options.kind ?? '' };
  }

  #hides(guard: Guard, ...values: Maybe[]): boolean {
    if (this.#secrets.reveals && guard !== 'sealed') return false;
    return values.some((value) => value !== undefined && isScalar(value) && isHiddenBy(guard, value));
  }

  #below(place: Place, pair: Pair, parents: Maybe[], indent: number): Place {
    const all = place.path.length ? parents : [...parents, this.#kind];
    const path = [...place.path, pair.step];
    const guards = [pair.before, pair.after]
      .filter((side) => side !== undefined)
      .map((side) => guardBelow(place.guard, path, all, side));
    if (this.#sealed?.size && this.#sealed.has(formatPath(path))) guards.push('sealed');
    const guard = byStrictness.find((strict) => guards.includes(strict)) ?? 'open';
    return { path, guard, veil: place.veil.below(pair), parent: place, indent };
  }

  /** A scalar's text, without what is private or secret in it. */
  #text(value: Json, { veil, guard }: Place): Shown {
    const text = textOf(value);
    return blank(text, [...veil.spans(value), ...this.#secrets.spans(text, guard !== 'schema')]);
  }

  #key(key: string, map: Place): Shown {
    return blank(key, [...map.veil.keySpans(key), ...this.#secrets.spans(key)]);
  }

  /** The name by which a step finds an item in a list. */
  #itemName(step: ItemStep, list: Place, sides: Maybe[]): Shown {
    const [before, after] = sides.map((side) => stepInto(side, step));
    const item = this.#below(list, { step, before, after }, sides, 0);
    const name = stepInto(after ?? before, step.field) ?? step.value;
    return this.#text(name, this.#below(item, { step: step.field, before: undefined, after: name }, [], 0));
  }

  #order(names: string[], list: Place, sides: Maybe[]): Shown[] {
    const field = identityField(...sides.filter((side) => Array.isArray(side))) ?? 'name';
    return names.map((value) => this.#itemName({ field, value }, list, sides));
  }

  #redact(value: Json, place: Place): ShownJson {
    if (this.#hides(place.guard, value)) return composed(HIDDEN);
    if (isScalar(value)) {
      const text = this.#text(value, place);
      const keepsType = value === null || typeof value === 'boolean' || typeof value === 'number';
      return keepsType && text === String(value) ? value : text;
    }
    const child = (step: Step, after: Json) =>
      this.#redact(after, this.#below(place, { step, before: undefined, after }, [value], 0));
    if (Array.isArray(value)) return value.map((item, i) => child(i, item));
    const entries = Object.entries(value as JsonMap);
    return Object.fromEntries(entries.map(([key, item]) => [this.#key(key, place), child(key, item)]));
  }

  /** The path and the two sides of a change, safe to publish. */
  change(change: Difference): { path: Shown; before?: ShownJson; after?: ShownJson } {
    let place = this.#root;
    let sides: Maybe[] = this.#sides;
    const steps: Step[] = [];
    for (const [i, step] of change.path.entries()) {
      if (typeof step === 'string') steps.push(this.#key(step, place));
      else steps.push(typeof step === 'number' ? step : { ...step, value: this.#itemName(step, place, sides) });
      const isLast = i === change.path.length - 1 && !change.reorder;
      const [before, after] = isLast ? [change.before, change.after] : sides.map((side) => stepInto(side, step) ?? {});
      place = this.#below(place, { step, before, after }, sides, 0);
      sides = [before, after];
    }
    const hidden = this.#hides(place.guard, change.before, change.after);
    const show = (value: Maybe) => {
      if (value === undefined) return undefined;
      if (change.reorder) return this.#order(value as string[], place, sides);
      return hidden ? composed(HIDDEN) : this.#redact(value, place);
    };
    return { path: composed(visible(formatPath(steps))), before: show(change.before), after: show(change.after) };
  }

  #scalar(value: Json, place: Place): string {
    if (!isScalar(value)) return Array.isArray(value) ? '[]' : '{}';
    const text = this.#text(value, place);
    return visible(typeof value === 'string' ? quoted(text) : text);
  }

  #add(mark: Mark, { path, parent, indent }: Place, value: () => string, note?: string): void {
    const key = path.at(-1);
    const label = () => (typeof key === 'string' && parent ? `${visible(this.#key(key, parent))}: ` : '');
    this.#rows.push({ mark, indent, note, text: () => label() + value() });
  }

  /** The rows of a collection: its key, then its parts. */
  #collection(
    place: Place,
    mark: Mark,
    parents: Maybe[],
    pairs: Pair[],
    each: (pair: Pair, place: Place) => void,
    note?: string,
  ): void {
    const key = place.path.at(-1);
    if (typeof key === 'string') this.#add(mark, place, () => '', note);
    const indent = place.indent + (typeof key === 'string' ? 2 : 0);
    // An item's name comes first, so that it is shown as the parent of any change inside.
    const isName = (pair: Pair) => typeof key === 'object' && pair.step === key.field;
    for (const pair of [...pairs.filter(isName), ...pairs.filter((other) => !isName(other))]) {
      const isItem = typeof pair.step !== 'string';
      const start = this.#rows.length;
      each(pair, this.#below(place, pair, parents, indent + (isItem ? 2 : 0)));
      const first = this.#rows[start];
      if (!isItem || !first) continue;
      const replacement = first.mark === '-' ? this.#rows.slice(start).find((row) => row.mark !== '-') : undefined;
      for (const row of [first, replacement]) if (row && row.indent >= indent + 2) row.dashes = (row.dashes ?? 0) + 1;
    }
  }

  #whole(value: Json, mark: Mark, place: Place, hidden = false): void {
    const pairs = pairsOf(undefined, value);
    if (pairs)
      this.#collection(place, mark, [value], pairs, (pair, below) => this.#whole(pair.after as Json, mark, below));
    else if (hidden || this.#hides(place.guard, value)) this.#add(mark, place, () => HIDDEN);
    else if (isMultiline(value)) {
      this.#add(mark, place, () => '|');
      for (const row of textRows(value, mark, place.indent + 2, (text) => this.#text(text, place)))
        this.#rows.push(row);
    } else this.#add(mark, place, () => this.#scalar(value, place));
  }

  /** Dashboards and rule files are compared by structure, unless a secret could straddle it. */
  #embedded(before: string, after: string, place: Place): boolean {
    const key = String(place.path.at(-1));
    const old = parseEmbedded(before, key);
    const now = old && parseEmbedded(after, key);
    const hide = (text: string) => this.#text(text, place);
    if (!now || [before, after].some((text) => hide(text) !== text)) return false;
    if (equal(old.value, now.value)) {
      const changedLines = textDiffRows(before, after, 0, hide).filter((row) => row.mark !== ' ').length;
      if (
        changedLines <= 10 &&
        (now.format === 'YAML' || before.replace(/\s/g, '') === after.replace(/\s/g, '')) &&
        isMultiline(before) &&
        isMultiline(after)
      )
        return false;
      this.#add(
        '!',
        place,
        () => `(the same ${now.format})`,
        ['only its layout or comments change', ...textDifferences(before, after)].join(', '),
      );
      return true;
    }
    const pairs = pairsOf(old.value, now.value);
    if (!pairs || isEmpty(now.value)) return false;
    const note = [`${now.format}, compared by structure`, ...textDifferences(before, after)].join(', ');
    this.#compareParts(old.value, now.value, pairs, { ...place, veil: Veil.none }, undefined, note);
    return true;
  }

  #strings(before: string, after: string, place: Place): void {
    if (this.#embedded(before, after, place)) return;
    const notes = textDifferences(before, after);
    if (isMultiline(before) || isMultiline(after)) {
      this.#add(notes.length ? '!' : ' ', place, () => '|', notes.join(', ') || undefined);
      const hide = (text: string) => this.#text(text, place);
      for (const row of textDiffRows(before, after, place.indent + 2, hide)) this.#rows.push(row);
      return;
    }
    const alike = this.#scalar(before, place) === this.#scalar(after, place);
    const note = sameLookNote(before, after) ?? (alike ? 'a hidden part changes' : undefined);
    if (note) this.#add('!', place, () => this.#scalar(after, place), note);
    else this.#replaced(before, after, place);
  }

  #replaced(before: Maybe, after: Maybe, place: Place, hidden = false): void {
    if (before !== undefined) this.#whole(before, '-', place, hidden);
    if (after !== undefined) this.#whole(after, '+', place, hidden);
  }

  #compareParts(before: Maybe, after: Maybe, pairs: Pair[], place: Place, selected?: Selected, note?: string): void {
    const start = this.#rows.length;
    const mark = markOf(before, after);
    const distant = selected ? undefined : distantParts(pairs, this.#context);
    const print = (pair: Pair, below: Place) => {
      const first = this.#rows.length;
      this.#compare(pair.before, pair.after, below, selected);
      const row = this.#rows[first];
      if (row && distant?.has(pair)) row.omitted = this.#rows.splice(first + 1).length;
    };
    this.#collection(place, mark, [before, after], pairs, print, note);
    const order = reorderOf(before, after);
    const header = this.#rows[start];
    if (!order || !header || (selected && !selected.notes.has(formatPath(place.path)))) return;
    const names = (list: string[]) => visible(this.#order(list, place, [before, after]).join(', '));
    Object.assign(header, { mark: '!', note: `order changes: ${names(order.before)} → ${names(order.after)}` });
  }

  #compare(before: Maybe, after: Maybe, place: Place, selected?: Selected): void {
    if (equal(before, after)) {
      this.#whole(after as Json, ' ', place);
      return;
    }
    const pairs = pairsOf(before, after);
    if (selected) {
      const path = formatPath(place.path);
      if (pairs && (selected.parents.has(path) || (selected.notes.has(path) && reorderOf(before, after)))) {
        this.#compareParts(before, after, pairs, place, selected);
      } else if (selected.notes.has(path)) {
        const start = this.#rows.length;
        this.#compare(before, after, place);
        const first = this.#rows.slice(start).find((row) => row.mark !== ' ');
        const note = selected.notes.get(path);
        if (first && note) first.note = first.note ? `${first.note}; ${note}` : note;
      }
      return;
    }
    const hidden = this.#hides(place.guard, before, after);
    if (before === undefined || after === undefined) this.#replaced(before, after, place, hidden);
    else if (pairs) this.#compareParts(before, after, pairs, place);
    else if (hidden && equalButGenerated(before, after)) this.#add('!', place, () => GENERATED, 'new on every upgrade');
    else if (hidden) this.#add('!', place, () => '(hidden, changed)');
    else if (typeof before === 'string' && typeof after === 'string') this.#strings(before, after, place);
    else this.#replaced(before, after, place);
  }

  /** The lines of the two sides, with the selected changes marked. Without a selection, with all. */
  rows(changes?: { path: Path; note?: string }[], context = Infinity): Row[] {
    this.#context = context;
    const selected = changes && {
      notes: new Map(changes.map(({ path, note }) => [formatPath(path), note])),
      parents: parentPaths(changes.map(({ path }) => path)),
    };
    this.#rows = [];
    if (!this.#sides.every((side) => side === undefined || isEmpty(side))) {
      this.#compare(...this.#sides, this.#root, selected);
    }
    return this.#rows;
  }
}
