name: Helm Plan
on:
  pull_request:
    types: [opened, synchronize, reopened, edited, labeled, unlabeled]
  merge_group:
permissions:
  contents: read
  pull-requests: write
jobs:
  plan:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v6
      - uses: OWNER/helm-plan@v1
        with:
          kubeconfig: ${{ secrets.KUBECONFIG }}
          fail-on: delete, data-loss
          approve-label: plan-approved
