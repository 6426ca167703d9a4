name: test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  transcripts:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-24.04, macos-15]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 40
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-go@v5
        with:
          go-version-file: go.mod
      - name: Install the tools that the transcripts run
        run: npm install --global pnpm yarn@1
      - name: Allow user namespaces
        if: runner.os == 'Linux'
        # The tests build cplt at a new path each time, which no AppArmor profile can name.
        run: |
          sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
          sudo apt-get update
          sudo apt-get install -y zsh fish mandoc git-lfs
      - name: Install the shells
        if: runner.os == 'macOS'
        run: brew install fish git-lfs
      - run: go test -timeout 30m ./cmd/cplt -run TestTranscripts
