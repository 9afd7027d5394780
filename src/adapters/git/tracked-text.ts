import { wordsIn } from '../../model/privacy/words.ts';

/** `key: value` or `key=value`, anywhere in a line. It only looks ahead, because a flow map's value holds further keys. */
const SETTING = /(?<![\w-])([\w-]+)["']?[ \t]*[:=][ \t]*(?=("[^"\n]{0,500}"|'[^'\n]{0,500}'|[^\r\n]{1,500}))/g;
const REFERENCE = /^(secret)?ref\+\w+:\/\//;

const unquoted = (text: string) => /^(["'])(.*)\1$/.exec(text)?.[2] ?? text;
const lastWordOf = (key: string) => /[\w-]*$/.exec(key)?.[0] ?? '';

/** The text of a repository's settings files, for telling whether a value that came another way is in them. */
export class TrackedText {
  readonly words = new Set<string>();
  readonly #lines = new Set<string>();
  readonly #settings = new Set<string>();
  readonly #referenceKeys = new Set<string>();

  add(text: string): void {
    for (const word of wordsIn(text)) this.words.add(word);
    for (const line of text.split('\n')) this.#lines.add(unquoted(line.trim().replace(/^- /, '')));
    for (const [, key = '', rest = ''] of text.matchAll(SETTING)) {
      const value = unquoted(rest.replace(/\s+#[^"']*$/, '').trim());
      if (REFERENCE.test(value)) this.#referenceKeys.add(key);
      this.#settings.add(`${key} ${value}`);
      this.#settings.add(`${key} ${value.split(/[,}]/, 1)[0]?.trim()}`);
    }
  }

  /** A whole line, or a list item. */
  hasLine(line: string): boolean {
    return this.#lines.has(unquoted(line.trim().replace(/^- /, '')));
  }

  /** The key counts too: a short secret is often a word that the repository has somewhere. */
  hasSetting(key: string, value: string): boolean {
    return this.#settings.has(`${lastWordOf(key)} ${value}`);
  }

  /** Whether a key of this name is set to a `ref+` address somewhere. */
  isReferenceKey(key: string): boolean {
    return this.#referenceKeys.has(lastWordOf(key));
  }
}
