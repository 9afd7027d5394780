import { posix } from 'node:path';
import type { Tree } from '../adapters/git/tree.ts';
import { type Chart, parseValues, withMetadata } from '../adapters/helm/chart.ts';
import type { Revision } from '../adapters/helm/record.ts';
import { buildMap, get, getMap, getText, type JsonMap } from '../model/data/json.ts';
import { toYaml } from '../model/data/yaml.ts';
import { FileError } from '../model/errors.ts';
import { limits } from '../model/limits.ts';
import { type FluxSettings, isRemote, type Release } from '../model/release.ts';
import { mergeValues } from '../model/values.ts';

/* What a deploy job or Flux does to a chart before Helm gets it. */

async function withValuesFiles(chart: Chart, release: Release, flux: FluxSettings, tree: Tree): Promise<Chart> {
  if (!flux.valuesFiles.length) return chart;
  const read = (file: string) => {
    if (isRemote(release)) return chart.files.get(posix.normalize(file));
    return tree.isFile(file) ? tree.read(file, limits.valuesBytes) : undefined;
  };
  let merged: JsonMap = {};
  for (const file of flux.valuesFiles) {
    const content = await read(file);
    if (content) merged = mergeValues(merged, parseValues(content, file));
    else if (!flux.ignoresMissingValuesFiles) throw new FileError(file, undefined, 'there is no such values file.');
  }
  return { ...chart, files: new Map(chart.files).set('values.yaml', Buffer.from(toYaml(merged))) };
}

/** The next commit and generation are not known yet, so the deployed ones stand in. */
function withStamp(chart: Chart, { stamp }: FluxSettings, deployed: JsonMap): Chart {
  const deployedStamp = getText(deployed, 'version')?.split('+')[1];
  const text = stamp === 'digest' ? chart.digest?.slice(0, 12) : deployedStamp;
  // Flux can be told not to track digests, which the deployed version then shows.
  const isOff = stamp === 'digest' && deployed.version !== undefined && deployedStamp === undefined;
  if (!stamp || !text || isOff) return chart;
  return withMetadata(chart, { version: `${chart.version.replace(/^v|\+.*/g, '')}+${text}` });
}

export async function asDeployed(chart: Chart, release: Release, tree: Tree, revision?: Revision): Promise<Chart> {
  const deployed = getMap(revision?.chart, 'metadata');
  if (release.flux) return withStamp(await withValuesFiles(chart, release, release.flux, tree), release.flux, deployed);
  if (!release.keepVersions) return chart;
  return withMetadata(
    chart,
    buildMap(['version', 'appVersion'], (key) => get(deployed, key)),
  );
}
