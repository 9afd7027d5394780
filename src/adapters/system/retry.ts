import { setTimeout as sleep } from 'node:timers/promises';
import pRetry from 'p-retry';

/** A longer wait than this is not worth a runner's time. */
const LONGEST_WAIT_SECONDS = 60;

/**
 * Tries up to five times, with growing pauses. `waitFor` tells for an error how many seconds the server asked to
 * wait, 0 for no such request, or undefined if trying again will not help.
 */
export const retry = <T>(
  work: () => Promise<T>,
  waitFor: (error: Error, attempt: number) => number | undefined,
): Promise<T> =>
  pRetry(work, {
    retries: 4,
    minTimeout: 100,
    randomize: true,
    async shouldRetry({ error, attemptNumber }) {
      const seconds = waitFor(error, attemptNumber);
      if (seconds === undefined || seconds > LONGEST_WAIT_SECONDS) return false;
      await sleep(Math.max(0, seconds) * 1000);
      return true;
    },
  });
