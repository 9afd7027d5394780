import { LITERAL } from './template-code.ts';

/** A function with its arguments, of which a piped one is the last. A variable, a field or a literal has none. */
export interface Term {
  name: string;
  args: Term[];
}

export interface Action {
  /** The variables that it declares or assigns. */
  variables: string[];
  /** What they are given. Those of a `range` get parts of it. */
  value: Term;
  isRange: boolean;
  /** Every term in it. */
  terms: Term[];
}

const TOKEN = new RegExp(`${LITERAL}|\\)[.\\w]*|[(|]|[^\\s()|"\`']+`, 'g');
const LEAD = /^[-\s]*(?:else\s+)?(?:(if|with|range)\b\s*)?(?:(\$\w*(?:\s*,\s*\$\w*)?)\s*:?=)?/;

/** Reads the inside of one action. Code that Helm would refuse gives some result too. */
export function readAction(code: string): Action {
  const [lead = '', keyword, variables] = LEAD.exec(code) ?? [];
  const terms: Term[] = [];
  const termOf = (name: string, args: Term[] = []): Term => {
    const term = { name, args };
    terms.push(term);
    return term;
  };

  /** The command being read, and what is piped into it. One for each open parenthesis. */
  type Level = { words: Term[]; piped?: Term };
  const outer: Level[] = [];
  let level: Level = { words: [] };
  function finish({ words: [first = termOf(''), ...rest], piped }: Level): Term {
    for (const arg of piped ? [...rest, piped] : rest) first.args.push(arg);
    return first;
  }
  const pipeline = code.slice(lead.length).replace(/-?\}\}$/, '');
  for (const [token] of pipeline.matchAll(TOKEN)) {
    if (token === '|') {
      level = { words: [], piped: finish(level) };
    } else if (token === '(') {
      outer.push(level);
      level = { words: [] };
    } else if (token.startsWith(')')) {
      const inner = finish(level);
      level = outer.pop() ?? { words: [] };
      level.words.push(token === ')' ? inner : termOf(token.slice(1), [inner]));
    } else {
      level.words.push(termOf(token));
    }
  }
  return { variables: variables?.split(/\s*,\s*/) ?? [], value: finish(level), isRange: keyword === 'range', terms };
}
