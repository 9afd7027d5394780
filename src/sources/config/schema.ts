import * as z from 'zod/mini';
import { ACTIONS, CAUSES, SEVERITIES } from '../../model/report.ts';

/* The config file. It is a stored format: keys may be added, and none may change its meaning. */

const about = <T extends z.ZodMiniType>(schema: T, description: string) =>
  z.optional(schema.check(z.describe(description)));
const word = z.string().check(z.minLength(1));
const oneOrMore = <T extends z.ZodMiniType>(item: T) => z.union([item, z.array(item)]);
const words = oneOrMore(word);
const identifier = z
  .string()
  .check(z.regex(/^[\p{L}\p{N}][\p{L}\p{N}_./-]{0,62}$/u, 'use up to 63 letters, digits and _ . / -'));

const releaseSettings = {
  environment: about(words, 'One environment or several. The release is planned once in each.'),
  namespace: about(word, "Default: the context's namespace."),
  chart: about(word, "A path from the repository's root, an oci:// address, or a name beside `repo`."),
  repo: about(word, 'The address of a chart repository.'),
  version: about(word, 'The version of a remote chart.'),
  values: about(words, "Values files, from the repository's root."),
  set: about(z.record(z.string(), z.unknown()), 'Single values, by their dotted key.'),
  'keep-values': about(
    words,
    'Keys that the deploy job sets. They are taken from the deployed release, else from `set`.',
  ),
  'keep-versions': about(
    z.boolean(),
    'The deploy job stamps version and appVersion: take both from the deployed release.',
  ),
  'public-values': about(words, 'Keys that the deploy job supplies, and that are fine to show. * is a wildcard.'),
  'helm-args': about(z.array(z.union([z.string(), z.number()])), "The deploy job's flags that change the result."),
  'lookup-namespaces': about(words, 'Where else the chart may look up Secrets.'),
  'kube-version': about(word, 'The version of Kubernetes, when there is no cluster.'),
  'api-versions': about(words, 'Further API versions that the chart sees, when there is no cluster.'),
};

const matcher = {
  environment: z.optional(words),
  release: z.optional(words),
  namespace: z.optional(words),
  kind: z.optional(words),
  name: z.optional(words),
  action: z.optional(oneOrMore(z.enum(ACTIONS))),
  cause: z.optional(oneOrMore(z.enum(CAUSES))),
  path: about(words, 'A field, such as spec.template.spec.containers[*].image. It covers all that lies inside.'),
};

export const releaseSchema = z.strictObject({ name: word, ...releaseSettings });

const ruleSchema = z.strictObject({
  name: identifier,
  severity: about(z.enum(SEVERITIES), 'Default: warning. An error always blocks.'),
  when: z.strictObject(matcher),
  message: z.optional(word),
});

export const configSchema = z.strictObject({
  environments: z.optional(
    z.record(
      identifier,
      z.nullable(
        z.strictObject({
          'kube-context': z.optional(word),
          required: about(z.boolean(), 'With false, errors in this environment are shown and do not block.'),
        }),
      ),
    ),
  ),
  defaults: about(z.strictObject(releaseSettings), 'Settings for every release that does not have its own.'),
  releases: z.optional(z.array(releaseSchema)),
  helmfiles: z.optional(
    z.array(
      z.strictObject({
        path: word,
        environment: about(words, "helmfile's environments."),
        'kube-context': about(word, "In place of helmfile's own."),
        selectors: about(words, "helmfile's --selector, once for each."),
        'pass-env': about(words, 'Variables that helmfile gets. * is a wildcard.'),
        watch: about(words, 'Globs. helmfile runs only if a changed file matches one.'),
      }),
    ),
  ),
  flux: z.optional(
    z.array(
      z.strictObject({
        path: word.check(z.describe("The folder that the cluster's root Kustomization applies.")),
        environment: about(word, 'The environment that this cluster is.'),
      }),
    ),
  ),
  terraform: z.optional(
    z.array(
      z.strictObject({
        plan: word.check(
          z.describe('The output of `terraform show -json` or `tofu show -json`, from an earlier step.'),
        ),
        directory: about(word, "The root module, where local charts' paths start. Default: the folder of the plan."),
        environment: about(word, 'The environment that this plan is for.'),
      }),
    ),
  ),
  ignore: about(
    z.array(
      z
        .strictObject(matcher)
        .check(z.refine((entry) => Object.keys(entry).length > 0, 'an empty entry would ignore everything')),
    ),
    'Changes that are counted, not shown, and never block.',
  ),
  rules: z.optional(z.array(ruleSchema)),
  'fail-on': about(words, 'error, warning, change, delete, drift, never, or the names of rules. Default: error.'),
  'context-lines': about(z.int().check(z.minimum(0)), 'Unchanged lines around a change. Default: 3.'),
});

export type Config = z.infer<typeof configSchema>;
export type ReleaseEntry = z.infer<typeof releaseSchema>;

export function listed<T>(value: T | T[] | undefined): T[] {
  if (value === undefined) return [];
  return Array.isArray(value) ? value : [value];
}
