import path from 'node:path';
import { stringify } from 'yaml';
import { cluster } from './lab.mjs';
import { writeTree } from './system.mjs';

/* Scores the helm-diff that HELM_DIFF names on the oracle's cases. docs/helm-diff.md has the result. */

const MODES = process.env.HELM_DIFF ? { default: [], 'three-way': ['--three-way-merge'] } : {};
const ACTIONS = { ADD: 'create', MODIFY: 'update', OWNERSHIP: 'update', REMOVE: 'delete' };
export const scores = {};

/** For each mode, the writes that helm-diff announces, or undefined where it ends with an error. */
export async function askHelmDiff(helm, args, flags) {
  const answers = {};
  for (const [mode, more] of Object.entries(MODES)) {
    const plugins = path.join(cluster.folder, 'helm-diff');
    const platformCommand = [{ command: path.resolve(process.env.HELM_DIFF) }];
    writeTree(plugins, { 'diff/plugin.yaml': stringify({ name: 'diff', version: '3.0.0', platformCommand }) });
    const known = flags.filter((flag) => !flag.startsWith('--force'));
    const command = ['diff', 'upgrade', ...args, '--dry-run=server', '--output=json', ...known, ...more];
    const { code, out } = await cluster.helm(helm, command, { env: { HELM_PLUGINS: plugins } });
    const entries = code === 0 ? JSON.parse(out.slice(out.indexOf('[')) || '[]') : undefined;
    answers[mode] = entries?.map(({ change, kind, name }) => `${ACTIONS[change]} ${kind}/${name}`);
  }
  return answers;
}

function outcomeOf(announced, real) {
  if (!real) return announced ? 'missed the failure' : 'right';
  if (!announced) return 'false error';
  if (real.some((write) => !announced.includes(write))) return 'missed a write';
  return announced.some((write) => !real.includes(write)) ? 'false change' : 'right';
}

/** `real` is the upgrade's writes, or undefined if it failed. */
export function scoreHelmDiff(answers, real) {
  for (const [mode, announced] of Object.entries(answers)) {
    const outcome = outcomeOf(announced, real);
    scores[mode] = { ...scores[mode], [outcome]: (scores[mode]?.[outcome] ?? 0) + 1 };
  }
}
