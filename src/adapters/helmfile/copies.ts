import { realpathSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { cached, once } from '../../model/data/collections.ts';
import { attempt, UserError } from '../../model/errors.ts';
import { limits } from '../../model/limits.ts';
import { MARK } from '../../model/values.ts';
import type { Tree } from '../git/tree.ts';
import type { Secrecy } from './stand-in-helm.ts';

/*
 * helmfile has no switch against `prepare` hooks or against resolving `ref+` values, and does both for every release
 * that it lists. So it gets a copy of the repository in which they are spelled in a way that it does not know.
 */

const READ_BY_HELMFILE = /\.(ya?ml|gotmpl|tpl|hcl|json)$/;
const REF = /\b((?:secret)?ref)\+(?=\w+:\/\/)/g;
const EVENTS = /\bevents"?:\s*(?:\[[^\]]{0,500}\]|(?:-[ \t]+\S+\s*){1,20})/g;

export const DORMANT_PREPARE = 'helmplan-prepare';

/** A chart's own files reach helm as they are. */
const isChartsOwn = (file: string, tree: Tree) => {
  const folder = /^(.*?)\/?(?:templates\/.*|values\.yaml)$/.exec(file)?.[1];
  return folder !== undefined && tree.list(folder).has('Chart.yaml');
};

export class Copies {
  readonly tree: Tree;
  readonly #folders = new Map<string, Promise<string>>();

  constructor(tree: Tree) {
    this.tree = tree;
  }

  /** The files that have a reference or a hook. */
  readonly #texts = once(async () => {
    const texts = new Map<string, string>();
    for (const file of this.tree.find('', READ_BY_HELMFILE)) {
      if (this.tree.typeAt(file) !== 'file' || isChartsOwn(file, this.tree)) continue;
      const content = await attempt(this.tree.read(file, limits.valuesBytes));
      if (content instanceof UserError || !(content.includes('ref+') || content.includes('prepare'))) continue;
      texts.set(file, content.toString('latin1'));
    }
    return texts;
  });

  async hasRefs(): Promise<boolean> {
    return [...(await this.#texts()).values()].some((text) => text.search(REF) >= 0);
  }

  /** A copy for one run alone, which its hooks may change. */
  async fresh({ resolvesRefs, salt }: Secrecy): Promise<string> {
    const [folder, texts] = await Promise.all([this.tree.copy(), this.#texts()]);
    for (const [file, text] of texts) {
      const calm = /\bhooks"?:/.test(text)
        ? text.replace(EVENTS, (events) => events.replace(/\bprepare\b/, DORMANT_PREPARE))
        : text;
      writeFileSync(path.join(folder, file), resolvesRefs ? calm : calm.replace(REF, `${MARK}${salt}$1-`), 'latin1');
    }
    return realpathSync(folder);
  }

  async shared(secrecy: Secrecy): Promise<string> {
    const sealing = secrecy.resolvesRefs || !(await this.hasRefs()) ? '' : secrecy.salt;
    return cached(this.#folders, sealing, () => this.fresh(secrecy));
  }
}
