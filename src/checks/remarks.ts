import type { Draft } from '../model/finding.ts';
import type { Remark } from '../model/release.ts';
import type { Snapshot } from '../model/snapshot.ts';

const FINDINGS: Record<Remark, Draft> = {
  suspended: {
    rule: 'not-deployed',
    message: 'It is suspended, so merging deploys nothing. This is what Flux will do when it is resumed.',
  },
  'chart-not-bumped': {
    rule: 'not-deployed',
    cause: 'pr',
    message:
      'The chart changes and its `version` does not, so the edit will not be deployed and is not in this plan. Raise the version.',
  },
  reinstalled: {
    rule: 'not-verified',
    cause: 'pr',
    partial: true,
    message: 'It is uninstalled and then installed anew. This plan shows the uninstall.',
  },
  'prepare-hook-failed': {
    rule: 'not-verified',
    message: "helmfile's `prepare` hooks fail here, so this plan was made without them.",
  },
  'manifests-hold-secrets': {
    rule: 'not-verified',
    partial: true,
    message: 'Its manifests or patches hold secrets that cannot be read here, so stand-ins take their place.',
  },
  'applied-by-argo': {
    rule: 'uncovered-release',
    cause: 'pr',
    partial: true,
    message:
      "Argo CD applied its objects, and Argo CD is not planned. This compares the chart with the base branch's, without the Application's values.",
  },
  'applied-by-flux': {
    rule: 'uncovered-release',
    cause: 'pr',
    partial: true,
    message:
      'Flux deployed it, and this plans a plain `helm upgrade`. Add `flux: [{path: FOLDER}]` to the config, with the folder that the cluster syncs.',
  },
};

/** What the release's source or its objects say about how it is deployed. */
export const remarksOn = ({ remarks = [] }: Snapshot): Draft[] => remarks.map((remark) => FINDINGS[remark]);
