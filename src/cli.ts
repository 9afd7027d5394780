#!/usr/bin/env node
import { main } from './cli/main.ts';
import { exitWhenFlushed } from './system/cleanup.ts';

// `helm-plan | head` closes the pipe, which is no error.
process.stdout.on('error', () => {});
process.exitCode = await main(process.argv.slice(2));
exitWhenFlushed();
