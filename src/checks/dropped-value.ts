import { formatPath } from '../model/data/path.ts';
import type { Draft } from '../model/finding.ts';
import { codeList } from '../model/prose.ts';
import type { Tool } from '../model/release.ts';
import type { ValuesPlan } from '../model/values.ts';
import type { Check } from './check.ts';

function dropped(values: ValuesPlan | undefined, tool: Tool | undefined): Draft[] {
  if (!values?.dropped.length) return [];
  const keys = values.dropped.map((path) => formatPath(path).replace(/\[[^"].*/, ''));
  const advice = tool ? '' : ' If the deploy job sets it, list it under `keep-values`.';
  const message = `Only the deployed release sets ${codeList([...new Set(keys)], 5)}, and the upgrade drops that.${advice}`;
  return [{ rule: 'dropped-value', cause: 'undeployed', message }];
}

/** Values that only the deployed release has. */
export const droppedValues: Check = {
  run: ({ values, snapshot, objects }) => (objects.upgrade.isRollback ? [] : dropped(values, snapshot.tool)),
};
