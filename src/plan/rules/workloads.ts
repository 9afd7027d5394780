import { getMap, isEmpty } from '../../model/data/json.ts';
import { selects } from '../../model/objects/selector.ts';
import { code } from '../../model/prose.ts';
import { among, dnsLabel } from './formats.ts';
import { mountsExist } from './pods.ts';
import {
  amountOf,
  atMostOne,
  countOrPercent,
  forbidden,
  holds,
  inside,
  is,
  notNegative,
  type Rule,
  type Rules,
  required,
  text,
  when,
} from './rule.ts';
import { schedule, timeZone } from './schedule.ts';

const podTemplate = [required('template.spec'), mountsExist('template', 'template', 'spec')];

const workload = [
  ...podTemplate,
  holds('selector', 'must select something', (spec) => !isEmpty(getMap(spec, 'selector'))),
  holds('selector', 'does not match the labels of the pod template', (spec) =>
    selects(getMap(spec, 'selector'), getMap(spec, 'template', 'metadata', 'labels')),
  ),
  notNegative('replicas', 'minReadySeconds'),
  text('template.spec.restartPolicy', among('Always')),
  forbidden('template.spec.activeDeadlineSeconds', 'in pods that always restart'),
];

const strategy: Rule = ({ type, rollingUpdate }, refuse) => {
  if (type === 'RollingUpdate' || rollingUpdate === undefined) return;
  refuse(
    'rollingUpdate',
    `may not be set with type ${code(String(type))}; if the cluster added it, patch the strategy by hand once`,
  );
};

const makesProgress = holds(
  'maxUnavailable',
  'may not be 0 when `maxSurge` is 0',
  ({ maxUnavailable, maxSurge }) => amountOf(maxUnavailable) !== 0 || amountOf(maxSurge) !== 0,
);

const deadlineAfterReady = holds(
  'progressDeadlineSeconds',
  'must be more than `minReadySeconds`',
  (spec) => Number(spec.progressDeadlineSeconds) > Number(spec.minReadySeconds ?? 0),
);

export const workloadRules: Rules = {
  Deployment: [required('spec')],
  DeploymentSpec: [...workload, notNegative('revisionHistoryLimit'), deadlineAfterReady],
  DeploymentStrategy: [strategy],
  RollingUpdateDeployment: [countOrPercent('maxUnavailable'), countOrPercent('maxSurge', Infinity), makesProgress],
  DaemonSet: [required('spec')],
  DaemonSetSpec: [...workload, notNegative('revisionHistoryLimit')],
  DaemonSetUpdateStrategy: [
    when(
      is('type', 'RollingUpdate'),
      inside(
        'rollingUpdate',
        countOrPercent('maxUnavailable'),
        countOrPercent('maxSurge'),
        makesProgress,
        holds(
          'maxSurge',
          'must be 0 unless `maxUnavailable` is',
          (by) => !(amountOf(by.maxSurge) && amountOf(by.maxUnavailable)),
        ),
      ),
    ),
  ],
  StatefulSet: [required('spec')],
  StatefulSetSpec: [...workload, text('serviceName', dnsLabel)],
  StatefulSetUpdateStrategy: [strategy],
  RollingUpdateStatefulSetStrategy: [notNegative('partition')],
  StatefulSetPersistentVolumeClaimRetentionPolicy: [
    text('whenDeleted', among('Retain', 'Delete')),
    text('whenScaled', among('Retain', 'Delete')),
  ],
  JobSpec: [
    ...podTemplate,
    text('template.spec.restartPolicy', among('OnFailure', 'Never')),
    notNegative('parallelism', 'completions', 'activeDeadlineSeconds', 'backoffLimit', 'ttlSecondsAfterFinished'),
    when(
      is('completionMode', 'Indexed'),
      when((spec) => spec.parallelism !== undefined, required('completions')),
    ),
    when((spec) => spec.podFailurePolicy, text('template.spec.restartPolicy', among('Never'))),
  ],
  CronJob: [required('spec')],
  CronJobSpec: [
    required('jobTemplate.spec'),
    text('schedule', schedule),
    text('timeZone', timeZone),
    notNegative('startingDeadlineSeconds', 'successfulJobsHistoryLimit', 'failedJobsHistoryLimit'),
    forbidden('jobTemplate.spec.selector', 'in a CronJob'),
  ],
  PodDisruptionBudgetSpec: [
    atMostOne('minAvailable', 'maxUnavailable'),
    countOrPercent('minAvailable'),
    countOrPercent('maxUnavailable'),
  ],
};
