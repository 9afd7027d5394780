/** Control, format and direction characters, and spaces other than the plain one. */
const UNSEEN = /[^\P{C}\t]|[^\P{Z} ]|[\u{FE00}-\u{FE0E}]/gu;

function escaped(character: string): string {
  if (character === '\r') return '\\r';
  if (character === '\n') return '\\n';
  return `\\u${(character.codePointAt(0) ?? 0).toString(16).padStart(4, '0')}`;
}

/** One line in which every character can be seen, and none can steer a terminal. */
export const visible = (text: string): string => text.replace(UNSEEN, escaped);

export const count = (n: number, one: string, many = `${one}s`): string =>
  // Not toLocaleString: its first call loads locale data for 20 ms.
  `${String(n).replace(/\B(?=(\d{3})+$)/g, ',')} ${n === 1 ? one : many}`;

/** Messages mark names with backticks, so a name must not hold one itself. */
export const code = (text: string): string => `\`${visible(text).replaceAll('`', "'")}\``;

export function listOf(items: readonly string[], most = 3): string {
  const shown = items.length > most + 1 ? [...items.slice(0, most), `${items.length - most} more`] : items;
  return shown.length < 2 ? shown.join('') : `${shown.slice(0, -1).join(', ')} and ${shown.at(-1)}`;
}

export const codeList = (items: readonly string[], most?: number): string => listOf(items.map(code), most);

export const HIDDEN = '(hidden)';
export const GENERATED = '(generated)';
