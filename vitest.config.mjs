import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    projects: [
      { test: { name: 'unit', include: ['test/unit/*.test.mjs'], testTimeout: 60_000 } },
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
