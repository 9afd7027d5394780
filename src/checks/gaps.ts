import { posix } from 'node:path';
import { GUARD } from '../model/access/guard.ts';
import type { Draft, RuleName } from '../model/finding.ts';
import type { Gap } from '../model/gap.ts';
import { code, codeList } from '../model/prose.ts';
import { findingOfFailure } from './no-plan.ts';

const ofEnvironments = (environments: string[] | undefined) => (environments ? ` of ${codeList(environments)}` : '');
const short = (commit = 'unknown') => code(commit.slice(0, 7));
const incomplete = (message: string): Draft => ({ rule: 'incomplete-plan', message });
const uncovered = (rule: RuleName, message: string, file?: string): Draft => ({
  rule,
  cause: 'pr',
  partial: true,
  file,
  message,
});

const HOW_TO_LIST = {
  HelmRelease:
    'If a cluster applies it, add `flux: [{path: FOLDER}]` to the config, with the folder that the cluster syncs.',
  helm_release:
    'Write the plan with `terraform show -json` in an earlier step, and add `terraform: [{plan: plan.json}]` to the config.',
  Application: 'Argo CD is not planned.',
};

const GUARD_FAULTS = { missing: 'is missing', changed: 'was changed', unreadable: 'cannot be read' };

/** The findings that belong to no release. */
export function findingOfGap(gap: Gap): Draft {
  switch (gap.type) {
    case 'failure':
      return { ...findingOfFailure(gap.failure), echo: gap.echo };
    case 'unused-values-file': {
      const message = `${code(gap.file)} changed, and no release uses it, so its effect is not in this plan. List it under a release's \`values\`.`;
      return uncovered('unused-values-file', message, gap.file);
    }
    case 'unplanned-chart': {
      const advice = gap.isLibrary ? '' : ' Add it to `releases`.';
      const message = `The chart ${code(gap.folder || '.')} changed, and no release uses it, so it is not in this plan.${advice}`;
      return uncovered('unplanned-chart', message, posix.join(gap.folder, 'Chart.yaml'));
    }
    case 'unread-submodule':
      return incomplete(
        `The submodule ${code(gap.folder)} changed and is not checked out, so a chart in it cannot be planned. Give actions/checkout \`submodules: true\`, or list your releases in a config.`,
      );
    case 'unlisted-release': {
      const message = `The ${gap.kind} ${code(gap.name)} changes, and is not in this plan. ${HOW_TO_LIST[gap.kind]}`;
      return uncovered('uncovered-release', message, gap.file);
    }
    case 'unplannable-release':
      return uncovered('uncovered-release', `The release ${code(gap.name)} is not in this plan: ${gap.reason}.`);
    case 'unbuilt-kustomization': {
      const message = `The Kustomization ${code(gap.name)} cannot be built here, with or without this change, so the releases in ${code(gap.path)} are not seen.`;
      return { rule: 'not-verified', partial: true, message };
    }
    case 'no-environment':
      return uncovered(
        'uncovered-release',
        `This job plans only some environments, and ${codeList(gap.names)} is in none, so it is not in this plan. Give it an \`environment\` in the config.`,
      );
    case 'one-namespace-searched': {
      const message = `The account may not list releases in all namespaces, so only those in ${code(gap.namespace)} were matched. List others under \`releases\`.`;
      return { rule: 'not-verified', partial: true, message };
    }
    case 'chart-without-release':
      return { rule: 'not-verified', message: `No release in the cluster uses the chart ${code(gap.folder || '.')}.` };
    case 'charts-of-one-name': {
      const message = `${codeList(gap.folders)} are all named ${code(gap.name)}, so their releases cannot be told apart. List them under \`releases\`.`;
      return { rule: 'render-error', message };
    }
    case 'unreadable-records': {
      const message = `The chart ${code(gap.chart)} may belong to ${codeList(gap.releases)}, whose stored record cannot be read.`;
      return { rule: 'cluster-error', message };
    }
    case 'overruled-settings': {
      const message = `This change edits ${codeList(gap.keys, 9)} in the config. Until it is merged, the base branch's setting applies.`;
      return { rule: 'policy-from-base', message };
    }
    case 'overruled-never': {
      const message = "The input `fail-on: never` has no effect: inputs only add to the config's `fail-on`.";
      return { rule: 'policy-from-base', message };
    }
    case 'no-cluster': {
      const message = `This plan compares the change with its base, not with a cluster: ${gap.reason}. It cannot see drift, undeployed changes or most failures.`;
      return { rule: 'no-cluster', partial: !gap.isChosen, message };
    }
    case 'unguarded-account': {
      const message = `The account of the context ${code(gap.context)} has write verbs, and the admission policy ${code(GUARD)} or its binding ${GUARD_FAULTS[gap.fault]}. Whoever holds this kubeconfig may be able to change the cluster. Apply \`helm-plan access --guard\` again, or take the account's rights away.`;
      return { rule: 'unguarded-account', message };
    }
    case 'no-reports':
      return incomplete('No file matches `merge-reports`. Download the reports of the plan jobs first.');
    case 'report-of-other-commit':
      return incomplete(`${code(gap.file)} is from commit ${short(gap.commit)}, not from ${short(gap.wanted)}.`);
    case 'shards-disagree':
      return incomplete(
        `The shards${ofEnvironments(gap.environments)} did not split the same releases in the same way. Run them all again.`,
      );
    case 'missing-shard':
      return incomplete(
        `The report of shard ${gap.index}/${gap.count}${ofEnvironments(gap.environments)} is missing. Look at that job.`,
      );
    case 'missing-environment':
      return incomplete(`No report covers the environment ${code(gap.name)}. Look at that job.`);
    case 'missing-unassigned':
      return incomplete('No report covers the affected releases that name no environment. Give them one.');
  }
}
