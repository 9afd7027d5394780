/** A failure that the user can fix. It is shown as a message; any other error is a bug and shows its stack. */
export class UserError extends Error {}

/** The cluster could not be asked. It must never be read as "not installed". */
export class ClusterError extends UserError {}

/** A fault in a file, with the place for an annotation. */
export class FileError extends UserError {
  readonly file: string;
  readonly line: number | undefined;

  constructor(file: string, line: number | undefined, reason: string) {
    super(`${file}${line ? `:${line}` : ''}: ${reason}`);
    this.file = file;
    this.line = line;
  }
}

export const messageOf = (error: unknown): string => (error instanceof Error ? error.message : String(error));

export const describeError = (error: unknown): string =>
  error instanceof Error && !(error instanceof UserError) ? (error.stack ?? error.message) : messageOf(error);

/** The result, or the user's error that prevented it. Bugs still throw. */
export async function attempt<T>(work: Promise<T>): Promise<T | UserError> {
  try {
    return await work;
  } catch (error) {
    if (error instanceof UserError) return error;
    throw error;
  }
}
