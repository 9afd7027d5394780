import { type Chart, usesOf } from '../adapters/helm/chart.ts';
import { get, getList, getText, type JsonMap, type Maybe } from '../model/data/json.ts';
import { parseYaml } from '../model/data/yaml.ts';
import type { Doc } from '../model/objects/manifest.ts';
import type { Move } from '../model/snapshot.ts';

/** The annotation holds YAML: a list of sentences, or of maps with a `description`. */
function changesOf({ raw }: Chart): string[] | undefined {
  try {
    const [entries] = parseYaml(getText(raw, 'annotations', 'artifacthub.io/changes') ?? '', '');
    const texts = getList({ entries: entries ?? null }, 'entries').map((entry) =>
      typeof entry === 'string' ? entry : [get(entry, 'kind'), get(entry, 'description')].filter(Boolean).join(': '),
    );
    return texts.length ? texts.filter(Boolean) : undefined;
  } catch {
    return undefined;
  }
}

/** Charts list their program's source too, so one that looks like the chart's own is preferred. */
function sourceOf({ raw }: Chart): string | undefined {
  const addresses = [...getList(raw, 'sources'), raw.home].filter((address) => typeof address === 'string');
  return addresses.find((address) => /helm|chart/i.test(address)) ?? addresses[0];
}

function moveOf(chart: Chart, before: Maybe, indirect: boolean): Move[] {
  if (!before || before === chart.version) return [];
  const about = indirect ? { indirect } : { source: sourceOf(chart), changes: changesOf(chart) };
  return [{ name: chart.name, before: String(before), after: chart.version, ...about }];
}

/** A stored release knows its dependencies only as `Chart.yaml` names them, which may be by a range. */
function storedVersion(metadata: JsonMap, key: string): Maybe {
  const version = getText(
    getList(metadata, 'dependencies').find((entry) => (get(entry, 'alias') ?? get(entry, 'name')) === key),
    'version',
  );
  return version && /^v?\d+\.\d+\.\d+\S*$/.test(version) ? version : undefined;
}

/** The charts whose version differs from the base side's or, without one, from the deployed one. */
export function movesOf(head: Chart, base: Chart | undefined, deployed: JsonMap, objects: Doc[]): Move[] {
  const own = moveOf(head, base?.version ?? deployed.version, false);
  function below(chart: Chart, old: Chart | undefined, path: string, indirect: boolean): Move[] {
    return usesOf(chart).flatMap(({ key, chart: sub }) => {
      const earlier = old && usesOf(old).find((use) => use.key === key)?.chart;
      const before = old || chart !== head ? earlier?.version : storedVersion(deployed, key);
      const folder = `${path}/charts/${key}`;
      // One that only comes along is no news if it is switched off, or a library.
      const isUsed = !indirect || objects.some(({ source }) => source.includes(`${folder}/`));
      const moves = isUsed ? moveOf(sub, before, indirect) : [];
      return [...moves, ...below(sub, earlier, folder, indirect || moves.length > 0)];
    });
  }
  const isUpstream = head.folder === undefined || own[0]?.source !== undefined;
  const all = [...own, ...below(head, base, '', own.length > 0 && isUpstream)];
  return [...new Map(all.map((move) => [`${move.name} ${move.after}`, move])).values()];
}
