import { UserError } from '../../model/errors.ts';
import { type Flags, type FlagTable, flagTable, readFlags } from '../../model/helm-args.ts';
import { isChanged, type Report } from '../../model/report.ts';
import type { Services } from '../../pipeline.ts';
import { renderMarkdown } from '../../render/markdown.ts';
import { renderTerminal } from '../../render/terminal.ts';
import type { Secrets } from '../../report/secrets.ts';
import { oneOf } from '../options.ts';
import { access, accessFlags } from './access.ts';
import { compareFlags, release, revision, rollback, rollbackFlags } from './compare.ts';
import { HELP } from './help.ts';
import { init, initFlags } from './init.ts';
import { plan, planFlags } from './plan.ts';
import { commonFlags, errorText, secretsFor, servicesFor, usesColor } from './session.ts';
import { upgrade, upgradeFlags } from './upgrade.ts';

interface Command {
  flags: FlagTable;
  /** Those in brackets are optional. */
  operands: string[];
  run(flags: Flags, services: Services): Promise<Report | string>;
  /** It gets by without a kubeconfig. */
  isLocal?: boolean;
}

async function plugin(flags: Flags, services: Services): Promise<string> {
  if (flags.positionals[0] !== 'install') throw new UserError('Usage: helm-plan plugin install [--replace]');
  return (await import('../plugin/install.ts')).installPlugin(await services.helm(), flags.has('replace'));
}

const commands = new Map<string, Command>([
  ['', { flags: planFlags, operands: [], run: plan }],
  ['upgrade', { flags: upgradeFlags, operands: ['RELEASE', 'CHART'], run: upgrade }],
  ['revision', { flags: compareFlags, operands: ['RELEASE', 'A', '[B]'], run: revision }],
  ['release', { flags: compareFlags, operands: ['A', 'B'], run: release }],
  ['rollback', { flags: rollbackFlags, operands: ['RELEASE', '[REVISION]'], run: rollback }],
  ['access', { flags: accessFlags, operands: [], run: access }],
  ['init', { flags: initFlags, operands: [], run: init, isLocal: true }],
  ['plugin', { flags: flagTable('replace', 'kubeconfig'), operands: ['install'], run: plugin, isLocal: true }],
]);

function parse(args: string[]): [Command, Flags] | undefined {
  const read = (table: FlagTable) =>
    readFlags(
      args,
      { ...commonFlags, ...table },
      (flag) => `${flag} is not a flag of this command. See helm-plan --help.`,
    );
  // Flags may stand before the command, so finding it takes the flags of all commands.
  const first = read(Object.assign({}, ...[...commands.values()].map((command) => command.flags)));
  const [name = ''] = first.positionals;
  if (first.has('help') || name === 'help') return undefined;
  const command = commands.get(name);
  if (!command) throw new UserError(`"${name}" is not a command. See helm-plan --help.`);
  const positionals = first.positionals.slice(1);
  const required = command.operands.filter((operand) => !operand.startsWith('['));
  if (positionals.length < required.length || positionals.length > command.operands.length) {
    throw new UserError(`Usage: helm-plan ${[name, ...command.operands].join(' ')} [flags]`);
  }
  return [command, { ...read(command.flags), positionals }];
}

function exitStatusOf(report: Report, flags: Flags): number {
  if (report.gate === 'fail') return 1;
  return flags.has('detailed-exitcode') && isChanged(report) ? 2 : 0;
}

async function execute(command: Command, flags: Flags, secrets: Secrets): Promise<[output: string, status: number]> {
  const format = oneOf('--output', flags.last('output')?.replace(/^diff$/, 'terminal') ?? 'terminal', [
    'terminal',
    'markdown',
    'json',
  ]);
  const result = await command.run(flags, servicesFor(flags, secrets, command.isLocal));
  if (typeof result === 'string') return [result, 0];
  const color = usesColor(flags);
  const whole = flags.has('full');
  const renderers = {
    terminal: () => renderTerminal(result, { color, whole }),
    markdown: () => renderMarkdown(result, { whole }),
    json: () => `${JSON.stringify(result, null, 2)}\n`,
  };
  return [renderers[format](), exitStatusOf(result, flags)];
}

/** Returns the exit status. */
export async function main(args: string[]): Promise<number> {
  let secrets: Secrets | undefined;
  try {
    const parsed = parse(args);
    if (!parsed) {
      process.stdout.write(HELP);
      return 0;
    }
    const [command, flags] = parsed;
    secrets = secretsFor(flags);
    const [output, status] = await execute(command, flags, secrets);
    process.stdout.write(output);
    return status;
  } catch (error) {
    process.stderr.write(`helm-plan: ${errorText(error, secrets)}\n`);
    return 1;
  }
}
