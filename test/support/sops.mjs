import { stringify } from 'yaml';
import { toolPath } from '../../scripts/tools.mjs';
import { succeed } from './system.mjs';

/** A new age key, and real sops to use it. */
export async function newSopsKey() {
  const generated = await succeed(toolPath('age-keygen'), []);
  const env = {
    SOPS_AGE_KEY: /^AGE-SECRET-KEY-.*/m.exec(generated)[0],
    SOPS_AGE_RECIPIENTS: /age1\w+/.exec(generated)[0],
  };
  const sops = async (args, input) => `${await succeed(toolPath('sops'), args, { env, input })}\n`;
  return {
    env: { SOPS_AGE_KEY: env.SOPS_AGE_KEY },
    encrypt: (values) => sops(['encrypt', '--filename-override=values.yaml'], stringify(values)),
    sops,
  };
}
