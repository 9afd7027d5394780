import path from 'node:path';
import { limits } from '../../model/limits.ts';
import { restoreSchemas } from '../../model/objects/schema-text.ts';
import { discard, scratchFile } from '../system/cleanup.ts';
import { scrubbedEnv } from '../system/process.ts';
import { archiveOf } from './archive.ts';
import { runHelm, withoutPlugins } from './binary.ts';
import type { RenderContext, RenderInput } from './render-input.ts';
import { shiftClock } from './template-code.ts';

export type RunHelm = (command: string[], hasCanary: boolean, env?: NodeJS.ProcessEnv) => Promise<string>;

/** Gives `use` a helm that has the release's chart, values and flags. */
export async function withHelm(
  source: RenderInput,
  context: RenderContext,
  second: boolean,
  use: (helm: RunHelm) => Promise<string>,
): Promise<string> {
  const { release, chart, traits } = source;
  const { postRenderer, postRendererArgs, enableDns } = release.args.privileged;
  if (postRenderer && /[\\/]/.test(postRenderer)) source.tree.resolve(postRenderer);
  const shiftsClock = second && traits.usesClock;
  const shared = [
    `--namespace=${context.namespace}`,
    ...source.values.flags(shiftsClock ? shiftClock : undefined),
    ...(release.args.skipSchemaValidation ? ['--skip-schema-validation'] : []),
    ...(enableDns ? ['--enable-dns'] : []),
    ...(postRenderer
      ? [`--post-renderer=${postRenderer}`, ...postRendererArgs.map((arg) => `--post-renderer-args=${arg}`)]
      : []),
  ];
  let schemas: string[] = [];
  const helm: RunHelm = async (command, hasCanary, env) => {
    const archive = await archiveOf(chart, {
      hasCanary,
      shiftsClock,
      isWhole: Boolean(postRenderer),
      codeInData: traits.codeInData,
    });
    schemas = archive.schemas;
    const file = scratchFile('chart.tgz', archive.bytes);
    try {
      return await runHelm(context.helm.path, [...command, ...shared, '--', release.name, file], {
        cwd: postRenderer ? await source.tree.checkOut() : path.dirname(file),
        env: { ...(postRenderer ? scrubbedEnv() : withoutPlugins()), ...env },
        timeoutSeconds: context.timeoutSeconds,
        maxBytes: command[0] === 'template' ? limits.manifestBytes : undefined,
      });
    } finally {
      discard(file);
    }
  };
  const manifest = await use(helm);
  return restoreSchemas(manifest, schemas);
}
