import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    // The end-to-end tests run the bundle in other processes, so this measures the pure stages in the unit tests.
    coverage: { include: ['src/{model,plan,checks,gate,report,render}/**'], reporter: ['text-summary'] },
    projects: [
      { test: { name: 'unit', include: ['test/unit/*.test.mjs'], testTimeout: 60_000 } },
      { test: { name: 'smoke', include: ['test/smoke/*.test.mjs'], testTimeout: 60_000 } },
      {
        test: {
          name: 'e2e',
          include: ['test/e2e/*.test.mjs'],
          globalSetup: 'test/support/setup.mjs',
          testTimeout: 180_000,
          hookTimeout: 180_000,
          maxConcurrency: 3,
        },
      },
    ],
  },
});
