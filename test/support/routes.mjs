import * as fc from 'fast-check';
import { stringify } from 'yaml';
import { chartFile } from './charts.mjs';

/* Random charts in which the value of one expression reaches `templates/it.yaml` by a roundabout way. */

const define = (n, body) => ({ [`templates/_${n}.tpl`]: `{{ define "${n}" }}${body}{{ end }}` });

/** Helm renders files in reverse order, and `n` counts down, so a writer runs before its reader. */
const written = (code) => (e, n) => ({
  files: { [`templates/${n}.yaml`]: code.replaceAll('VALUE', `(${e})`).replaceAll('KEY', `"${n}"`) },
  read: `.Values.shared.inner.${n}`,
});

/** Each takes an expression and a fresh name, and gives another expression for the same text. */
const steps = {
  include: (e, n) => ({ files: define(n, `{{ ${e} }}`), read: `include "${n}" .` }),
  template: (e, n) => ({
    files: { ...define(`${n}b`, `{{ ${e} }}`), ...define(n, `{{ template "${n}b" . }}`) },
    read: `include \`${n}\` $`,
  }),
  block: (e, n) => ({ files: define(n, `{{ block "${n}b" . }}{{ ${e} }}{{ end }}`), read: `include "${n}" .` }),
  'in a branch': (e, n) => ({
    files: define(
      n,
      `{{ if false }}{{ else }}{{ range list 1 }}{{ end }}{{ with $x := ${e} }}{{ . }}{{ end }}{{ end }}`,
    ),
    read: `. | include "${n}"`,
  }),
  'by its path': (e, n) => ({
    files: { [`templates/sub/_${n}.txt`]: `{{ ${e} }}` },
    read: `include (print $.Template.BasePath "/sub/_${n}.txt") .`,
  }),
  'a Markdown template': (e, n) => ({
    files: { [`templates/_${n}.md`]: `{{ ${e} }}` },
    read: `include "web/templates/_${n}.md" .`,
  }),
  "a subchart's helper": (e, n) => ({
    files: { [`charts/lib/templates/_${n}.tpl`]: `{{ define "${n}" }}{{ ${e} }}{{ end }}` },
    read: `include "${n}" .`,
  }),
  'a computed name': (e, n) => ({ files: define(`${n}b`, `{{ ${e} }}`), read: `include (print "${n}" "b") .` }),
  'a name in the values': (e, n) => ({
    files: define(`${n}b`, `{{ ${e} }}`),
    values: { [n]: `${n}b` },
    read: `include .Values.${n} .`,
  }),
  'tpl of a string': (e) => ({ read: `tpl ${JSON.stringify(`{{ ${e} }}`)} .` }),
  'tpl of a default': (e, n) => ({ values: { [n]: [`{{ ${e} }}`] }, read: `tpl (first .Values.${n}) .` }),
  "tpl of a user's value": (e, n) => ({ given: { [n]: `{{ ${e} }}` }, read: `tpl .Values.${n} .` }),
  'tpl of an annotation': (e, n) => ({ annotations: { [n]: `{{ ${e} }}` }, read: `tpl .Chart.Annotations.${n} .` }),
  'tpl of a Markdown file': (e, n) => ({ files: { [`${n}.md`]: `{{ ${e} }}` }, read: `tpl (.Files.Get "${n}.md") .` }),
  'tpl of a glob': (e, n) => ({
    files: { [`${n}/a.conf`]: `{{ ${e} }}` },
    read: `tpl (get ((.Files.Glob "${n}/*").AsConfig | fromYaml) "a.conf") .`,
  }),
  'tpl of a computed path': (e, n) => ({
    files: { [`conf/${n}`]: `{{ ${e} }}` },
    read: `tpl (.Files.Get (printf "conf/%s" "${n}")) .`,
  }),
  'tpl of files by key': (e, n) => ({ files: { [n]: `{{ ${e} }}` }, read: `tpl ((index . "Files").Get "${n}") .` }),
  set: written('{{ $_ := set .Values.shared.inner KEY VALUE }}'),
  'set, piped': written('{{ $_ := VALUE | set (index .Values "shared" "inner") KEY }}'),
  'set on a default': written('{{ $d := dict | default .Values.shared.inner }}{{ $_ := set $d KEY VALUE }}'),
  'set after an assignment': written('{{ $d := dict }}{{ $d = get .Values.shared "inner" }}{{ $_:=set $d KEY VALUE }}'),
  'set in a loop': written(
    '{{ $d := dict }}{{ $v := VALUE }}{{ range $_, $d := .Values.shared }}{{ $_ := set $d KEY $v }}{{ end }}',
  ),
  'set through a new map': written('{{ $_ := set (pick .Values.shared "inner").inner KEY VALUE }}'),
  'set in a string': written('{{ tpl `{{ $_ := set .Values.shared.inner KEY .x }}` (set (omit .) "x" VALUE) }}'),
  merge: written('{{ $_ := dict KEY VALUE | mustMergeOverwrite .Values.shared.inner }}'),
  'merge through a new map': written('{{ $_ := merge (dict "a" .Values.shared.inner) (dict "a" (dict KEY VALUE)) }}'),
  'merge through a part': written('{{ $_ := merge (omit .Values.shared "x") (dict "inner" (dict KEY VALUE)) }}'),
  'merge of two': written('{{ $_ := mergeOverwrite (dict) .Values.shared (dict "inner" (dict KEY VALUE)) }}'),
  'two merges': written(
    '{{ $d := dict }}{{ $d = merge $d .Values.shared }}{{ $_ := merge $d (dict "inner" (dict KEY VALUE) | deepCopy) }}',
  ),
};

/** Code that prints nothing, and that a careless reader would stumble over. */
const NOISE = [
  '',
  `{{ $_ := '"' }}{{ $_ := "a/*" }}`,
  "{{ $_ := '`' }}",
  '{{ $_ := `"` }}',
  '{{ $_ := "include " }}',
  '{{/* {{ end }} " */}}',
  '{{ $_ := "}}{{ end }}" }}',
  '{{ $_ := `\n{{ define "x" }}` }}',
];

function chartOf(start, route, noise) {
  const parts = [];
  let read = start;
  for (const [i, step] of route.entries()) {
    parts.push(steps[step](read, `z${9 - i}`));
    read = parts.at(-1).read;
  }
  const all = (key) => Object.assign({}, ...parts.map((part) => part[key]));
  const files = Object.entries(all('files')).map(([file, text]) => [file, noise + text]);
  return {
    route,
    given: all('given'),
    files: {
      'Chart.yaml': chartFile('web') + stringify({ annotations: all('annotations') }),
      'values.yaml': stringify({ shared: { inner: { a: 1 } }, ...all('values') }),
      'charts/lib/Chart.yaml': chartFile('lib'),
      'templates/it.yaml': `${noise}kind: Probe\ntext: "{{ ${read} }}"\n`,
      ...Object.fromEntries(files),
    },
  };
}

/** Each step alone, and then `count` routes of several. */
export async function sampleRoutes(start, seed, count) {
  const names = Object.keys(steps);
  const route = fc.array(fc.constantFrom(...names), { minLength: 2, maxLength: 4 });
  const random = await fc.sample(fc.tuple(route, fc.constantFrom(...NOISE)), { seed, numRuns: count });
  const single = names.map((name, i) => [[name], NOISE[i % NOISE.length]]);
  return [...single, ...random].map(([steps, noise]) => chartOf(start, steps, noise));
}
