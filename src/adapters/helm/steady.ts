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
const WRITES_MAP = /(?<![\w.$"-])(set|unset|(must)?[mM]erge(Overwrite)?)\s+[$(.]/;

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

/** Whether code may run one of the units that vary. */
function reaches({ code, name: own }: Unit, varying: Set<string>, files: string[]): boolean {
  const outsideStrings = code.replace(NAMED_CALL, '').replace(STRING, '""');
  if (/(?<![\w.$])(include|template)\b/.test(outsideStrings)) return true;
  if (varying.has(DATA) && /(?<![\w.$])tpl\b/.test(outsideStrings)) return true;
  const isVarying = (text: string) => {
    const path = /\/.*\.\w+$/.exec(text)?.[0];
    return (
      (text !== own && varying.has(text)) ||
      (path !== undefined && files.some((file) => file.endsWith(path) && varying.has(file)))
    );
  };
  return code.split(/\\?["`]/).some(isVarying);
}

/** Undefined: any template may vary. */
function varyingUnits(chart: Chart, codeInValues: string): Set<string> | undefined {
  const units = [...unitsOf(chart, '/'), { name: DATA, code: codeInValues }];
  const files = units.map(({ name }) => name).filter((name) => name.startsWith('/'));
  const varying = new Set(units.filter(({ code }) => varies(code)).map(({ name }) => name));
  for (let known = 0; known < varying.size; ) {
    known = varying.size;
    for (const unit of units) if (!varying.has(unit.name) && reaches(unit, varying, files)) varying.add(unit.name);
  }
  // What one template writes into the values, all later ones can read.
  const shares = ({ code }: Unit) =>
    WRITES_MAP.test(code.replace(/\b(set|unset) \$\w+ /g, (call) => (isLocal(call, code) ? '' : call)));
  return units.some((unit) => varying.has(unit.name) && shares(unit)) ? undefined : varying;
}

/** Whether the variable that a call writes to starts as a map of the template's own. */
function isLocal(call: string, code: string): boolean {
  const variable = call.trim().split(' ')[1] ?? '';
  const assignments = code.split(`${variable} :=`).slice(1);
  return assignments.length > 0 && assignments.every((rest) => /^\s*dict\s*-?\}\}/.test(rest));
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
