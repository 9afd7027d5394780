import { checkRelease } from '../../src/checks/index.ts';
import { applyRules } from '../../src/checks/own-rules.ts';
import { judge } from '../../src/gate/gate.ts';
import { noFacts } from '../../src/model/facts.ts';
import { looksClusterScoped } from '../../src/model/objects/kinds.ts';
import { parseManifest, place } from '../../src/model/objects/manifest.ts';
import { nothingKnown } from '../../src/model/privacy/provenance.ts';
import { planRelease } from '../../src/plan/plan.ts';
import { keepForReport, makeReport } from '../../src/report/report.ts';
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

function snapshotOf({ before = [], base = before, after = [], again, values = [{}, {}], name = 'web', environment }) {
  const upgrade = { name, namespace: 'shop', operation: 'upgrade', method: 'client-side', runsHooks: true };
  const manifest = (objects, second) => ({ objects: placed(objects), again: second && placed(second), crds: [] });
  const [old, now] = values.map((user) => ({ defaults: {}, user }));
  return {
    name,
    environment,
    namespace: 'shop',
    chart: 'charts/web',
    chartVersion: {},
    objects: {
      upgrade,
      stored: placed(before),
      base: manifest(base, base === after ? again : undefined),
      head: manifest(after, again),
      live: {},
      kinds: {},
    },
    values: { stored: old, base: old, head: now },
    encrypted: { head: [] },
    lookups: [],
    files: {},
  };
}

export { noFacts };

/** Runs the pure stages on plain objects, without a cluster. Each release is `{before, after}`, and optionally more. */
export function report(releases, { failOn = [], rules = [], ignore = [], mask = [], isChange = true } = {}) {
  const secrets = new Secrets();
  for (const value of mask) secrets.add(value, 'always');
  const planned = [releases].flat().map((release) => {
    const plan = planRelease(snapshotOf(release), ignore);
    // Base and head are public, and what only `before` has is not.
    const trace = {
      provenance: nothingKnown,
      objects: new Map(plan.resources.map(({ doc, states }) => [doc, [states.base, states.head].map(asPublic)])),
      values: (release.values ?? []).map(asPublic),
    };
    const findings = [...(release.findings ?? []), ...checkRelease(plan, noFacts), ...applyRules(plan, rules)];
    return keepForReport(plan, findings, trace, secrets);
  });
  return judge(makeReport(planned, [], { secrets }), { failOn: new Set(failOn), rules, optional: new Set() }, isChange);
}

/** The diff lines of one changed object. */
export const diffOf = (before, after, rest) =>
  report({ before: [before], after: [after], ...rest }).releases[0].resources.flatMap(({ diff }) => diff);
