#!/usr/bin/env node
import { exitWhenFlushed } from './adapters/system/cleanup.ts';
import { optimizeLater } from './adapters/system/optimizer.ts';

// `helm-plan | head` closes the pipe, which is no error.
process.stdout.on('error', () => {});
// Helm starts the plugin as `helm-plan diff`.
const isPlugin = process.argv[2] === 'diff';
const { main } = await (isPlugin ? import('./hosts/plugin/main.ts') : import('./hosts/cli/main.ts'));
optimizeLater();
process.exitCode = await main(process.argv.slice(isPlugin ? 3 : 2));
exitWhenFlushed();
