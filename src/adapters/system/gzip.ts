import { gunzipSync } from 'node:zlib';

/** Throws if the result is over `mostBytes`. Node's own pieces are so small that joining them takes as long as unpacking. */
export const gunzip = (packed: Buffer, mostBytes: number): Buffer =>
  gunzipSync(packed, { maxOutputLength: mostBytes, chunkSize: 256 * 1024 });
