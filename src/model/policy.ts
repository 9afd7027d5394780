import { severities } from './finding.ts';
import type { Matcher } from './match.ts';
import type { Severity } from './report.ts';

/** One of the config's own `rules`. */
export interface Rule {
  name: string;
  severity?: Severity;
  when: Matcher;
  message?: string;
}

export interface Policy {
  failOn: ReadonlySet<string>;
  rules: Rule[];
  /** Environments with `required: false`. */
  optional: ReadonlySet<string>;
}

export const failOnKeywords: readonly string[] = ['error', 'warning', 'change', 'delete', 'drift', 'never'];

/** What is wrong with a `fail-on` list, if anything. */
export function unknownFailOn(names: string[], rules: Rule[]): string | undefined {
  const known = [...failOnKeywords, ...Object.keys(severities), ...rules.map((rule) => rule.name)];
  const unknown = names.find((name) => !known.includes(name));
  return unknown && `has "${unknown}", which is none of ${failOnKeywords.join(', ')}, nor the name of a rule.`;
}
