import type { Revision } from '../helm/record.ts';
import { getList, getMap, getText, isMap, toJson } from '../json.ts';
import type { Doc } from '../plan/manifest.ts';
import type { ResourcePlan, Sets } from '../plan/types.ts';
import { mergeValues } from '../plan/values.ts';
import type { Collector } from '../redact/collect.ts';
import type { LoadedSource } from './sources.ts';

/* Where one release's secrets can be. Each is collected even if the plan fails, because errors quote values. */

export function collectDocs(collector: Collector, docs: Doc[]): void {
  for (const { name, body } of docs) {
    collector.addName(name);
    collector.add(body);
  }
}

export function collectValues(collector: Collector, sources: LoadedSource[], revision: Revision | undefined): void {
  if (revision)
    collector.addSupplied(
      revision.config,
      sources.map(({ values }) => values.declared),
    );
  for (const { value } of sources.flatMap(({ values }) => values.unsealer.opened)) collector.addEncrypted(value);
  const stored = revision ? [mergeValues(getMap(revision.chart, 'values'), revision.config)] : [];
  collector.addValues([...stored, ...sources.map(({ defaults, values }) => mergeValues(defaults, values.merged))]);
}

const wasRandom = ({ chart }: Revision) =>
  getList(chart, 'metadata', 'dependencies').length > 0 ||
  getList(chart, 'templates').some((file) => /\b(rand[A-Z]|uuidv4|gen[A-Z])/.test(atob(getText(file, 'data') ?? '')));

export function collectObjects(
  collector: Collector,
  sets: Sets,
  plans: ResourcePlan[],
  revision: Revision | undefined,
): void {
  const rendered = [sets.base, sets.head].flatMap((side) => [...side.objects, ...(side.again ?? [])]);
  collectDocs(collector, rendered);
  for (const doc of [...sets.stored, ...sets.head.objects]) {
    const live = sets.liveOf(doc);
    if (isMap(live) && doc.kind === 'Secret') collector.addSecret(live);
  }
  for (const { before, after } of plans) for (const side of [before, after]) collector.add(side);

  // No render can point out a value that a chart generated before it stopped doing so.
  const lost = plans
    .flatMap((plan) => plan.changes)
    .filter((change) => change.cause === 'undeployed' && change.before !== undefined);
  if (revision && lost.length && wasRandom(revision)) {
    collector.addLeftovers(
      toJson(lost.map((change) => change.before)),
      toJson(plans.map(({ states }) => [states.base, states.next])),
    );
  }
}
