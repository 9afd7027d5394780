import { describe, expect, test } from 'vitest';
import { stringify } from 'yaml';
import { chartFromFiles } from '../../src/adapters/helm/chart.ts';
import { variationOf } from '../../src/adapters/helm/steady.ts';
import { traitsOf } from '../../src/adapters/helm/traits.ts';
import { cluster, helms, newPlace } from '../support/lab.mjs';
import { sampleRoutes } from '../support/routes.mjs';
import { writeTree } from '../support/system.mjs';

/* The scan that spares renders, against real helm: wherever helm prints a generated value, the scan must foresee it. */

const SEED = Number(process.env.ROUTE_SEED ?? 1);
const CASES = Number(process.env.ROUTE_CASES ?? 30);

describe.concurrent.each(helms)('Helm %i', async (helm) => {
  const cases = await sampleRoutes('(uuidv4)', SEED + helm, CASES);

  test.for(cases.map((one) => [one.route.join(', '), one]))('%s', async ([, { files, given }]) => {
    const { folder } = await newPlace();
    writeTree(`${folder}/web`, files);
    writeTree(folder, { 'given.yaml': stringify(given) });
    const { out, err } = await cluster.helm(helm, ['template', 'web', '-f', 'given.yaml'], { cwd: folder });
    expect(out, err).toMatch(/text: "[\da-f-]{36}"/);

    const buffers = Object.entries(files).map(([name, text]) => [name, Buffer.from(text)]);
    const chart = await chartFromFiles(new Map(buffers), 'web');
    const { random, codeInData } = traitsOf(chart, given);
    expect([random, variationOf(chart, codeInData, 'web/templates/it.yaml')], stringify(files)).toEqual([true, 'any']);
  });
});
