import { cached } from '../../model/data/collections.ts';
import { type JsonMap, toJson } from '../../model/data/json.ts';
import type { Chart } from './chart.ts';

/** Templates often choose among these with code. */
const OFTEN_CHOSEN = [
  'Deployment',
  'StatefulSet',
  'DaemonSet',
  'Role',
  'ClusterRole',
  'RoleBinding',
  'ClusterRoleBinding',
];

const kindsInText = (text: string) => [...text.matchAll(/\bkind"?: *["']?([A-Z]\w*)/g)].map(([, kind = '']) => kind);

const known = new WeakMap<Chart, string[]>();

function kindsInChart(chart: Chart): string[] {
  const find = () => {
    const texts = [...chart.files].filter(([file]) => file.startsWith('templates/') || file === 'values.yaml');
    return [
      ...texts.flatMap(([, text]) => kindsInText(text.toString('latin1'))),
      ...chart.subcharts.flatMap(kindsInChart),
    ];
  };
  return cached(known, chart, find);
}

/** A guess at the kinds that a chart renders. One that is missing costs time, and nothing else. */
export const likelyKinds = (chart: Chart, values: JsonMap): Set<string> =>
  new Set([...OFTEN_CHOSEN, ...kindsInChart(chart), ...kindsInText(toJson(values))]);
