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
    # A fork's pull request gets no cluster, so it stays outside your network.
    runs-on: ${{ github.event.pull_request.head.repo.fork && 'ubuntu-latest' || 'self-hosted' }}
    steps:
      - uses: actions/checkout@v6
      - uses: OWNER/helm-plan@v1
        with:
          kubeconfig: ${{ secrets.KUBECONFIG }}
