name: CI

on:
  push:
    branches: [main]
  pull_request:
  workflow_call:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-latest
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-go@v6
        with:
          go-version: 1.26.x
      - name: Keep the linter and the sandbox's programs
        uses: actions/cache@v4
        with:
          path: ~/.cache/slipway
          key: slipway-${{ hashFiles('.ci/run', 'internal/sandbox/components/**') }}
      - name: Install tmux, for the tests that need a terminal
        run: sudo apt-get update && sudo apt-get install -y tmux
      - run: .ci/run
