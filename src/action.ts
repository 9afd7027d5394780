import { exitWhenFlushed } from './adapters/system/cleanup.ts';
import { optimizeLater } from './adapters/system/optimizer.ts';
import { start } from './hosts/github/start.ts';

const started = start();
if (!(started instanceof Error)) await started.idle;
const { main } = await import('./hosts/github/main.ts');
optimizeLater();
await main(started);
exitWhenFlushed();
