import { isMap, type Json } from '../../model/data/json.ts';
import { parseYaml } from '../../model/data/yaml.ts';
import { UserError } from '../../model/errors.ts';
import { matchesName } from '../../model/match.ts';

/* A Kustomization's `postBuild`: shell-like variables, with Flux's own rules. */

export type Lookup = (name: string) => string;

function trimmed(value: string, operator: string, pattern: string): string {
  const lengths = Array.from({ length: value.length }, (_, i) => i + 1);
  const fromStart = operator.startsWith('#');
  const fitting = lengths.filter((n) => matchesName(pattern, fromStart ? value.slice(0, n) : value.slice(-n)));
  const length = (operator.length > 1 ? fitting.at(-1) : fitting[0]) ?? 0;
  return fromStart ? value.slice(length) : value.slice(0, value.length - length);
}

function replaced(value: string, operator: string, operand: string): string {
  const [from = '', to = ''] = operand.split(/(?<!\\)\//).map((part) => part.replaceAll('\\/', '/'));
  if (operator === '/#') return value.startsWith(from) ? to + value.slice(from.length) : value;
  if (operator === '/%') return value.endsWith(from) ? value.slice(0, value.length - from.length) + to : value;
  return operator === '//' ? value.replaceAll(from, () => to) : value.replace(from, () => to);
}

function evaluate(expression: string, lookup: Lookup): string {
  const [, isLength, name, operator = '', operand = ''] =
    /^(#?)(\w+)(?:(:?=|:[-?+]|:|\^\^?|,,?|##?|%%?|\/[/#%]?)(.*))?$/s.exec(expression) ?? [];
  if (!name)
    throw new UserError(
      `Flux cannot substitute \`\${${expression.slice(0, 40)}}\`. To keep it as text, write \`$\${\`.`,
    );
  const value = lookup(name);
  if (isLength) return String(value.length);
  if (!operator) return value;
  if (/^[\^,]/.test(operator)) {
    const end = operator.length > 1 ? value.length : 1;
    const part = value.slice(0, end);
    return (operator.startsWith('^') ? part.toUpperCase() : part.toLowerCase()) + value.slice(end);
  }
  if (/^[#%]/.test(operator)) return trimmed(value, operator, operand);
  if (operator.startsWith('/')) return replaced(value, operator, operand);
  // Unlike a shell, Flux reads all the other operators as "or else".
  if (operator !== ':') return value || substituteText(operand, lookup);
  const [start = 0, length] = operand.split(':').map(Number);
  return value.slice(start).slice(0, length);
}

function substituteText(text: string, lookup: Lookup): string {
  return text.replace(/\$\$|\$\{((?:\$\{[^{}]*\}|[^}])*)\}/g, (_, expression?: string) =>
    expression === undefined ? '$' : evaluate(expression, lookup),
  );
}

/** Flux substitutes in the object's YAML, where such a string has lost its quotes. So it may become another type. */
const isUnquoted = (text: string) => !/^[\s?:,[\]{}#&*!|>'"%@`]|^- |: | #|[\s:]$|\n/.test(text);

export function substitute(value: Json, lookup: Lookup): Json {
  if (Array.isArray(value)) return value.map((item) => substitute(item, lookup));
  if (isMap(value)) {
    return Object.fromEntries(
      Object.entries(value).map(([key, child]) => [substituteText(key, lookup), substitute(child, lookup)]),
    );
  }
  if (typeof value !== 'string' || !value.includes('$')) return value;
  const text = substituteText(value, lookup);
  if (text === value || !isUnquoted(value)) return text;
  try {
    const [pair] = parseYaml(`key: ${text}`, '');
    return isMap(pair) ? (pair.key ?? null) : null;
  } catch {
    throw new UserError(`With its variables put in, \`${value.slice(0, 60)}\` is not valid YAML.`);
  }
}
