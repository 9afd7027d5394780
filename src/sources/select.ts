import { isDeepStrictEqual } from 'node:util';
import type { Workspace } from '../adapters/git/workspace.ts';
import type { Release, Target } from '../model/release.ts';
import { type Footprints, withParents } from './footprint.ts';

const entryKey = ({ environment, context, namespace, name, tool }: Release) =>
  JSON.stringify([environment ?? (tool && context), namespace, name]);
export const placeKey = ({ context, namespace, name }: Release): string => JSON.stringify([context, namespace, name]);

/** Pairs the entries of both sides. An entry that is spelled anew for the same place has not left. */
export function pairReleases(head: Release[], base: Release[], placeOf: (release: Release) => string): Target[] {
  const indexBy = (key: (release: Release) => string) => new Map(base.map((release) => [key(release), release]));
  const byEntry = indexBy(entryKey);
  const byPlace = indexBy(placeOf);
  const targets = head.map((release) => ({
    head: release,
    base: byEntry.get(entryKey(release)) ?? byPlace.get(placeOf(release)),
  }));
  const paired = new Set(targets.map((target) => target.base));
  return [...targets, ...base.filter((release) => !paired.has(release)).map((release) => ({ base: release }))];
}

/** Tells whether a change touches any of some files or folders. */
export function touchTest({ changed, head }: Workspace): (paths: Iterable<string>) => boolean {
  const touched = withParents(changed);
  // A changed submodule is one path that stands for all the files inside.
  const submodules = [...changed].filter((file) => head.typeAt(file) === 'folder' || head.typeAt(file) === 'submodule');
  return (paths) =>
    [...paths].some((path) => touched.has(path) || submodules.some((folder) => path.startsWith(`${folder}/`)));
}

/** The targets whose entry, chart, dependencies or values files changed. */
export async function affected(targets: Target[], workspace: Workspace, footprints: Footprints): Promise<Target[]> {
  const touches = touchTest(workspace);
  const selected: Target[] = [];
  for (const target of targets) {
    const { head, base } = target;
    const isEdited = head !== base && !isDeepStrictEqual(head, base);
    if (!head || isEdited || touches(await footprints.of(head))) selected.push(target);
  }
  return selected;
}
