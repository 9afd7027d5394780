import { get, getList, getText } from '../../model/data/json.ts';
import { parseQuantity } from '../../model/objects/quantity.ts';
import { among, pathSegment } from './formats.ts';
import { atMostOne, between, holds, type Rule, type Rules, required, text, when } from './rule.ts';

const SOURCES = ['resource', 'containerResource', 'pods', 'object', 'external'];

const sourceOfType: Rule = (metric, refuse) => {
  const source = SOURCES.find((name) => name.toLowerCase() === getText(metric, 'type')?.toLowerCase());
  if (source && !get(metric, source)) refuse(source, 'is required for this type');
};

const positive = (field: string): Rule =>
  holds(field, 'must be more than zero', (target) => (parseQuantity(get(target, field))?.nanos ?? 1n) > 0n);

const needsTarget = (...fields: string[]): Rule =>
  holds('target', `needs ${fields.join(' or ')}`, (source) =>
    fields.some((field) => get(source, 'target', field) !== undefined),
  );

const resourceTarget = [
  needsTarget('averageUtilization', 'averageValue'),
  atMostOne('target.averageUtilization', 'target.averageValue'),
];

export const autoscalingRules: Rules = {
  HorizontalPodAutoscaler: [required('spec')],
  HorizontalPodAutoscalerSpec: [
    required('scaleTargetRef'),
    between('maxReplicas', 1),
    // Zero needs a feature gate, and a metric that does not come from the pods.
    between('minReplicas', 0),
    when(
      (spec) => getList(spec, 'metrics').every((metric) => !get(metric, 'object') && !get(metric, 'external')),
      between('minReplicas', 1),
    ),
    holds(
      'maxReplicas',
      'must be at least `minReplicas`',
      (spec) => Number(spec.maxReplicas) >= Number(spec.minReplicas ?? 1),
    ),
  ],
  CrossVersionObjectReference: [text('kind', pathSegment), text('name', pathSegment)],
  MetricSpec: [
    text('type', among('Resource', 'ContainerResource', 'Pods', 'Object', 'External')),
    sourceOfType,
    atMostOne(...SOURCES),
  ],
  ResourceMetricSource: resourceTarget,
  ContainerResourceMetricSource: resourceTarget,
  PodsMetricSource: [required('metric'), needsTarget('averageValue')],
  ObjectMetricSource: [required('metric', 'describedObject'), needsTarget('value', 'averageValue')],
  ExternalMetricSource: [
    required('metric'),
    needsTarget('value', 'averageValue'),
    atMostOne('target.value', 'target.averageValue'),
  ],
  MetricIdentifier: [text('name', pathSegment)],
  MetricTarget: [
    text('type', among('Utilization', 'Value', 'AverageValue')),
    between('averageUtilization', 1),
    positive('value'),
    positive('averageValue'),
  ],
  HPAScalingRules: [
    between('stabilizationWindowSeconds', 0, 3600),
    text('selectPolicy', among('Max', 'Min', 'Disabled')),
  ],
  HPAScalingPolicy: [text('type', among('Pods', 'Percent')), between('value', 1), between('periodSeconds', 1, 1800)],
};
