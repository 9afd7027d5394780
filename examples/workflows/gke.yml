name: Helm Plan
on:
  pull_request:
    types: [opened, synchronize, reopened, edited, labeled, unlabeled]
  merge_group:
permissions:
  contents: read
  pull-requests: write
  id-token: write
jobs:
  plan:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v6
      - uses: google-github-actions/auth@v3
        if: ${{ !github.event.pull_request.head.repo.fork }}
        with:
          workload_identity_provider: ${{ vars.HELM_PLAN_PROVIDER }}
          service_account: ${{ vars.HELM_PLAN_ACCOUNT }}
      - uses: google-github-actions/get-gke-credentials@v3
        if: ${{ !github.event.pull_request.head.repo.fork }}
        with:
          cluster_name: prod
          location: europe-west1
      - uses: OWNER/helm-plan@v1
