import { get, getList, getMap, getText, type Json, type JsonMap, type Maybe } from '../model/data/json.ts';
import { at, formatPath, type Path } from '../model/data/path.ts';
import type { Draft, RuleName } from '../model/finding.ts';
import { groupKind } from '../model/objects/manifest.ts';
import type { ResourcePlan } from '../model/plan.ts';
import { code, listOf } from '../model/prose.ts';
import { type Cause, counts } from '../model/report.ts';
import { forEachObject } from './check.ts';

/** Something an object has that deserves a look when it is new. */
interface Trait {
  text: string;
  /** What else an approval of it is limited to. */
  scope?: string;
  path: Path;
  /** Whether an earlier state already had as much. By default: a trait with the same text. */
  coveredBy?: (earlier: JsonMap) => boolean;
}

const identityOf = ({ text, scope }: Trait) => (scope ? `${text} (${scope})` : text);

const podPaths: Path[] = [['spec', 'template', 'spec'], ['spec', 'jobTemplate', 'spec', 'template', 'spec'], ['spec']];

function podPrivileges(object: JsonMap): Trait[] {
  const path = podPaths.find((candidate) => get(at(object, candidate), 'containers'));
  if (!path) return [];
  const pod = at(object, path);
  const traits: Trait[] = [];
  const add = (present: unknown, text: string, ...rest: Path) => {
    if (present) traits.push({ text, path: [...path, ...rest] });
  };
  const named = (item: Json) => ({ field: 'name', value: String(get(item, 'name')) });

  for (const key of ['hostNetwork', 'hostPID', 'hostIPC']) add(get(pod, key), code(key), key);
  add(get(pod, 'securityContext', 'runAsUser') === 0, 'runs as root', 'securityContext', 'runAsUser');
  for (const volume of getList(pod, 'volumes')) {
    const hostPath = getText(volume, 'hostPath', 'path');
    add(hostPath, `mounts the host's ${code(hostPath ?? '')}`, 'volumes', named(volume), 'hostPath');
  }
  for (const list of ['initContainers', 'containers']) {
    for (const container of getList(pod, list)) {
      const who = code(named(container).value);
      const context = get(container, 'securityContext');
      const inContext = (present: unknown, text: string, key: string) =>
        add(present, `${who} ${text}`, list, named(container), 'securityContext', key);
      inContext(get(context, 'privileged'), 'is privileged', 'privileged');
      inContext(get(context, 'allowPrivilegeEscalation'), 'may escalate privileges', 'allowPrivilegeEscalation');
      inContext(get(context, 'runAsUser') === 0, 'runs as root', 'runAsUser');
      for (const name of getList(context, 'capabilities', 'add'))
        inContext(true, `gains ${code(String(name))}`, 'capabilities');
      for (const port of getList(container, 'ports').map((item) => get(item, 'hostPort'))) {
        add(port, `${who} opens host port ${port}`, list, named(container), 'ports');
      }
    }
  }
  return traits;
}

function grants(role: JsonMap): Trait[] {
  const strings = (rule: Maybe, key: string) => getList(rule, key).map(String);
  const targets = (rule: Maybe) => [...strings(rule, 'resources'), ...strings(rule, 'nonResourceURLs')];
  const includes = (allowed: string[], wanted: string) => allowed.includes('*') || allowed.includes(wanted);
  return getList(role, 'rules').flatMap((rule) =>
    targets(rule).flatMap((target) =>
      strings(rule, 'verbs').map((verb): Trait => {
        const covers = (old: Json) => {
          const names = strings(rule, 'resourceNames');
          const oldNames = strings(old, 'resourceNames');
          return (
            includes(targets(old), target) &&
            includes(strings(old, 'verbs'), verb) &&
            strings(rule, 'apiGroups').every((group) => includes(strings(old, 'apiGroups'), group)) &&
            (!oldNames.length || (names.length > 0 && names.every((name) => oldNames.includes(name))))
          );
        };
        return {
          text: `may ${code(`${verb} ${target}`)}`,
          scope: ['apiGroups', 'resourceNames']
            .map((key) => `${key} ${code(strings(rule, key).sort().join(' ') || '-')}`)
            .join(', '),
          path: ['rules'],
          coveredBy: (old) => getList(old, 'rules').some(covers),
        };
      }),
    ),
  );
}

