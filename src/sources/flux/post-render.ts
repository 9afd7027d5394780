import { type Kustomize, runKustomize } from '../../adapters/kustomize.ts';
import { folderWith } from '../../adapters/system/cleanup.ts';
import { getList, getMap, getText, isEmpty, isMap, type JsonMap, toJson, without } from '../../model/data/json.ts';
import { parseYaml, toYaml } from '../../model/data/yaml.ts';
import { UserError } from '../../model/errors.ts';
import { parseManifest } from '../../model/objects/manifest.ts';
import { code } from '../../model/prose.ts';
import type { PostRender } from '../../model/release.ts';
import type { Applied } from './objects.ts';

const NAME_LABEL = 'helm.toolkit.fluxcd.io/name';
/** Helm, too, passes each object's template through a post-renderer in an annotation. */
const SOURCE = 'postrenderer.helm.sh/postrender-filename';

function withMetadata(body: JsonMap, key: 'labels' | 'annotations', added: JsonMap): JsonMap {
  if (isEmpty(added)) return body;
  return { ...body, metadata: { ...getMap(body, 'metadata'), [key]: { ...getMap(body, 'metadata', key), ...added } } };
}

function printed(body: JsonMap): string {
  const annotations = without(getMap(body, 'metadata', 'annotations'), [SOURCE]);
  const metadata = {
    ...without(getMap(body, 'metadata'), ['annotations']),
    ...(!isEmpty(annotations) && { annotations }),
  };
  return `---\n# Source: ${getText(body, 'metadata', 'annotations', SOURCE) ?? ''}\n${toYaml({ ...body, metadata })}\n`;
}

async function kustomized(bodies: JsonMap[], step: JsonMap, kustomize: Kustomize): Promise<JsonMap[]> {
  const settings = { resources: ['manifest.yaml'], patches: getList(step, 'patches'), images: getList(step, 'images') };
  if (settings.patches.some((patch) => getText(patch, 'path')))
    throw new UserError("A post-renderer's patch cannot have a `path`.");
  const folder = folderWith('post-render', {
    'kustomization.yaml': toYaml(settings),
    'manifest.yaml': bodies.map((body) => `---\n${toYaml(body)}\n`).join(''),
  });
  return parseYaml(await runKustomize(kustomize, folder, 'postRenderers'), 'postRenderers').filter(isMap);
}

/** helm-controller's post-renderers: the HelmRelease's own, its common metadata, and the labels that name it. */
export function postRenderOf(
  { body, name, namespace }: Applied,
  isPublic: boolean,
  kustomize: () => Promise<Kustomize>,
): PostRender {
  const spec = getMap(body, 'spec');
  const steps = getList(spec, 'postRenderers').map((entry) => getMap(entry, 'kustomize'));
  const labels = {
    ...getMap(spec, 'commonMetadata', 'labels'),
    [NAME_LABEL]: name,
    'helm.toolkit.fluxcd.io/namespace': namespace,
  };
  const annotations = getMap(spec, 'commonMetadata', 'annotations');
  return {
    id: toJson([steps, labels, annotations]),
    isPublic,
    async run(manifest, deployedHooks) {
      const docs = parseManifest(manifest, name);
      const repeating = docs.find((doc) => doc.duplicateKey !== undefined);
      if (repeating) {
        throw new UserError(
          `${code(repeating.source)} sets the key ${code(repeating.duplicateKey ?? '')} twice, which Flux refuses.`,
        );
      }
      // Before Flux 2.8, hooks were not post-rendered.
      const wasOld = deployedHooks.some((hook) => !hook.includes(NAME_LABEL));
      const skipsHooks = (getText(spec, 'postRenderStrategy') ?? (wasOld ? 'nohooks' : '')) === 'nohooks';
      const marked = docs.map((doc) => ({
        isSkipped: skipsHooks && doc.hook,
        body: withMetadata(doc.body, 'annotations', { [SOURCE]: doc.source }),
      }));
      let bodies = marked.filter(({ isSkipped }) => !isSkipped).map((doc) => doc.body);
      for (const step of bodies.length ? steps : []) bodies = await kustomized(bodies, step, await kustomize());
      const labelled = bodies.map((object) =>
        withMetadata(withMetadata(object, 'labels', labels), 'annotations', annotations),
      );
      return [...labelled, ...marked.filter(({ isSkipped }) => isSkipped).map((doc) => doc.body)].map(printed).join('');
    },
  };
}
