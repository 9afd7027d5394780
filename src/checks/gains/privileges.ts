import { cached } from '../../model/data/collections.ts';
import { get, getList, getText, type Json, type JsonMap, type Maybe } from '../../model/data/json.ts';
import { at, type Path } from '../../model/data/path.ts';
import { code } from '../../model/prose.ts';
import type { Trait } from './trait.ts';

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

const strings = (rule: Maybe, key: string) => getList(rule, key).map(String);
const targets = (rule: Maybe) => [...strings(rule, 'resources'), ...strings(rule, 'nonResourceURLs')];
const indexes = new WeakMap<JsonMap, Map<string, Json[]>>();

/** The rules of a role that could cover a rule's target. An index keeps that from growing with the square of the rules. */
function candidatesIn(role: JsonMap, rule: Json, target: string): Json[] {
  const keysOf = (groups: string[], ownTargets: string[], names: string[]) =>
    groups.flatMap((group) => ownTargets.flatMap((each) => names.map((name) => `${group} ${each} ${name}`)));
  const orBlank = (texts: string[]) => (texts.length ? texts : ['']);
  const index = cached(indexes, role, () => {
    const found = new Map<string, Json[]>();
    for (const old of getList(role, 'rules')) {
      const keys = keysOf(orBlank(strings(old, 'apiGroups')), targets(old), orBlank(strings(old, 'resourceNames')));
      for (const key of keys) cached(found, key, () => []).push(old);
    }
    return found;
  });
  const firstOf = (key: string) => String(getList(rule, key)[0] ?? '');
  return keysOf([firstOf('apiGroups'), '*'], [target, '*'], [firstOf('resourceNames'), '']).flatMap(
    (key) => index.get(key) ?? [],
  );
}

function grants(role: JsonMap): Trait[] {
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
          grant: { verb, target },
          coveredBy: (old) => candidatesIn(old, rule, target).some(covers),
        };
      }),
    ),
  );
}

export function privileges(object: JsonMap, type: string): Trait[] {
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
