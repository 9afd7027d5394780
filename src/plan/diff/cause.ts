import type { Difference } from '../../model/data/diff.ts';
import { equalButGenerated, markGenerated, markLike } from '../../model/data/generated.ts';
import type { JsonMap, Maybe } from '../../model/data/json.ts';
import { stepInto } from '../../model/data/path.ts';
import type { Counterparts, Rendered } from '../../model/objects/counterparts.ts';
import { type KindSchema, normalize } from '../../model/objects/normalize.ts';
import type { Cause } from '../../model/report.ts';

/** What the three manifests say about one object, normalized and with generated text marked. */
export interface Versions {
  stored?: JsonMap;
  base?: JsonMap;
  head?: JsonMap;
  /** Marks generated text in an object that comes from the cluster, or from the head render. */
  markOld(object: JsonMap): JsonMap;
  markNew(object: JsonMap): JsonMap;
}

export function versionsOf(counterparts: Counterparts, form: KindSchema): Versions {
  const varies = (side?: Rendered) => side?.again !== undefined && side.again.body !== side.doc.body;
  const read = (side?: Rendered) => {
    const object = side && normalize(side.doc.body, form);
    return object && side.again && varies(side)
      ? (markGenerated(object, normalize(side.again.body, form)) as JsonMap)
      : object;
  };
  const rendered = read(counterparts.base);
  const head = read(counterparts.head);
  // The stored manifest cannot be rendered again, so the head says what in it is generated.
  const base = rendered && counterparts.base?.standIn ? (markLike(rendered, [head]) as JsonMap) : rendered;
  const marker = (templates: Maybe[]) => (object: JsonMap) =>
    varies(counterparts.base) || varies(counterparts.head) ? (markLike(object, templates) as JsonMap) : object;
  const markOld = marker([base, head]);
  const markNew = marker([head, base]);
  return {
    stored: counterparts.stored && markOld(normalize(counterparts.stored.body, form)),
    base,
    head,
    markOld,
    markNew,
  };
}

/** Each object's value at the place of a difference, or at the list around it where positions do not line up. */
export function valuesAt({ path }: Difference, objects: Maybe[]): Maybe[] {
  let values = objects;
  for (const step of path) {
    const lengths = new Set(values.filter((value) => Array.isArray(value)).map((list) => list.length));
    if (typeof step === 'number' && lengths.size > 1) break;
    values = values.map((value) => stepInto(value, step));
  }
  return values;
}

/** A difference is due to the newest step that made one: head against base, base against stored, or the cluster. */
export function causeOf(difference: Difference, versions: Pick<Versions, 'stored' | 'base' | 'head'>): Cause {
  if (equalButGenerated(difference.before, difference.after)) return 'generated';
  const [stored, base, head] = valuesAt(difference, [versions.stored, versions.base, versions.head]);
  if (!versions.base !== !versions.head || !equalButGenerated(base, head)) return 'pr';
  return !versions.stored !== !versions.base || !equalButGenerated(stored, base) ? 'undeployed' : 'drift';
}
