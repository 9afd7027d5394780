export const HELP = `helm-plan shows what \`helm upgrade\` will really do, including failing. It never writes to the cluster.

Usage
  helm-plan [flags]                      Plan the releases that the working tree changes against the default branch
  helm-plan upgrade RELEASE CHART        Plan one upgrade, with helm's own flags
  helm-plan revision RELEASE A [B]       Compare stored revision A with B, or with the newest
  helm-plan release [NS/]A [NS/]B        Compare two releases
  helm-plan rollback RELEASE [REVISION]  Plan helm rollback, by default to the revision before the newest
  helm-plan init                         Write a config from this repository's helmfiles, Flux clusters, charts or values
  helm-plan access                       Print manifests for an account that can read and make dry runs, and not write
  helm-plan plugin install [--replace]   Install this program as the helm plugin diff, for helmfile, Ansible and scripts

For every command
      --kubeconfig FILE                  Default: KUBECONFIG, or ~/.kube/config. "none": compare with the base branch
      --kube-context NAME                Default: the current context
  -n, --namespace NAME                   Default: HELM_NAMESPACE, or the context's namespace
  -o, --output terminal|markdown|json    Default: terminal
  -C, --context LINES                    Unchanged lines around a change. Default: 3. With -1, all
      --full                             Every line of CRD schemas, chart defaults and kept objects, in place of summaries
      --detailed-exitcode                Exit with 2 if anything changes
      --color, --no-color                Default: colour on a terminal only
      --reveal, --reveal=false           Show private text, though never a Secret's data. Default: at a terminal, outside CI
      --mask VALUE                       Hide this value too. May be repeated
      --debug                            Print steps, programs, requests and timings to standard error
      --render-timeout SECONDS           Limit for one run of helm. Default: 120

helm-plan
      --base REF                         Compare with this branch or commit
      --all                              Plan every release, changed or not
      --config FILE                      Default: .github/helm-plan.yaml
  -e, --environment NAME                 Plan only this environment. May be repeated
      --fail-on LIST                     error, warning, change, delete, drift, never, or the names of rules

helm-plan upgrade
  -f, --values FILE                      "-" reads standard input. May be repeated
      --set, --set-string, --set-json, --set-file, --set-literal KEY=VALUE
      --repo URL, --version VERSION      For a remote chart. CHART may also be an address, or REPO/NAME
      --username, --password, --ca-file, --cert-file, --key-file, as for helm
      --reuse-values, --reset-values, --reset-then-reuse-values, --take-ownership, --create-namespace,
      --force-conflicts, --server-side, --post-renderer, --no-hooks, --skip-crds and others, as for helm
      --lookup-namespace NAME            Let the chart look up Secrets there too. May be repeated

helm-plan rollback
      --force-conflicts, --force-replace, --server-side, --no-hooks, as for helm

helm-plan upgrade, helm-plan rollback, helm-plan revision, helm-plan release
      --public-values KEYS               Values that are fine to show, such as ingress.*. May be repeated

helm-plan revision, helm-plan release
      --live                             Include edits made by hand: use the cluster's objects for what is deployed

helm-plan init
      --config FILE                      Where to write. "-" prints it
      --force                            Replace an existing file

helm-plan access
  -n, --namespace NAME                   Limit the account to this namespace. May be repeated. Default: the cluster
      --guard, --rights                  Print one half. Apply the guard first, and the rights only if that worked
      --read-only                        Grant get and list alone, which needs no guard
      --print-kubeconfig                 Print a kubeconfig with the account's token, once the rights are applied

Exit status
  0  Planned.  1  An error, an upgrade that will fail, or something that --fail-on blocks.  2  See --detailed-exitcode.
`;