function privileges(object: JsonMap, type: string): Trait[] {
  if (/^rbac.*Role$/.test(type)) return grants(object);
  if (!/^rbac.*Binding$/.test(type)) return podPrivileges(object);
  return getList(object, 'subjects').map((subject) => {
    const who = [getText(subject, 'namespace'), getText(subject, 'name')].filter(Boolean).join('/');
    return {
      text: `${code(who)} gets the role ${code(getText(object, 'roleRef', 'name') ?? '')}`,
      scope: `${code(`${get(subject, 'kind')}`)}, ${code(`${get(object, 'roleRef', 'kind')}`)}`,
      path: ['subjects'],
    };
  });
}

function exposures(object: JsonMap, type: string): Trait[] {
  const spec = getMap(object, 'spec');
  const each = (key: string, values: Maybe[], noun: string) =>
    values.map((value) => ({ text: `${noun} ${code(String(value ?? '*'))}`, path: ['spec', key] }));
  if (type === '/Service') {
    const open = spec.type === 'LoadBalancer' || spec.type === 'NodePort' ? [spec.type] : [];
    return [...each('type', open, 'type'), ...each('externalIPs', getList(spec, 'externalIPs'), 'address')];
  }
  if (type.endsWith('/Ingress'))
    return each(
      'rules',
      getList(spec, 'rules').map((rule) => get(rule, 'host')),
      'host',
    );
  return type.startsWith('gateway.networking.k8s.io/') ? each('hostnames', getList(spec, 'hostnames'), 'host') : [];
}

/** One finding a cause for the traits that the object gains. */
function gained(
  plan: ResourcePlan,
  rule: RuleName,
  lead: string,
  traitsOf: (object: JsonMap, type: string) => Trait[],
): Draft[] {
  const { current, next, stored, base } = plan.states;
  if (!next || plan.action === 'none') return [];
  const type = groupKind(plan.doc);
  const holder = (object?: JsonMap) => {
    const texts = new Set(object && traitsOf(object, type).map(identityOf));
    return (trait: Trait) => object !== undefined && (trait.coveredBy?.(object) ?? texts.has(identityOf(trait)));
  };
  const had = holder(current);
  const inBase = holder(base);
  const inStored = holder(stored);
  const ignored = plan.changes.filter((change) => change.ignored).map((change) => formatPath(change.path));
  const live = plan.changes.filter(counts).map((change) => formatPath(change.path));
  const overlaps = (paths: string[], path: string) =>
    paths.some((other) => other.startsWith(path) || path.startsWith(other));
  const shown = (trait: Trait) => !overlaps(ignored, formatPath(trait.path)) || overlaps(live, formatPath(trait.path));
  const fresh = traitsOf(next, type).filter((trait) => !had(trait) && shown(trait));
  const causeOf = (trait: Trait): Cause => {
    if (!inBase(trait)) return 'pr';
    return inStored(trait) ? 'drift' : 'undeployed';
  };
  return [...new Set(fresh.map(causeOf))].map((cause) => {
    const traits = fresh.filter((trait) => causeOf(trait) === cause);
    const message = `${lead}: ${listOf([...new Set(traits.map((trait) => trait.text))], 5)}.`;
    return { rule, cause, about: plan, path: traits[0]?.path, message, items: [...new Set(traits.map(identityOf))] };
  });
}

/** The privileges and the exposure that an object gains. */
export const gains = forEachObject((plan) => [
  ...gained(plan, 'privilege', 'New privileges', privileges),
  ...gained(plan, 'exposure', 'Newly reachable from outside', exposures),
]);
