import { getMap } from '../../model/data/json.ts';
import { among, type Format, labelValue, qualifiedName } from './formats.ts';
import { entries, forbidden, holds, is, type Rule, type Rules, required, text, when } from './rule.ts';

const annotationKey: Format = { ...qualifiedName, test: (key) => qualifiedName.test(key.toLowerCase()) };

const MOST_ANNOTATION_BYTES = 256 * 1024;

const annotationsFit = holds('annotations', 'must be at most 256 KiB in all', (metadata) => {
  const texts = Object.entries(getMap(metadata, 'annotations')).flat();
  return Buffer.byteLength(texts.join('')) <= MOST_ANNOTATION_BYTES;
});

export const labels = (field: string): Rule => entries(field, qualifiedName, labelValue);

export const expression: Rule[] = [
  text('key', qualifiedName),
  when(is('operator', 'In', 'NotIn', 'Gt', 'Lt'), required('values')),
  when(is('operator', 'Exists', 'DoesNotExist'), forbidden('values', 'with this operator')),
];

export const metadataRules: Rules = {
  ObjectMeta: [
    // The server does not look at the metadata of these templates.
    when(
      (_, path) => path.at(-2) !== 'jobTemplate' && !path.includes('volumeClaimTemplates'),
      labels('labels'),
      entries('annotations', annotationKey),
      annotationsFit,
    ),
  ],
  LabelSelector: [labels('matchLabels')],
  LabelSelectorRequirement: [
    ...expression,
    text('operator', among('In', 'NotIn', 'Exists', 'DoesNotExist')),
    text('values', labelValue),
  ],
};
