#!/usr/bin/env node
import { exitWhenFlushed } from './adapters/system/cleanup.ts';
import { main } from './hosts/cli/main.ts';

// `helm-plan | head` closes the pipe, which is no error.
process.stdout.on('error', () => {});
process.exitCode = await main(process.argv.slice(2));
exitWhenFlushed();
