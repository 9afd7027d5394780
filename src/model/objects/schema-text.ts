/*
 * A CRD's schema is often most of a manifest, and seldom changes. These cut it out of the text, so that neither helm nor
 * we have to parse it, and put it back.
 */

const KEY = /openAPIV3Schema"?:(?=\n| *\{)/g;
const FLOW_TOKEN = /"(?:[^"\\]|\\.)*"|(?<=[\s,[{:])'(?:[^']|'')*'|\s#|[{}]/gs;
const LEAST_BYTES = 2000;
/** A template action, an anchor, an alias, or a block that keeps its blank lines. */
const NEEDS_ITS_PLACE = /\{\{|[:-] (?:[&*]\w|[|>]\d?\+)/;

/** What stands in the text in place of a schema, with the schema's number. */
export const CUT_KEY = 'helmPlanCut';
const CUT = /[ ]\{helmPlanCut: (\d+)\}/g;

function endOfFlow(text: string, start: number): number | undefined {
  let depth = 0;
  FLOW_TOKEN.lastIndex = start;
  for (let token = FLOW_TOKEN.exec(text)?.[0]; token && !token.endsWith('#'); token = FLOW_TOKEN.exec(text)?.[0]) {
    if (token === '{') depth++;
    if (token === '}' && --depth === 0) return FLOW_TOKEN.lastIndex;
  }
  return undefined;
}

function endOfBlock(text: string, key: number, start: number): number | undefined {
  const indent = text.slice(text.lastIndexOf('\n', key) + 1, key);
  if (indent.trim()) return undefined;
  const outer = new RegExp(`\\n {0,${indent.length}}\\S`, 'g');
  outer.lastIndex = start;
  const end = outer.exec(text)?.index ?? text.length;
  // A comment or a template action need not end the block.
  const nextIndent = /^( *)(?!\{\{|#)\S/m.exec(text.slice(end, end + 4000))?.[1]?.length ?? 0;
  return nextIndent > indent.length ? undefined : start + text.slice(start, end).trimEnd().length;
}

/** Adds the schemas to `schemas`. */
export function cutSchemas(text: string, schemas: string[]): string {
  let result = '';
  let done = 0;
  for (const { 0: key, index } of text.matchAll(KEY)) {
    const start = index + key.length;
    const isInAction = text.lastIndexOf('{{', index) > text.lastIndexOf('}}', index);
    if (index < done || isInAction) continue;
    const end = text[start] === '\n' ? endOfBlock(text, index, start) : endOfFlow(text, start);
    const schema = end === undefined ? '' : text.slice(start, end);
    if (schema.length < LEAST_BYTES || NEEDS_ITS_PLACE.test(schema)) continue;
    result += `${text.slice(done, start)} {${CUT_KEY}: ${schemas.push(schema) - 1}}`;
    done = start + schema.length;
  }
  return result + text.slice(done);
}

export const restoreSchemas = (text: string, schemas: string[]): string =>
  schemas.length ? text.replace(CUT, (mark, number) => schemas[Number(number)] ?? mark) : text;
