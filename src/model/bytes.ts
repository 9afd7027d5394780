import { hash } from 'node:crypto';
import { legacyHookDecode } from '@exodus/bytes/encoding-lite.js';

/** UTF-8, or UTF-16 where a byte order mark says so. */
export const decodeText = (bytes: Uint8Array): string => legacyHookDecode(bytes, 'utf-8');

export const digest = (data: string | Buffer): string => hash('sha256', data, 'hex');
