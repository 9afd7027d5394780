name: Helm Plan
on:
  pull_request:
    types: [opened, synchronize, reopened, edited, labeled, unlabeled]
  merge_group:
permissions:
  contents: read
jobs:
  shard:
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        index: [1, 2, 3]
    steps:
      - uses: actions/checkout@v6
      - id: plan
        uses: OWNER/helm-plan@v1
        with:
          kubeconfig: ${{ secrets.KUBECONFIG }}
          shard: ${{ matrix.index }}/${{ strategy.job-total }}
      - uses: actions/upload-artifact@v5
        with:
          name: helm-plan-${{ matrix.index }}
          path: ${{ steps.plan.outputs.report-file }}
          overwrite: true

  # Make this job the required check. A skipped job counts as passed, so it always runs.
  plan:
    needs: shard
    if: always()
    runs-on: ubuntu-latest
    permissions:
      contents: read
      pull-requests: write
    steps:
      - uses: actions/checkout@v6
      - uses: actions/download-artifact@v6
        with:
          pattern: helm-plan-*
          path: ${{ runner.temp }}/reports
      - uses: OWNER/helm-plan@v1
        with:
          merge-reports: ${{ runner.temp }}/reports/**/*.json
          fail-on: delete
          approve-label: plan-approved
