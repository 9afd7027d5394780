import { getMap, getText, type JsonMap, type Maybe } from '../data/json.ts';
import { at, type Path, stepInto } from '../data/path.ts';
import { matchesName } from '../match.ts';
import { groupOf, hasLabelOrAnnotation, type Placed } from './manifest.ts';

/** One entry of a HelmRelease's `driftDetection.ignore`. */
export interface DriftIgnore {
  /** JSON pointers. */
  paths: string[];
  target: JsonMap;
}

const SWITCH = 'helm.toolkit.fluxcd.io/driftDetection';

/** A selector as kubectl takes it: `a=b,c!=d,e,!f,g in (h,i)`. */
function selects(selector: string, entries: JsonMap): boolean {
  const terms = selector.split(/,(?![^(]*\))/).filter((term) => term.trim());
  return terms.every((term) => {
    const [, absent, key = '', operator = '', operand = ''] =
      /^\s*(!?)([\w./-]+)\s*(!=|==?|notin|in)?\s*\(?([^)]*)/.exec(term) ?? [];
    const value = getText(entries, key);
    if (!operator) return (value === undefined) === Boolean(absent);
    const isListed = operand.split(',').some((item) => item.trim() === value);
    return isListed !== (operator === '!=' || operator === 'notin');
  });
}

/** Flux takes regular expressions here. Alternatives and `.*` are what they are used for, and cannot run away. */
function fits(pattern: string | undefined, text: string): boolean {
  if (!pattern) return true;
  const alternatives = pattern.replace(/^\^?\(?|\)?\$?$|\\/g, '').split('|');
  return alternatives.some((alternative) => matchesName(alternative.replaceAll('.*', '*'), text));
}

function isTarget(target: JsonMap, doc: Placed): boolean {
  const names = {
    group: groupOf(doc.apiVersion),
    version: doc.apiVersion.slice(doc.apiVersion.indexOf('/') + 1),
    kind: doc.kind,
    name: doc.name,
    namespace: doc.namespace ?? '',
  };
  return (
    Object.entries(names).every(([key, text]) => fits(getText(target, key), text)) &&
    selects(getText(target, 'labelSelector') ?? '', getMap(doc.body, 'metadata', 'labels')) &&
    selects(getText(target, 'annotationSelector') ?? '', getMap(doc.body, 'metadata', 'annotations'))
  );
}

function pointerTo(path: Path, body: JsonMap): string {
  const tokens = path.map((step, i) => {
    if (typeof step !== 'object') return String(step).replaceAll('~', '~0').replaceAll('/', '~1');
    const list: Maybe = at(body, path.slice(0, i));
    return Array.isArray(list) ? list.indexOf(stepInto(list, step) ?? null) : '';
  });
  return ['', ...tokens].join('/');
}

/** Whether Flux's drift correction leaves a field alone. */
export function isDriftIgnored(doc: Placed, path: Path, ignores: DriftIgnore[]): boolean {
  if (hasLabelOrAnnotation(doc.body, SWITCH, 'disabled')) return true;
  const pointer = `${pointerTo(path, doc.body)}/`;
  return ignores.some(
    ({ paths, target }) => isTarget(target, doc) && paths.some((ignored) => pointer.startsWith(`${ignored}/`)),
  );
}
