import { cached } from '../../model/data/collections.ts';
import { type Chart, usesOf } from './chart.ts';
import { codeByFile, varies } from './traits.ts';

/*
 * Most charts look something up or generate something, and most of their templates do not. An object of those needs no
 * second render to tell what is generated or private. Wherever the code leaves doubt, a template counts as varying.
 */

/** A template file, a named template, or all the code in values and other files, which `tpl` may run. */
interface Unit {
  name: string;
  code: string;
}

const DATA = '(data)';
const DEFINITION = /(?=\b(?:define|block)\s+")/;
/** `include "name"`, or `include (print $.Template.BasePath "/file.yaml")`. */
const NAMED_CALL =
  /\b(?:include|template)\s+(?:\\?"[^"%]*"|\(\s*printf?\s+(?:\$?\.Template\.BasePath\s+"[^"%]+"|"%s[^"%]+"\s+\$?\.Template\.BasePath)\s*\))/g;
const STRING = /"(?:[^"\\\n]|\\.)*"/g;
/** Not to a map that is made on the spot. */
const WRITES_MAP =
  /(?<![\w.$"-])(set|unset|(?:must)?[mM]erge(?:Overwrite)?)\s+(?!\(\s*(?:dict|pick|omit|deepCopy|include|fromYaml)\b)([$(.][\w.]*)/g;

function unitsOf(chart: Chart, prefix: string): Unit[] {
  const own = codeByFile(chart).flatMap(([file, code]): Unit[] => {
    if (!file.startsWith('templates/')) return [{ name: DATA, code }];
    // A definition is taken to run up to the next, which errs on the safe side.
    const definitions = code.split(DEFINITION).flatMap((part) => {
      const name = /^(?:define|block)\s+"([^"]*)"/.exec(part)?.[1];
      return name === undefined ? [] : [{ name, code: part }];
    });
    return /(^|\/)_[^/]*$/.test(file) ? definitions : [...definitions, { name: `${prefix}${file}`, code }];
  });
  return [...own, ...usesOf(chart).flatMap((use) => unitsOf(use.chart, `${prefix}charts/${use.key}/`))];
}

/** Whether code may run one of the named units. */
function reaches({ code, name: own }: Unit, names: Set<string>, files: string[]): boolean {
  const outsideStrings = code.replace(NAMED_CALL, '').replace(STRING, '""');
  if (/(?<![\w.$])(include|template)\b/.test(outsideStrings)) return true;
  if (names.has(DATA) && /(?<![\w.$])tpl\b/.test(outsideStrings)) return true;
  const isNamed = (text: string) => {
    const path = /\/.*\.\w+$/.exec(text)?.[0];
    return (
      (text !== own && names.has(text)) ||
      (path !== undefined && files.some((file) => file.endsWith(path) && names.has(file)))
    );
  };
  return code.split(/\\?["`]/).some(isNamed);
}

/** The names of the units that do something, or may run one that does. */
function withCallers(units: Unit[], does: (code: string) => boolean): Set<string> {
  const files = units.map(({ name }) => name).filter((name) => name.startsWith('/'));
  const found = new Set(units.filter(({ code }) => does(code)).map(({ name }) => name));
  for (let known = 0; known < found.size; ) {
    known = found.size;
    for (const unit of units) if (!found.has(unit.name) && reaches(unit, found, files)) found.add(unit.name);
  }
  return found;
}

/** Whether a call writes to a variable that holds a map of the template's own. A merge also writes to nested maps. */
function isLocal(call: string, variable: string, code: string): boolean {
  const isFresh = /set$/.test(call) ? /^\s*\(?dict\b/ : /^\s*dict\s*-?\}\}/;
  const declarations = code.split(`${variable} :=`).slice(1);
  const isAliased = code.includes(`${variable} = .`) || code.includes(`${variable} = $`);
  return declarations.length > 0 && !isAliased && declarations.every((rest) => isFresh.test(rest));
}

const writesSharedMap = (code: string) =>
  [...code.matchAll(WRITES_MAP)].some(([, call = '', target = '']) => !isLocal(call, target, code));

/** Undefined: any template may vary. */
function varyingUnits(chart: Chart, codeInValues: string): Set<string> | undefined {
  const units = [...unitsOf(chart, '/'), { name: DATA, code: codeInValues }];
  const varying = withCallers(units, varies);
  // What one template writes into the values, all later ones can read.
  const writing = withCallers(units, writesSharedMap);
  return [...varying].some((name) => writing.has(name)) ? undefined : varying;
}

const known = new WeakMap<Chart, Map<string, Set<string> | undefined>>();

/** Whether a template, as Helm names it, renders the same whatever the cluster holds and however often it runs. */
export function isSteady(chart: Chart, codeInValues: string, source: string): boolean {
  const varying = cached(
    cached(known, chart, () => new Map()),
    codeInValues,
    () => varyingUnits(chart, codeInValues),
  );
  const path = source.slice(source.indexOf('/'));
  return varying !== undefined && hasFile(chart, path.slice(1)) && !varying.has(path);
}

/** A template can print any `# Source:` line. */
function hasFile(chart: Chart, file: string): boolean {
  const use = usesOf(chart).find(({ key }) => file.startsWith(`charts/${key}/`));
  return use ? hasFile(use.chart, file.slice(`charts/${use.key}/`.length)) : chart.files.has(file);
}
