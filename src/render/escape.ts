/* Text from charts, values, file names and the cluster must stay text. All of it reaches Markdown through these. */

const longestTicks = (text: string) => (text.match(/`+/g) ?? []).reduce((most, run) => Math.max(most, run.length), 0);

export const shorten = (text: string, most: number): string =>
  text.length > most ? `${text.slice(0, most - 1).replace(/[\uD800-\uDBFF]$/, '')}…` : text;

/** A code span that is safe in a table cell too. */
export function span(text: string): string {
  const inner = shorten(text, 200).replace(/\s/g, ' ').replaceAll('|', '¦').replaceAll('`', "'");
  return `\`${inner.trim() ? inner : '""'}\``;
}

/** GitHub turns these into mentions, issue links, links and emoji. */
const IS_LIVE = /@|#\d|GH-\d|:\/\/|www\.|:[\w+-]+:/i;

/** A message on one line. What it has between backticks becomes code, and nothing else in it is Markdown. */
export function prose(message: string): string {
  const parts = shorten(message, 2000).match(/`[^`]+`|\s+|[^\s`]+|`/g) ?? [];
  const isCode = (part = '') => (part.length > 1 && part.startsWith('`')) || IS_LIVE.test(part);
  return parts
    .map((part, i) => {
      if (!isCode(part)) return part.replace(/\s+/g, ' ').replace(/[\\`*_[\]<>&~|#$!]/g, '\\$&');
      return (isCode(parts[i - 1]) || parts[i - 1] === '`' ? ' ' : '') + span(part.replace(/^`|`$/g, ''));
    })
    .join('');
}

/** For `<summary>` and `<sub>`, where only HTML works. */
export const htmlCode = (text: string): string =>
  `<code>${shorten(text, 200).replace(/[^\p{L}\p{N} ./:-]/gu, (character) => `&#${character.codePointAt(0)};`)}</code>`;

export const fenceFor = (text: string): string => '`'.repeat(Math.max(3, longestTicks(text) + 1));

export function fenced(language: string, text: string): string {
  const fence = fenceFor(text);
  return `${fence}${language}\n${text}\n${fence}`;
}
