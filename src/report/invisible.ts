const endingsOf = (text: string) => {
  const crlf = text.includes('\r\n');
  const lf = /(^|[^\r])\n/.test(text);
  if (crlf) return lf ? 'mixed line endings' : 'CRLF';
  return lf ? 'LF' : undefined;
};

/** Differences of a whole text that its lines do not show. */
export function textDifferences(before: string, after: string): string[] {
  const old = endingsOf(before);
  const now = endingsOf(after);
  const ends = after.endsWith('\n');
  return [
    ...(old && now && old !== now ? [`${old} → ${now}`] : []),
    ...(before.endsWith('\n') === ends ? [] : [`final newline ${ends ? 'added' : 'removed'}`]),
  ];
}

/** Names the difference between two lines that look alike. */
export function lineDifference(before: string, after: string): string | undefined {
  if (before.replace(/\r$/, '') === after.replace(/\r$/, '')) return after.endsWith('\r') ? 'LF → CRLF' : 'CRLF → LF';
  if (before.trimEnd() === after.trimEnd())
    return `trailing spaces ${after.length > before.length ? 'added' : 'removed'}`;
  const untabbed = (line: string) => line.replace(/[ \t]+/g, ' ');
  if (before.includes('\t') !== after.includes('\t') && untabbed(before) === untabbed(after)) {
    return after.includes('\t') ? 'spaces → tabs' : 'tabs → spaces';
  }
  return before.normalize() === after.normalize() ? 'the same letters in another Unicode form' : undefined;
}
