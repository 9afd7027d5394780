import { predictedFailures } from '../../src/checks/failures.ts';
import { risksOf } from '../../src/checks/risks.ts';
import { judge } from '../../src/gate/gate.ts';
import { builtInFallback, customSchema } from '../../src/model/objects/fallback-schema.ts';
import { isBuiltIn, looksClusterScoped } from '../../src/model/objects/kinds.ts';
import { isSecret, parseManifest, place } from '../../src/model/objects/manifest.ts';
import { nothingKnown } from '../../src/model/privacy/provenance.ts';
import { reportOf } from '../../src/pipeline.ts';
import { flagNoise } from '../../src/plan/diff/noise.ts';
import { planValues } from '../../src/plan/diff/values.ts';
import { planResources } from '../../src/plan/resources.ts';
import { collectSecrets } from '../../src/report/collect.ts';
import { Secrets } from '../../src/report/secrets.ts';

export const resource = (kind, name, rest, apiVersion = 'v1') => ({
  apiVersion,
  kind,
  ...rest,
  metadata: { name, ...rest?.metadata },
});
export const config = (data, name = 'a') => resource('ConfigMap', name, { data });
export const workload = (container, pod, spec) =>
  resource(
    'Deployment',
    'web',
    { spec: { ...spec, template: { spec: { ...pod, containers: [{ name: 'web', ...container }] } } } },
    'apps/v1',
  );

const asPublic = (real) => ({ real, twin: real });

const placed = (objects) =>
  parseManifest(objects.map((object) => JSON.stringify(object)).join('\n---\n'), 'chart/templates/a.yaml').map((doc) =>
    place(doc, 'shop', !looksClusterScoped(doc.kind)),
  );

/** Runs the pure core on plain objects, without a cluster. Each release is `{before, after}`, and optionally more. */
export function report(releases, { failOn = [], rules = [], ignore = [], mask = [], isChange = true } = {}) {
  const secrets = new Secrets();
  for (const value of mask) secrets.add(value, 'always');
  const planned = [releases]
    .flat()
    .map(
      ({
        before = [],
        base = before,
        after = [],
        again,
        values = [{}, {}],
        findings = [],
        name = 'web',
        environment,
      }) => {
        const upgrade = { name, namespace: 'shop', operation: 'upgrade', method: 'client-side', runsHooks: true };
        const side = (objects) => ({ objects: placed(objects), crds: [] });
        const resources = planResources({
          ...{
            upgrade,
            stored: placed(before),
            base: { ...side(base), again: again && base === after ? placed(again) : undefined },
            head: { ...side(after), again: again && placed(again) },
          },
          liveOf: () => 'unknown',
          kindSchemaOf: (doc) => ({
            schema: isBuiltIn(doc.apiVersion) ? builtInFallback : customSchema(),
            secret: isSecret(doc),
            hasStatus: true,
          }),
        }).map((plan) => flagNoise(plan, { release: name, environment }, ignore));
        const material = { rendered: [...base, ...after], fromCluster: before, values, privateTexts: [] };
        const [old, now] = values.map((user) => ({ defaults: {}, user }));
        return {
          ...{
            name,
            environment,
            namespace: 'shop',
            chart: 'charts/web',
            chartVersion: {},
            status: 'upgrade',
            resources,
          },
          values: planValues(old, old, now),
          findings: [
            ...findings,
            ...resources.flatMap((plan) => [...predictedFailures(plan, upgrade), ...risksOf(plan)]),
          ],
          sealedValues: new Set(collectSecrets(material, secrets)),
          // Base and head are public, and what only `before` has is not.
          trace: {
            provenance: nothingKnown,
            objects: new Map(resources.map(({ doc, states }) => [doc, [states.base, states.head].map(asPublic)])),
            values: values.map(asPublic),
          },
        };
      },
    );
  return judge(
    reportOf(planned, [], { secrets }, rules),
    { failOn: new Set(failOn), rules, optional: new Set() },
    isChange,
  );
}

/** The diff lines of one changed object. */
export const diffOf = (before, after, rest) =>
  report({ before: [before], after: [after], ...rest }).releases[0].resources.flatMap(({ diff }) => diff);
