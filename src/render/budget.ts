import { count } from '../model/prose.ts';
import type { Block, Section } from './blocks.ts';
import { fenceFor, shorten } from './escape.ts';

/** Room in bytes, handed out in the order in which it is asked for. */
export class Budget {
  left: number;

  constructor(bytes: number) {
    this.left = bytes;
  }

  take(bytes: number): boolean {
    if (bytes > this.left) return false;
    this.left -= bytes;
    return true;
  }

  /** The leading texts that fit in this share of what is left. */
  takeLeading(texts: string[], share: number): string[] {
    const floor = this.left === Infinity ? 0 : this.left * (1 - share);
    const end = texts.findIndex((text) => this.left - sizeOf(text) < floor || !this.take(sizeOf(text)));
    return end < 0 ? texts : texts.slice(0, end);
  }
}

/** With the blank line that follows it. */
export const sizeOf = (text: string): number => Buffer.byteLength(text) + 2;

const LONGEST_LINE = 400;

/** Cuts a long line down to the place where it differs from its counterpart. */
function clip(line: string, i: number, lines: string[]): string {
  if (line.length <= LONGEST_LINE) return line;
  const other = (line[0] === '-' ? lines[i + 1] : lines[i - 1]) ?? '';
  let differs = 1;
  if (/^[-+]/.test(other) && other[0] !== line[0])
    while (differs < line.length && line[differs] === other[differs]) differs++;
  const from = differs > LONGEST_LINE / 2 ? differs - 80 : 0;
  return shorten(from ? `${shorten(line, 60)}${line.slice(from).replace(/^[\uDC00-\uDFFF]/, '')}` : line, LONGEST_LINE);
}

const SMALL = 4000;
const SMALLEST_PART = 400;

/**
 * Chooses the text of each block that is shown: small ones first, the more important of them before the others, then
 * the start of each large one. `frame` is what a section costs before its first block.
 */
export function fitBlocks(sections: Section[], budget: Budget, frame: (section: Section) => number) {
  const chosen = new Map<Block, string>();
  const opened = new Set<Section>();
  const limited = budget.left !== Infinity;
  let shortened = 0;

  const entries = sections.flatMap((section) =>
    section.blocks.map((block) => {
      const lines = limited
        ? [`@@ ${shorten(block.title, 600)} @@`, ...block.lines.map(clip)]
        : [`@@ ${block.title} @@`, ...block.lines];
      const text = lines.join('\n');
      const clipped = limited && block.lines.some((line) => line.length > LONGEST_LINE);
      return { section, block, lines, text, clipped, size: sizeOf(text) };
    }),
  );
  const admit = (section: Section, bytes: number) => {
    const fits = budget.take(bytes + (opened.has(section) ? 0 : frame(section)));
    if (fits) opened.add(section);
    return fits;
  };
  const place = ({ section, block }: (typeof entries)[number], text: string) =>
    admit(section, sizeOf(text) + 2 * fenceFor(text).length) && Boolean(chosen.set(block, text));

  entries.sort((a, b) => a.block.tier - b.block.tier || a.size - b.size);
  for (const entry of entries) if (entry.size <= SMALL && place(entry, entry.text) && entry.clipped) shortened++;
  for (const section of sections) if (!opened.has(section) && section.notes.length) admit(section, 0);

  const large = entries.filter((entry) => entry.size > SMALL);
  for (const [n, entry] of large.entries()) {
    const peers = large.findLastIndex((other) => other.block.tier === entry.block.tier) - n + 1;
    // What has no effect gets a sample only.
    const most = limited && entry.block.tier === 3 ? SMALL : Infinity;
    const share = Math.max(SMALLEST_PART, Math.min(most, budget.left / peers - frame(entry.section) - 1000));
    const lines = entry.size <= share ? entry.lines : new Budget(share).takeLeading(entry.lines, 1);
    const rest = entry.lines.length - lines.length;
    const text = rest ? [...lines, `# … ${count(rest, 'more line')} left out`].join('\n') : entry.text;
    if (lines.length && place(entry, text) && (rest || entry.clipped)) shortened++;
  }
  return { chosen, opened, shortened, omitted: entries.length - chosen.size };
}
