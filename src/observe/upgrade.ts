import type { Helm } from '../adapters/helm/binary.ts';
import type { History } from '../adapters/helm/storage.ts';
import { UserError } from '../model/errors.ts';
import type { Release } from '../model/release.ts';
import type { Upgrade } from '../model/snapshot.ts';
import type { Place } from './observation.ts';

function methodOf({ args, tool }: Release, helm: Helm, history: History | undefined): Upgrade['method'] {
  if (tool === 'terraform' && helm.major > 3 && args.privileged.postRenderer)
    throw new UserError(
      "Only Helm 3 runs a `postrender` program, as Terraform's provider does. Set `helm-version: 3`.",
    );
  // Terraform's provider has Helm 3 built in, and Flux has Helm 4.
  const isClientSide = tool === 'terraform' || (tool === 'flux' && !(args.serverSide ?? history?.newest.serverSide));
  if (isClientSide) return args.forceReplace ? 'replace' : 'client-side';
  if (tool === 'flux') return 'server-side';
  if (helm.major === 3 && (args.serverSide !== undefined || args.forceConflicts)) {
    throw new UserError(
      '`--server-side` and `--force-conflicts` need Helm 4, and this is Helm 3. Set `helm-version` to what the deploy job uses.',
    );
  }
  const isServerSide = helm.major > 3 && (args.serverSide ?? history?.newest.serverSide ?? true);
  if (isServerSide && args.forceReplace && history) {
    throw new UserError('Helm refuses `--force-replace` for a server-side release. Add `--server-side=false`.');
  }
  if (isServerSide) return 'server-side';
  if (args.forceConflicts) {
    throw new UserError('Helm refuses `--force-conflicts` for a client-side release. Add `--server-side=true`.');
  }
  return args.forceReplace ? 'replace' : 'client-side';
}

/** How Helm will write. Without a cluster, a release counts as installed if the base side has it. */
export function upgradeOf(release: Release, place: Place, helm: Helm, hasBase: boolean): Upgrade {
  const { name, args, uninstall, tool, flux } = release;
  const { namespace, online, history } = place;
  const isInstalled = online ? history !== undefined : hasBase;
  const deploys = isInstalled ? 'upgrade' : 'install';
  const method = online && !uninstall ? methodOf(release, helm, history) : 'client-side';
  return {
    name,
    namespace,
    method,
    operation: uninstall ? 'uninstall' : deploys,
    migrating: method === 'server-side' && !history?.baseline.serverSide,
    takeOwnership: args.takeOwnership,
    forceConflicts: args.forceConflicts,
    runsHooks: !args.noHooks,
    createsNamespace: args.createNamespace,
    tool,
    crds: flux?.crds[deploys],
    driftIgnores: flux?.driftIgnores,
    settled: history?.newest.status === 'deployed',
  };
}
