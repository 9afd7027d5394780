name: Helm Plan
description: Shows on a pull request what helm upgrade will really do, including failing, and gates on it.
branding: { icon: anchor, color: blue }

inputs:
  kubeconfig:
    description: Base64 contents (best for a secret), contents or a path. `auto` takes any of these from `KUBECONFIG`, else the home file, else the account of the runner's pod, and with none of them compares with the base branch. `none` always does. Empty is an error, except on fork and Dependabot pull requests.
    default: auto
  kube-context:
    description: The context for releases whose environment names none. Without it, the current one.
  helm-version:
    description: "`auto` takes the helm on PATH if it is 3.17 or newer, else 4.2.0. `3` and `4` take the one on PATH if it fits, else the newest. Also `latest`, or an exact version. Use what the deploy job uses."
    default: auto
  helm-mirror:
    description: The base URL to download Helm from, in place of Helm's own site. Every download is checked against its checksum, and that of `auto` is pinned in the action.
  helmfile-mirror:
    description: The base URL to download helmfile from, in place of its GitHub releases.
  kustomize-mirror:
    description: The base URL to download kustomize from, in place of its GitHub releases.
  config:
    description: The config file. The default one may be absent.
    default: .github/helm-plan.yaml
  working-directory:
    description: The folder that the config and its paths start from. It is the `path` given to actions/checkout, or a subfolder of the checkout.
  releases:
    description: The config's `releases` list, inline. It replaces the file's.
  environment:
    description: Plan only these environments.
  all:
    description: Plan every release, changed or not. Events without a base commit always do.
    default: "false"
  fail-on:
    description: What fails the check, of `error`, `warning`, `change`, `delete`, `drift` and rule names. `error` is implied unless `never` is given. It adds to the config's list.
  approve-label:
    description: A label that accepts what blocks the gate, errors excepted.
  override-label:
    description: A label that also accepts predicted failures, for a change that is deployed with a manual step.
  context-lines:
    description: Unchanged lines around a change. Without it, the config's, or 3.
  comment:
    description: "`auto` comments whenever a release was planned, `changes` only on changes or findings, `never` not at all. An existing comment is kept up to date, except under `never`."
    default: auto
  comment-key:
    description: Keeps the comments of separate jobs apart. Without it, the `environment` input.
  review-comments:
    description: Also put blocking findings on the changed line as review comments.
    default: "false"
  mask:
    description: More values to hide, one a line.
  shard:
    description: "`2/5` plans that share of the releases, posts nothing and leaves the gate to the job that merges."
  merge-reports:
    description: A glob of report files. Plans nothing, but merges them, comments and gates.
  timeout:
    description: Seconds that one run of helm, git or another tool may take.
    default: "120"
  github-token:
    description: For the comment, and for fetching the base commit.
    default: ${{ github.token }}

outputs:
  changed:
    description: "`true` if the upgrade would write an object or run a changed hook, or if a release could not be planned. Generated values and ignored changes do not count."
  gate:
    description: "`pass` or `fail`."
  creates:
    description: How many objects are created, without hooks.
  updates:
    description: How many objects are updated, without hooks.
  deletes:
    description: How many objects are deleted, without hooks.
  report-file:
    description: The path of the JSON report.
  markdown-file:
    description: The path of the uncut plan.
  comment-url:
    description: The address of the comment, if there is one.

runs:
  using: node24
  main: dist/action/index.js
