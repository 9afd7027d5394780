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
      - uses: aws-actions/configure-aws-credentials@v5
        if: ${{ !github.event.pull_request.head.repo.fork }}
        with:
          role-to-assume: ${{ vars.HELM_PLAN_ROLE }}
          aws-region: eu-west-1
      - run: aws eks update-kubeconfig --name prod
        if: ${{ !github.event.pull_request.head.repo.fork }}
      - uses: OWNER/helm-plan@v1
