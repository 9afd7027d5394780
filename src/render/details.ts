import { count } from '../model/prose.ts';
import { releaseLabel } from '../model/report.ts';
import type { Block, Section } from './blocks.ts';
import { sizeOf } from './budget.ts';
import { fenced, htmlCode, prose } from './escape.ts';
import { planOf } from './verdict.ts';

/** Beside the verdict, the table and the footer, this many lines of diff fill a screen. */
const UNFOLDED_LINES = 32;
const LEAST_UNFOLDED = 12;
/** The tags, titles and fences of the folds inside a release's. */
const INNER_FOLDS_BYTES = 360;

const fold = (summary: string, body: string[], open = false) =>
  [`<details${open ? ' open' : ''}><summary>${summary}</summary>`, ...body, '</details>'].join('\n\n');

const titleOf = ({ release }: Section) => `<b>${htmlCode(releaseLabel(release))}</b> ${planOf(release)}`;

/** What a section costs before its first block. */
export const frameOf = (section: Section): number =>
  sizeOf(fold(titleOf(section), section.notes.map(prose), true)) + (section.blocks.length > 1 ? INNER_FOLDS_BYTES : 60);

/** Each release's diffs in a fold. The first of this change's start unfolded, while they fit on the screen. */
export function detailsOf(sections: Section[], chosen: Map<Block, string>, paragraphs: string[]): string[] {
  // A line of prose, with its margin, is as high as two of a diff.
  const taken = 2 * paragraphs.flatMap((text) => text.split(/\n+/)).length;
  let room = Math.max(LEAST_UNFOLDED, UNFOLDED_LINES - taken);
  return sections.map((section) => {
    const diffOf = (blocks: Block[]) =>
      blocks.length ? [fenced('diff', blocks.map((block) => chosen.get(block)).join('\n\n'))] : [];
    const inner = (summary: string, blocks: Block[]) => (blocks.length ? [fold(summary, diffOf(blocks))] : []);
    const ofPart = (part: Block['part']) => section.blocks.filter((block) => block.part === part && chosen.has(block));
    const [ours, defaults, others] = [ofPart('change'), ofPart('defaults'), ofPart('other')];
    // Where the change does nothing, as in a search for drift, the rest is what there is to see.
    const main = ours.length ? ours : others.filter(({ tier }) => tier < 3);

    const leading: Block[] = [];
    for (const block of main) {
      const lines = (chosen.get(block) ?? '').split('\n').length + 1;
      if (lines > room) break;
      room -= lines;
      leading.push(block);
    }
    const following = leading.length ? main.slice(leading.length) : [];
    const rest = others.filter((block) => !main.includes(block));
    const body = [
      ...diffOf(leading.length ? leading : main),
      ...inner(count(following.length, 'more diff'), following),
      ...section.notes.map(prose),
      ...inner(`The chart: ${defaults[0]?.title}`, defaults),
      ...inner(`Not from this change, or not applied: ${count(rest.length, 'diff')}`, rest),
    ];
    return fold(titleOf(section), body, leading.length > 0);
  });
}
