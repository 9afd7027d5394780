#!/usr/bin/env node
import { exitWhenFlushed } from './adapters/system/cleanup.ts';

// `helm-plan | head` closes the pipe, which is no error.
process.stdout.on('error', () => {});
// Helm starts the plugin as `helm-plan diff`.
const isPlugin = process.argv[2] === 'diff';
const { main } = await (isPlugin ? import('./hosts/plugin/main.ts') : import('./hosts/cli/main.ts'));
process.exitCode = await main(process.argv.slice(isPlugin ? 3 : 2));
exitWhenFlushed();
