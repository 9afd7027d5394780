import { expect, test } from 'vitest';
import { root, toolPath } from '../../scripts/tools.mjs';
import { succeed } from '../support/system.mjs';

test('the demo prints a failure, a drift and a hidden secret', async () => {
  const comment = await succeed(toolPath('node'), ['scripts/demo.mjs'], { cwd: root });
  expect(comment).toMatch(
    /1 of 3 releases will fail.*volumeClaimTemplates.*the upgrade reverts it.*API_TOKEN: \(hidden, changed\)/s,
  );
  expect(comment).not.toContain('example-token');
});
