import { environmentsIn } from './config/load.ts';
import type { Source } from './source.ts';

/** The config's own `releases`. */
export const fromConfig: Source = async ({ settings: { head, base } }) => ({
  head: head.expanded,
  base: base?.expanded ?? [],
  isInUse: head.expanded.length > 0,
  environments: [...Object.keys(head.environments ?? {}), ...environmentsIn(head)],
});
