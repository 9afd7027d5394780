// Makes everything that is generated and committed: dist/, the config's JSON Schema and the inputs page.
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import ncc from '@vercel/ncc';
import { transform } from 'esbuild';
import { minify } from 'oxc-minify';
import { parse } from 'yaml';
import * as z from 'zod/mini';
import { root } from './tools.mjs';

process.chdir(root);
const write = (file, content) => {
  fs.mkdirSync(path.dirname(file), { recursive: true });
  fs.writeFileSync(file, content);
};

/** Start-up time follows the size of the chunks. ncc minifies only the entry, and leaves the libraries' unused exports in. */
async function shrink(file, text) {
  // Names stay, for stack traces.
  const keepNames = { function: true, class: true };
  const { code, errors } = await minify(file, text, { module: false, mangle: { keepNames }, compress: { keepNames } });
  if (errors.length) throw new Error(`${file}: ${errors[0].message}`);
  // A crash prints its whole line, and V8 reads plain ASCII fastest.
  return (await transform(code, { minifyWhitespace: true, legalComments: 'none', lineLimit: 500 })).code;
}

// ncc cannot drive TypeScript 7, so it bundles the compiler's output.
fs.rmSync('build', { recursive: true, force: true });
execFileSync('node_modules/.bin/tsc', { stdio: 'inherit' });
fs.rmSync('dist', { recursive: true, force: true });
// The libraries import these, the action does not use them (see src/hosts/github/api.ts), and loading them is slow.
// Empty stand-ins take their place.
const externals = { undici: './unused.cjs', '@octokit/plugin-rest-endpoint-methods': './unused.cjs' };
write(
  'dist/action/unused.cjs',
  'exports.ProxyAgent = class {};\nexports.restEndpointMethods = exports.legacyRestEndpointMethods = () => {};\n',
);
for (const name of ['action', 'cli']) {
  // CommonJS loads faster.
  const options = { externals, esm: false, cache: false, quiet: true, target: 'es2022', license: 'licenses.txt' };
  const { code, assets } = await ncc(path.resolve(`build/${name}.js`), options);
  write(`dist/${name}/package.json`, '{ "type": "commonjs" }\n');
  for (const [file, { source }] of Object.entries({ ...assets, 'index.js': { source: code } })) {
    const text = String(source).replaceAll('\r\n', '\n');
    write(`dist/${name}/${file}`, file.endsWith('.js') ? await shrink(file, text) : text);
  }
}
fs.chmodSync('dist/cli/index.js', 0o755);

const { configSchema } = await import('../build/sources/config/schema.js');
const schema = { title: 'Helm Plan config', ...z.toJSONSchema(configSchema, { target: 'draft-7' }) };
write('config.schema.json', `${JSON.stringify(schema, null, 2)}\n`);

const { inputs, outputs } = parse(fs.readFileSync('action.yml', 'utf8'));
const rows = (entries, cells) =>
  Object.entries(entries)
    .map(([name, entry]) => `| \`${name}\` | ${cells(entry).join(' | ')} |`)
    .join('\n');
write(
  'docs/inputs.md',
  `# Inputs and outputs

<!-- Generated from action.yml by \`npm run bundle\`. -->

## Inputs

Lists are separated by commas or newlines, except \`mask\`.

| Input | Default | Meaning |
| --- | --- | --- |
${rows(inputs, (input) => [input.default ? `\`${input.default}\`` : '', input.description])}

## Outputs

Both files lie outside the workspace and outlive the step. They are written whenever the inputs and the config are valid,
also when no release is affected.

| Output | Meaning |
| --- | --- |
${rows(outputs, (output) => [output.description])}
`,
);
