import { UserError } from '../../model/errors.ts';
import { limits } from '../../model/limits.ts';
import { DEFAULT_CONFIG } from '../../sources/config/settings.ts';
import { oneOf, splitList, wholeNumber } from '../options.ts';

function readShard(text: string) {
  if (!text) return undefined;
  const [index = 0, count = 0] = /^(\d{1,4})\s*\/\s*(\d{1,4})$/.exec(text)?.slice(1).map(Number) ?? [];
  if (index < 1 || index > count)
    throw new UserError(`The input shard is "${text}", and must be like 2/5, counting from 1.`);
  return { index, count };
}

/** The action's inputs, typed. `read` gives one input's text. */
export function readInputs(read: (name: string) => string) {
  const choice = <T extends string>(name: string, ...allowed: [T, ...T[]]) =>
    oneOf(`The input ${name}`, read(name).toLowerCase() || allowed[0], allowed);
  const environments = splitList(read('environment'));
  const inputs = {
    kubeconfig: read('kubeconfig'),
    kubeContext: read('kube-context') || undefined,
    helmVersion: read('helm-version') || 'auto',
    helmMirror: read('helm-mirror') || undefined,
    mirrors: { helmfile: read('helmfile-mirror') || undefined, kustomize: read('kustomize-mirror') || undefined },
    config: read('config') || DEFAULT_CONFIG,
    releases: read('releases') || undefined,
    environments,
    all: choice('all', 'false', 'true') === 'true',
    failOn: splitList(read('fail-on')),
    labels: { approval: read('approve-label') || undefined, override: read('override-label') || undefined },
    contextLines: wholeNumber('The input context-lines', read('context-lines')),
    comment: choice('comment', 'auto', 'changes', 'never'),
    commentKey: read('comment-key') || environments.join(',') || 'default',
    reviewComments: choice('review-comments', 'false', 'true') === 'true',
    mask: splitList(read('mask'), /\n/),
    shard: readShard(read('shard')),
    mergeReports: read('merge-reports') || undefined,
    timeoutSeconds: wholeNumber('The input timeout', read('timeout'), 1) ?? limits.timeoutSeconds,
    token: read('github-token'),
  };
  if (inputs.shard && inputs.mergeReports)
    throw new UserError('The inputs shard and merge-reports belong in different jobs.');
  if (!/^(auto|latest|3|4|v?[34]\.\d+\.\d+(-[\w.]+)?)$/.test(inputs.helmVersion)) {
    throw new UserError(
      `The input helm-version is "${inputs.helmVersion}", and must be auto, latest, 3, 4 or a version such as 3.19.0.`,
    );
  }
  if (inputs.commentKey.length > 200) throw new UserError('The input comment-key is longer than 200 characters.');
  return inputs;
}

export type Inputs = ReturnType<typeof readInputs>;
