import { start } from './github/start.ts';
import { exitWhenFlushed } from './system/cleanup.ts';

const started = start();
if (!(started instanceof Error)) await started.idle;
const { main } = await import('./github/main.ts');
await main(started);
exitWhenFlushed();
