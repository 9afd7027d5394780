import { stringify } from 'yaml';
import { configMap, crd, newTag, object, template, web } from '../test/support/charts.mjs';

const times = (count, make) => Array.from({ length: count }, (_, i) => make(i));
const text = (count, word) => times(count, (i) => `${word}_${i} = rate(requests_total[${i}m])\n`).join('');
const objects = (count, data) =>
  Object.fromEntries(times(count, (i) => [template(`part-${i}`), configMap(`part-${i}`, data)]));

function bigCrd(megabytes, word) {
  const field = (i) => [
    `field${i}`,
    {
      type: 'string',
      description: `${i ? 'Sets' : word} field ${i}. ${'It has a long description, as operators write them. '.repeat(3)}`,
    },
  ];
  return stringify(
    crd(`size${megabytes * 10}.example.test`, {
      type: 'object',
      properties: Object.fromEntries(times(megabytes * 4000, field)),
    }),
    { lineWidth: 0 },
  );
}

const settings = (count, changed) =>
  `agent:\n${times(count, (i) => `  setting${i}: ${i === count / 2 ? changed : i}\n`).join('')}`;
const role = (rules) => ({ [template('role')]: object('rbac.authorization.k8s.io/v1', 'Role', 'web', { rules }) });
const rules = (count) => times(count, (i) => ({ apiGroups: [''], resources: [`things${i}`], verbs: ['get', 'list'] }));
/** Every second rule changes places with one from the other end. */
const shuffled = (list) => list.map((item, i) => (i % 2 ? list[list.length - i] : item));

function dashboards(megabytes, title) {
  const panel = (i) => ({
    id: i,
    title: i === 7 ? title : `Panel ${i}`,
    targets: [{ expr: `rate(requests_total{job="api"}[${i % 9}m])`, refId: 'A' }],
  });
  const json = JSON.stringify({ panels: times(Math.round((megabytes / 6) * 9000), panel) });
  return Object.fromEntries(times(6, (i) => [template(`board-${i}`), configMap(`board-${i}`, { 'board.json': json })]));
}

const small = { ...web, ...objects(6, { conf: text(10, 'rule') }) };

/**
 * Each workload is run at both sizes. It gives the chart's files on both sides, and may ask for several `releases` of
 * it, for no `config`, or for `bystanders`: other releases in the cluster, with ten revisions each.
 */
export const workloads = {
  'no release affected': { sizes: [1], make: () => ({ base: small, head: { 'README.md': 'Hello\n' }, affected: 0 }) },
  'one small release': { sizes: [1], make: () => ({ base: small, head: newTag }) },
  releases: { sizes: [3, 30], make: (releases) => ({ base: small, head: newTag, releases }) },
  'objects, all changed': {
    sizes: [100, 1000],
    make: (count) => ({
      base: { ...web, ...objects(count, { conf: text(20, 'rule'), level: 'a' }) },
      head: objects(count, { conf: text(20, 'rule'), level: 'b' }),
    }),
  },
  'MB of CRD in crds/': {
    sizes: [0.1, 1],
    make: (size) => ({
      base: { ...web, 'charts/web/crds/a.yaml': bigCrd(size, 'Sets') },
      head: { 'charts/web/crds/a.yaml': bigCrd(size, 'Gives') },
    }),
  },
  'lines of a string, rewritten': {
    sizes: [2000, 20_000],
    make: (count) => ({
      base: { ...web, ...objects(1, { conf: text(count, 'old') }) },
      head: objects(1, { conf: text(count, 'new') }),
    }),
  },
  'lines of values, one changed': {
    sizes: [3000, 30_000],
    make: (count) => ({
      base: { ...small, 'prod.yaml': settings(count, 1) },
      head: { 'prod.yaml': settings(count, 2) },
      values: ['prod.yaml'],
    }),
  },
  'RBAC rules, reordered': {
    sizes: [1000, 10_000],
    make: (count) => ({ base: { ...web, ...role(rules(count)) }, head: role(shuffled(rules(count))) }),
  },
  'MB in six minified dashboards': {
    sizes: [0.48, 4.8],
    make: (size) => ({ base: { ...web, ...dashboards(size, 'Old') }, head: dashboards(size, 'New') }),
  },
  'releases in the cluster, no config': {
    sizes: [50, 500],
    make: (bystanders) => ({ base: small, head: newTag, bystanders, config: false }),
  },
};
