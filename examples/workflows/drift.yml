name: Drift
on:
  schedule:
    - cron: "0 6 * * 1-5"
  workflow_dispatch:
permissions:
  contents: read
jobs:
  drift:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v6
      - uses: OWNER/helm-plan@v1
        with:
          kubeconfig: ${{ secrets.KUBECONFIG }}
          all: true
          fail-on: drift
