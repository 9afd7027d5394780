import { describe, expect, test } from 'vitest';
import { crd, gadget, template, web } from '../support/charts.mjs';
import { cluster, newPlace, rulesOf, scenario } from '../support/lab.mjs';
import { waitUntil } from '../support/system.mjs';

const rule = (text, node) => ({ ...node, 'x-kubernetes-validations': [{ rule: text }] });
const struct = (properties) => ({ type: 'object', properties });
const [text, number] = [{ type: 'string' }, { type: 'number' }];
const set = { type: 'array', maxItems: 9, items: { ...text, maxLength: 9 }, 'x-kubernetes-list-type': 'set' };
const duration = { ...text, format: 'duration' };

/** The schema of a field, its deployed value, and a new one that is fine and one that is not. */
const cases = {
  'a pattern that only Go reads': [{ ...text, pattern: '(?i)^[[:alpha:]]+$' }, 'a', 'Bc', 'b1'],
  'a length in characters': [{ ...text, maxLength: 2 }, 'a', '😀😀', 'abc'],
  'a format': [{ ...text, format: 'cidr' }, '10.0.0.0/8', 'fd00::/8', '10.0.0.0'],
  'an exclusive bound': [{ ...number, minimum: 0, exclusiveMinimum: true }, 1, 0.5, 0],
  'one of two fields': [
    { ...struct({ a: text, b: text }), oneOf: [{ required: ['a'] }, { required: ['b'] }] },
    { a: 'x' },
    { b: 'x' },
    { a: 'x', b: 'x' },
  ],
  'a rule on escaped names and doubles': [
    rule(
      'self.max__dash__load * 2.0 <= 4.0 && self.__namespace__ != "a"',
      struct({ 'max-load': number, namespace: text }),
    ),
    ...[1, 2, 3].map((load) => ({ 'max-load': load, namespace: 'b' })),
  ],
  'a rule on a duration': [rule('self >= duration("1m")', duration), '5m', '90s', '30s'],
  'a value that may only grow': [rule('self >= oldSelf', { type: 'integer' }), 5, 6, 4],
  'a set that keeps its members': [rule('oldSelf.all(item, item in self)', set), ['a', 'b'], ['c', 'b', 'a'], ['a']],
};

async function deployed(schema, value) {
  const group = `${(await newPlace()).ns}.example.test`;
  const definition = crd(group, struct({ spec: struct({ field: schema }) }));
  await cluster.must('POST', '/apis/apiextensions.k8s.io/v1/customresourcedefinitions', definition);
  await waitUntil('the CRD', () => cluster.must('GET', `/openapi/v3/apis/${group}/v1`));
  const withValue = (field) => ({ [template('a')]: gadget({ field }).replace('$NS.example.test', group) });
  const pr = await scenario({ base: { ...web, ...withValue(value) } });
  return { pr, propose: (field) => pr.push(withValue(field)) };
}

describe.concurrent('without dry runs', () => {
  test.for(Object.entries(cases))('%s', async ([, [schema, first, good, bad]]) => {
    const { pr, propose } = await deployed(schema, first);
    for (const value of [good, bad]) {
      await propose(value);
      const job = await pr.run();
      expect(rulesOf(job)).toEqual(value === bad ? ['server-rejected'] : []);
      expect(job.comment).not.toContain('only the API server can evaluate');
      expect((await pr.upgrade()).code).toBe(value === bad ? 1 : 0);
    }
  });

  test("a function of Kubernetes' own is not verified", async () => {
    const { pr, propose } = await deployed(rule('isURL(self)', text), 'https://a.example');
    await propose('https://b.example');
    const job = await pr.run();
    expect(rulesOf(job)).toEqual([]);
    expect(job.comment).toContain('only the API server can evaluate');
  });
});
