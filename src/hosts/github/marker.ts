import type { Approvals } from '../../gate/approval.ts';

/*
 * The first line of the sticky comment: `<!-- helm-plan key=… sha=… run=… approval=… override=… -->`.
 * It is a stored format. Readers skip fields that they do not know, and any but `key` may be absent.
 */

export interface Marker {
  key: string;
  sha: string;
  /** The workflow run that wrote the comment. Later runs have higher numbers. */
  run: number;
  approvals: Approvals;
}

/** Nothing in a key can end the HTML comment. */
const encode = (key: string) => encodeURIComponent(key).replaceAll('--', '%2D%2D');

export function formatMarker({ key, sha, run, approvals }: Marker): string {
  const granted = Object.entries(approvals).flatMap(([kind, hashes]) =>
    hashes?.length ? `${kind}=${hashes.join(',')}` : [],
  );
  return `<!-- helm-plan ${[`key=${encode(key)}`, `sha=${sha.slice(0, 7)}`, `run=${run}`, ...granted].join(' ')} -->`;
}

/** The marker at the very start of a comment, if it has this key. */
export function parseMarker(body: string, key: string): Marker | undefined {
  const text = /^<!-- helm-plan ([^\n]*?) -->/.exec(body)?.[1] ?? '';
  const fields = new Map(text.split(' ').map((field) => field.split('=') as [string, string]));
  if (fields.get('key') !== encode(key)) return undefined;
  const approvals = { approval: fields.get('approval')?.split(','), override: fields.get('override')?.split(',') };
  return { key, sha: fields.get('sha') ?? '', run: Number(fields.get('run') ?? 0), approvals };
}

export const withoutMarker = (body: string): string => body.slice(body.indexOf('-->') + '-->'.length).trim();
