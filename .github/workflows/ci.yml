name: CI
on:
  push:
    branches: [main]
  pull_request:
permissions:
  contents: read
jobs:
  check:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v6
      - uses: actions/cache@v5
        with:
          path: .tools
          key: tools-${{ runner.os }}-${{ hashFiles('scripts/tools.mjs') }}
      - run: bash .ci/run
  other-systems:
    strategy:
      fail-fast: false
      matrix:
        os: [macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-node@v6
        with:
          node-version: 24
      - uses: azure/setup-helm@v4
        with:
          version: v4.2.0
      - run: npm ci --include=dev
      - run: npx vitest run --project=unit --project=smoke
