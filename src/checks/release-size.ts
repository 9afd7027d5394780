import { MOST_RECORD_BYTES, type RecordSize } from '../model/facts.ts';
import type { Draft } from '../model/finding.ts';
import { code, count, listOf } from '../model/prose.ts';
import type { Check } from './check.ts';

function tooLarge({ bytes, largest }: RecordSize): Draft[] {
  if (bytes <= MOST_RECORD_BYTES) return [];
  const kib = (size: number) => `${count(Math.ceil(size / 1024), 'KiB', 'KiB')}`;
  const files = listOf(largest.map(([file, size]) => `${code(file)} (${kib(size)})`));
  const message = `Helm stores the chart and its manifest in one record of at most ${kib(MOST_RECORD_BYTES)}, and this one needs about ${kib(bytes)}. The largest parts, packed, are ${files}. Shrink them, or list files that no template reads in \`.helmignore\`.`;
  return [{ rule: 'release-too-large', message }];
}

export const releaseSize: Check = {
  needs: () => ['record-size'],
  run: (_, { recordSize }) => (recordSize ? tooLarge(recordSize) : []),
};
