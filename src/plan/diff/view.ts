import { equal, get, isEmpty, isMap, type Json, type JsonMap, type Maybe, mapValues } from '../../model/data/json.ts';
import { identityField, stepInto, stepTo } from '../../model/data/path.ts';

/** Set by the server from a neighbour, so they say nothing new. */
const echoes = new Set(['serviceAccount', 'clusterIPs']);

function trim(value: Json, other: Maybe, charts: Maybe[], isAfter: boolean): Json {
  const written = charts.filter((chart) => chart !== undefined);
  if (!written.length) return value;
  if (isMap(value)) {
    return mapValues(value, (child, key) => {
      const theirs = get(other, key);
      const below = written.map((chart) => get(chart, key));
      if (below.some((chart) => chart !== undefined)) return trim(child, theirs, below, isAfter);
      const isNewDefault = isAfter && theirs === undefined;
      return isMap(other) && !equal(child, theirs) && !isNewDefault && !echoes.has(key) ? child : undefined;
    });
  }
  const field = Array.isArray(value) && identityField(value, Array.isArray(other) ? other : []);
  if (!field) return value;
  return value.flatMap((item, i) => {
    const step = stepTo(item, i, field);
    const theirs = stepInto(other, step);
    const below = written.map((chart) => stepInto(chart, step));
    const foreign = below.every((chart) => chart === undefined) && equal(item, theirs);
    return foreign ? [] : [trim(item, theirs, below, isAfter)];
  });
}

const withoutEmptyMetadata = (view: JsonMap) =>
  mapValues(view, (value, key) => (key === 'metadata' && isEmpty(value) ? undefined : value));

/** Both sides cut down to what a reviewer knows from the chart, and to what differs. */
export const viewOf = (before: JsonMap, after: JsonMap, charts: Maybe[]): [JsonMap, JsonMap] => [
  withoutEmptyMetadata(trim(before, after, charts, false) as JsonMap),
  withoutEmptyMetadata(trim(after, before, charts, true) as JsonMap),
];
