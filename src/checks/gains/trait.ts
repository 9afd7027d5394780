import type { JsonMap } from '../../model/data/json.ts';
import type { Path } from '../../model/data/path.ts';

/** Something an object has that deserves a look when it is new. */
export interface Trait {
  text: string;
  /** What else an approval of it is limited to. */
  scope?: string;
  path: Path;
  /** For a role: traits with one target are named together. */
  grant?: { verb: string; target: string };
  /** Whether an earlier state already had as much. By default: a trait with the same text. */
  coveredBy?: (earlier: JsonMap) => boolean;
}
