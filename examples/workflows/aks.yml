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
      - uses: azure/login@v2
        if: ${{ !github.event.pull_request.head.repo.fork }}
        with:
          client-id: ${{ vars.HELM_PLAN_CLIENT_ID }}
          tenant-id: ${{ vars.AZURE_TENANT_ID }}
          subscription-id: ${{ vars.AZURE_SUBSCRIPTION_ID }}
      - run: |
          sudo az aks install-cli
          az aks get-credentials --resource-group shop --name prod
          kubelogin convert-kubeconfig --login azurecli
        if: ${{ !github.event.pull_request.head.repo.fork }}
      - uses: OWNER/helm-plan@v1
