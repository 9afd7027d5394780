import type { Rule } from '../config/schema.ts';
import type { Json } from '../json.ts';
import { forEachLeaf, formatPath } from '../plan/path.ts';
import { type Finding, isWrite, type ReportedChange, type ReportedRelease, resourceLabel } from '../report.ts';
import { matches } from './match.ts';

/** A change touches its own path and, if a whole object or list item comes or goes, every field inside. */
function pathsIn({ path, before, after }: ReportedChange): string[] {
  const paths = [path];
  for (const side of [before, after]) {
    forEachLeaf(side as Json, (_, inner) =>
      paths.push(path ? path + formatPath(['_', ...inner]).slice(1) : formatPath(inner)),
    );
  }
  return paths;
}

/** Findings from the config's own `rules`: one for each rule, object and cause. */
export function applyRules(release: ReportedRelease, rules: Rule[]): Finding[] {
  return rules.flatMap(({ name: rule, severity = 'warning', when, message = `It matches the rule \`${rule}\`.` }) =>
    release.resources.flatMap((resource) => {
      const { kind, name, namespace, action } = resource;
      if (!isWrite(action) && when.action === undefined) return [];
      const subject = { environment: release.environment, release: release.name, kind, name, namespace, action };
      const hits = resource.changes.filter(
        (change) =>
          !change.ignored &&
          (change.cause !== 'generated' || when.cause !== undefined) &&
          matches(when, { ...subject, cause: change.cause }, () => pathsIn(change)),
      );
      // With a path in the rule, each field is its own finding, so that approving one does not approve the next.
      const distinct = new Map(hits.map(({ cause, path }) => [`${cause} ${when.path ? path : ''}`, { cause, path }]));
      return [...distinct.values()].map(({ cause, path }) => ({
        ...{ rule, severity, cause, message, file: resource.file },
        resource: resourceLabel(resource, release.namespace),
        path: (when.path && path) || undefined,
      }));
    }),
  );
}
