import { setFlagsFromString } from 'node:v8';

/**
 * A plan ends before V8's optimizing compilers pay off for most of its code, and they take a core from helm. This has them
 * wait ten times as long. Call it once the code is loaded: after any change of flags, Node compiles its own modules anew.
 */
export function optimizeLater(): void {
  // Another V8 may not know these flags, and would say so on standard error.
  if (!process.versions.node.startsWith('24.')) return;
  setFlagsFromString('--invocation-count-for-maglev=4000 --invocation-count-for-turbofan=30000');
}
