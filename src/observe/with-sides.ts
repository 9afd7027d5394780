import { posix } from 'node:path';
import type { Checkout, Engine } from '../adapters/engine.ts';
import { attempt, UserError } from '../model/errors.ts';
import { isRemote, releaseOf, type Target } from '../model/release.ts';
import type { Observation, Sides } from './observation.ts';
import { loadSide, valuesOf } from './sides.ts';

export function hasLostItsChart({ head, base }: Target, engine: Engine): boolean {
  if (!head || head.tool || isRemote(head) || base?.chart !== head.chart) return false;
  const hasChart = ({ tree }: Checkout) => tree.isFile(posix.join(head.chart, 'Chart.yaml')) || tree.isFile(head.chart);
  if (hasChart(engine.head) || !hasChart(engine.base)) return false;
  // A chart that has moved is still meant to be deployed, and its entry now fails.
  const isNewChart = (file: string) => posix.basename(file) === 'Chart.yaml' && !engine.base.tree.typeAt(file);
  return ![...engine.changed].some(isNewChart);
}

async function loadSides({ target, history, parsed, headStart }: Observation, engine: Engine): Promise<Sides> {
  const release = releaseOf(target);
  const shared = { revision: history?.baseline, parsed, decrypt: engine.decrypt };
  const forHead = { ...shared, loaded: headStart?.source.chart };
  const isOneSide = engine.base === engine.head && target.base === release;
  const loaded =
    target.base && !target.base.uninstall
      ? await attempt(loadSide(target.base, engine.base, isOneSide ? forHead : shared))
      : undefined;
  const base = loaded instanceof UserError ? undefined : loaded;
  if (release.uninstall) return { base };
  if (base && isOneSide) return { base, head: base };
  return { base, head: await loadSide(release, release.flux?.isChartHeldBack ? engine.base : engine.head, forHead) };
}

/** Loads the charts and values of both sides. */
export async function withSides(known: Observation, engine: Engine): Promise<Observation> {
  const sides = await loadSides(known, engine);
  const { head, base } = sides;
  const snapshot = {
    ...known.snapshot,
    chartVersion: {
      before: known.online ? known.snapshot.chartVersion.before : base?.chart.version,
      after: head?.chart.version,
    },
    isOnBase:
      head &&
      base &&
      head.release.context === base.release.context &&
      head.release.namespace === base.release.namespace,
    values: valuesOf(known.history?.baseline, sides),
    encrypted: { head: head?.values.encrypted ?? [], base: base?.values.encrypted },
  };
  return { ...known, ...sides, snapshot };
}
