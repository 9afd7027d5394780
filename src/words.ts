export const count = (n: number, one: string, many = `${one}s`): string =>
  // Not toLocaleString: its first call loads locale data for 20 ms.
  `${String(n).replace(/\B(?=(\d{3})+$)/g, ',')} ${n === 1 ? one : many}`;

/** Messages mark names with backticks, so a name must not hold one itself. */
export const code = (text: string): string => `\`${text.replaceAll('`', "'")}\``;

export function listOf(items: readonly string[], most = 3): string {
  const shown = items.length > most + 1 ? [...items.slice(0, most), `${items.length - most} more`] : items;
  return shown.length < 2 ? shown.join('') : `${shown.slice(0, -1).join(', ')} and ${shown.at(-1)}`;
}

export const codeList = (items: readonly string[], most?: number): string => listOf(items.map(code), most);
