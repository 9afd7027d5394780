import { messageOf } from '../../model/errors.ts';

export const statusOf = (error: unknown): number => Number((error as { status?: number }).status ?? 0);

/** Why a request to GitHub failed, with the permission that it lacks if that is the reason. */
export function describeRefusal(error: unknown): string {
  const reason = messageOf(error).split('\n')[0]?.slice(0, 300) ?? '';
  const lacksRight = [403, 404].includes(statusOf(error)) && !/rate limit/i.test(reason);
  return lacksRight
    ? `the token lacks the permission \`pull-requests: write\` (${reason})`
    : `GitHub answered ${statusOf(error) || 'nothing'}: ${reason}`;
}

/** A handler that lets one status pass as no result. */
export const tolerate =
  (status: number) =>
  (error: unknown): undefined => {
    if (statusOf(error) !== status) throw error;
  };
