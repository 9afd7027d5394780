import type { Engine } from '../adapters/engine.ts';
import { fileOfSource } from '../adapters/helm/chart.ts';
import { docsOf, type Revision } from '../adapters/helm/record.ts';
import { getMap } from '../model/data/json.ts';
import type { Doc } from '../model/objects/manifest.ts';
import { releaseOf } from '../model/release.ts';
import { movesOf } from './moves.ts';
import { ObjectReader, type Render } from './objects.ts';
import { type Observation, recordLookups, renderContextOf } from './observation.ts';
import { isIdle } from './other-tools.ts';
import { renderSides } from './renders.ts';
import { isDeployedChart, type Side } from './sides.ts';
import { upgradeOf } from './upgrade.ts';

const nothing: Render = { objects: [], crds: [] };

/** `side` is the one next to the deployed revision. If its chart differs, a real edit may lie behind a checksum. */
function isFirstUpgradeOfLookup(side: Side | undefined, revision: Revision | undefined): boolean {
  if (!side || revision?.version !== 1) return false;
  return side.traits.random && side.traits.usesLookup && isDeployedChart(side.chart, revision);
}

/** An upgrade never applies `crds/`. A file that no change has edited is compared only where all releases are planned. */
function unchangedCrdsOf({ head, base, target }: Observation, engine: Engine): Doc[] {
  const plansAll = target.base !== undefined && engine.base === engine.head;
  if (!head || plansAll || head.release.flux) return [];
  return head.storedCrds.filter((doc) => !base || base.crds.includes(doc));
}

/** Renders both sides, and reads what the cluster has of their objects. */
export async function withObjects(
  known: Observation,
  engine: Engine,
  onChange: (changed: Doc[]) => void,
): Promise<Observation> {
  const { target, online, history, parsed } = known;
  const release = releaseOf(target);
  const helm = await engine.helm();
  const upgrade = { ...upgradeOf(release, known, helm, known.base !== undefined), isIdle: isIdle(known) || undefined };
  const deployed = history && docsOf(history.baseline, parsed);
  const reader = new ObjectReader(upgrade, online);
  const context = {
    ...renderContextOf(known, helm, engine, recordLookups(known.snapshot)),
    headStart: known.headStart,
  };
  const side = known.head ?? known.base;
  const asStored = { objects: deployed ?? [], crds: [] };
  const rendering: ReturnType<typeof renderSides> | undefined = upgrade.isIdle
    ? Promise.resolve({ head: asStored, base: asStored })
    : side && renderSides({ head: side, base: known.base, stored: deployed, context, parsed, onChange });
  const prefetch = async () => reader.prefetch(deployed ?? [], known.head?.storedCrds ?? []);
  setImmediate(() => engine.onWait?.());
  const [rendered] = await Promise.all([rendering, prefetch()]);

  const stored = (online ? deployed : rendered?.base?.objects) ?? [];
  // Where the base side is unknown or broken, all that differs from the deployed release counts as this change's.
  const baseStandIn = target.base?.uninstall ? nothing : { objects: stored, crds: [], standIn: true };
  const base = rendered?.base ?? baseStandIn;
  const objects = await reader.read(
    stored,
    base,
    release.uninstall || !rendered ? nothing : rendered.head,
    unchangedCrdsOf(known, engine),
  );
  const templates = new Set(
    [...objects.stored, ...objects.head.objects, ...objects.head.crds].map((doc) => doc.source),
  );
  const snapshot = {
    ...known.snapshot,
    helmVersion: helm.version,
    moves:
      known.head && !upgrade.isIdle
        ? movesOf(
            known.head.chart,
            known.base?.chart,
            getMap(history?.baseline.chart, 'metadata'),
            objects.head.objects,
          )
        : [],
    usesLookup: known.head?.traits.usesLookup,
    objects,
    isFirstUpgradeOfLookup: isFirstUpgradeOfLookup(base.standIn ? known.head : known.base, history?.baseline),
    files: Object.fromEntries([...templates].map((name) => [name, side && fileOfSource(side.chart, name)])),
  };
  return { ...known, snapshot, helm, manifest: rendered?.head.text };
}
