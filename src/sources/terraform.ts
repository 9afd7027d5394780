import { emptyListing, isInScope, type Source } from './source.ts';

/** The `helm_release` resources in the JSON plans of Terraform or OpenTofu. */
export const fromTerraform: Source = async (request) => {
  const entries = request.settings.head.terraform ?? [];
  const listing = emptyListing(
    entries.map(({ plan, environment }) => ({ path: plan, environment })),
    request,
  );
  const running = entries.filter((entry) => isInScope(request, entry));
  if (!running.length) return listing;
  const { readPlans } = await import('./terraform/read.ts');
  return readPlans(running, listing, request);
};
