import type { Path } from './path.ts';

/** The line of a key in a YAML text, or of the nearest parent that exists. `exact` tells which. */
export async function lineOf(text: string, path: Path): Promise<{ line: number | undefined; exact: boolean }> {
  // Only errors and annotations need positions, so the library is loaded for them alone.
  const { isMap, isNode, isScalar, isSeq, LineCounter, parseDocument } = await import('yaml');
  const lineCounter = new LineCounter();
  let node: unknown = parseDocument(text, { lineCounter, uniqueKeys: false }).contents;
  let line: number | undefined;
  for (const step of path) {
    const pair = isMap(node)
      ? node.items.findLast(({ key }) => isScalar(key) && String(key.value) === step)
      : undefined;
    const isItem = (item: unknown, i: number) =>
      typeof step === 'object' ? isMap(item) && String(item.get(step.field)) === step.value : i === step;
    const marker = isSeq(node) ? node.items.find(isItem) : pair?.key;
    if (!isNode(marker) || !marker.range) return { line, exact: false };
    line = lineCounter.linePos(marker.range[0]).line;
    node = pair ? pair.value : marker;
  }
  return { line, exact: true };
}
