import fs from 'node:fs';
import { describe, expect, test } from 'vitest';
import { checkRelease } from '../../src/checks/index.ts';
import { formatPath } from '../../src/model/data/path.ts';
import { normalize } from '../../src/model/objects/normalize.ts';
import { planRelease } from '../../src/plan/plan.ts';
import { noFacts } from '../support/core.mjs';

const lines = fs
  .readFileSync(new URL('../fixtures/upgrades.jsonl', import.meta.url), 'utf8')
  .trim()
  .split('\n');
const [definitions, ...recordings] = lines.map((line) => JSON.parse(line));

function planOf(name, method) {
  const { snapshot } = recordings.find((recording) => recording.name === name && recording.method === method);
  for (const { schema } of Object.values(snapshot.objects.kinds)) if (schema?.type) schema.definitions = definitions;
  return planRelease(snapshot);
}

test.for(recordings)('$name, $method: the plan is what Helm did', ({ name, method, fails, result }) => {
  const plan = planOf(name, method);
  const errors = checkRelease(plan, noFacts).filter(
    ({ rule }) => rule === 'field-conflict' || rule === 'server-rejected',
  );
  expect(errors.length > 0).toBe(fails);
  const [doc] = plan.objects.head.objects;
  const normal = (object) => normalize(object, plan.objects.kindSchemaOf(doc));
  const live = normal(plan.objects.liveOf(doc));
  expect(fails ? live : (plan.resources[0]?.states.next ?? live)).toEqual(normal(result));
});

describe('field ownership', () => {
  const driftIn = (name, method) =>
    planOf(name, method).resources[0].changes.flatMap(({ path, drift }) =>
      drift ? [[formatPath(path), ...drift.by, drift.outcome]] : [],
    );

  test.for([
    ['an edited field', 'client-side', [['spec.replicas', 'other', 'reverted']]],
    ['an edited field', 'server-side', [['spec.replicas', 'other', 'conflict']]],
    ['an edited field', 'migrating', [['spec.replicas', 'other', 'conflict']]],
    ['an edited field, forced', 'server-side', [['spec.replicas', 'other', 'reverted']]],
    ['an edited custom resource', 'client-side', [['spec.size', 'other', 'kept']]],
    ['an injected container and variable', 'server-side', []],
    ['a node port that the server picked', 'client-side', []],
  ])('%s, %s', ([name, method, drift]) => {
    expect(driftIn(name, method)).toEqual(drift);
  });
});
