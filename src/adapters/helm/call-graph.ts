import { cached, groupBy } from '../../model/data/collections.ts';
import { type Chart, usesOf } from './chart.ts';
import { actionsIn, codeByFile, LITERAL } from './template-code.ts';

/** A template file, a named template, or all the code in values and other files, which `tpl` may run. */
interface Unit {
  /** For a file, its path from the top chart, such as `/charts/db/templates/service.yaml`. */
  name: string;
  code: string;
}

/** Whether a unit's own code does something. */
export type Does = (code: string) => boolean;

const DATA = '(data)';
const OPENING = /^[-\s]*(?:(define|block)\s*["`]([^"`]*)|(?:if|range|with)\b)/;
const END = /^[-\s]*end\b/;
/** `include "name"`, or `include (print $.Template.BasePath "/file.yaml")`. */
const NAMED_CALL =
  /\b(?:include|template)\s+(?:\\?"[^"%\s]*"|\(\s*printf?\s+(?:\$?\.Template\.BasePath\s+"[^"%]+"|"%s[^"%]+"\s+\$?\.Template\.BasePath)\s*\))/g;
/** With its escapes, inside however many strings. */
const QUOTE = /(?<!\\)\\*["`]/;
const LITERALS = new RegExp(LITERAL, 'g');

/** A file's own code, and its named templates. A `block` is both: it is defined, and runs where it stands. */
function unitsInFile(path: string, code: string): Unit[] {
  const file = { name: path, code: '' };
  const units = [file];
  /** For each open action, the unit that was being read before it. */
  const open: Unit[] = [];
  let current = file;
  for (const action of actionsIn(code)) {
    const [opening, keyword, name = ''] = OPENING.exec(action) ?? [];
    if (keyword !== 'define') current.code += action;
    if (opening) open.push(current);
    if (keyword) {
      current = { name, code: '' };
      units.push(current);
    }
    if (END.test(action)) current = open.pop() ?? file;
  }
  return units;
}

function unitsOf(chart: Chart, prefix: string): Unit[] {
  // Helm prints no file whose name starts with `_`, but a template can include one by its path.
  const own = codeByFile(chart).flatMap(([file, code]) =>
    file.startsWith('templates/') ? unitsInFile(prefix + file, code) : { name: DATA, code },
  );
  return [...own, ...usesOf(chart).flatMap((use) => unitsOf(use.chart, `${prefix}charts/${use.key}/`))];
}

const lastPartOf = (file: string) => file.slice(file.lastIndexOf('/'));

/** Which of a chart's templates may run which. Wherever the code leaves doubt, it may. */
export class CallGraph {
  readonly #units: Unit[];
  readonly #codeByName: Map<string, string>;
  readonly #filesByLastPart: Map<string, string[]>;
  readonly #callees = new Map<string, string[] | 'any'>();
  readonly #reached = new Map<Does, Set<string>>();

  constructor(chart: Chart, codeInData: string) {
    this.#units = [...unitsOf(chart, '/'), { name: DATA, code: codeInData }];
    this.#codeByName = new Map(this.#units.map(({ name, code }) => [name, code]));
    const files = [...this.#codeByName.keys()].filter((name) => name.startsWith('/'));
    this.#filesByLastPart = groupBy(files, lastPartOf);
  }

  /** Any string may be a name that is handed to a helper. */
  #namedBy(text: string): string[] {
    const named = this.#codeByName.has(text) ? [text] : [];
    const files = text.includes('/') ? (this.#filesByLastPart.get(lastPartOf(text)) ?? []) : [];
    return [...named, ...files.filter((file) => file.endsWith(text.slice(text.indexOf('/'))))];
  }

  #findCallees(code: string): string[] | 'any' {
    const outsideStrings = code
      .replace(NAMED_CALL, '')
      .replace(LITERALS, (text) => (text.includes('{{') ? text : '""'));
    if (/(?<![\w.$])(include|template)\b/.test(outsideStrings)) return 'any';
    const named = [...new Set(code.split(QUOTE))].flatMap((text) => this.#namedBy(text));
    return /(?<![\w.$])tpl\b/.test(outsideStrings) ? [DATA, ...named] : named;
  }

  /** Whether code may itself call one of the named units. */
  calls(code: string, names: ReadonlySet<string>): boolean {
    const callees = cached(this.#callees, code, () => this.#findCallees(code));
    return callees === 'any' ? names.size > 0 : callees.some((name) => names.has(name));
  }

  /** The names of the units that do something, or may run one that does. */
  reaching(does: Does): ReadonlySet<string> {
    return cached(this.#reached, does, () => this.#findReaching(does));
  }

  #findReaching(does: Does): Set<string> {
    const found = new Set(this.#units.filter(({ code }) => does(code)).map(({ name }) => name));
    for (let known = 0; known < found.size; ) {
      known = found.size;
      for (const { name, code } of this.#units) if (!found.has(name) && this.calls(code, found)) found.add(name);
    }
    return found;
  }

  /** Undefined if the chart has no such template file. */
  codeOfFile(path: string): string | undefined {
    return path.startsWith('/') ? this.#codeByName.get(path) : undefined;
  }
}

const graphs = new WeakMap<Chart, Map<string, CallGraph>>();

export function callGraphOf(chart: Chart, codeInData: string): CallGraph {
  const byData = cached(graphs, chart, () => new Map<string, CallGraph>());
  return cached(byData, codeInData, () => new CallGraph(chart, codeInData));
}
