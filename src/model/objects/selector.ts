import { get, getList, getMap, getText, type Json, type JsonMap, type Maybe } from '../data/json.ts';

/** One of a selector's `matchExpressions`, for labels or nodes. */
export function meets(requirement: Json, labels: JsonMap): boolean {
  const label = get(labels, getText(requirement, 'key') ?? '');
  const values = getList(requirement, 'values');
  switch (get(requirement, 'operator')) {
    case 'In':
      return label !== undefined && values.includes(label);
    case 'NotIn':
      return label === undefined || !values.includes(label);
    case 'Exists':
      return label !== undefined;
    case 'DoesNotExist':
      return label === undefined;
    case 'Gt':
      return Number(label) > Number(values[0]);
    case 'Lt':
      return Number(label) < Number(values[0]);
    default:
      return false;
  }
}

export const hasLabels = (wanted: JsonMap, labels: JsonMap): boolean =>
  Object.entries(wanted).every(([key, value]) => get(labels, key) === value);

/** An empty selector selects everything. */
export const selects = (selector: Maybe, labels: JsonMap): boolean =>
  hasLabels(getMap(selector, 'matchLabels'), labels) &&
  getList(selector, 'matchExpressions').every((requirement) => meets(requirement, labels));
