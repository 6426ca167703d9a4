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
      # With CI unset, a transcript whose tool is not installed here is skipped.
      - run: env -u CI go test -timeout 30m ./cmd/cplt/e2e -run TestTranscripts

  macos:
    strategy:
      fail-fast: false
      matrix:
        os: [macos-15, macos-26]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-go@v5
        with:
          go-version-file: go.mod
      - name: Run the self-test
        run: |
          make build
          bin/cplt doctor --self-test
      - name: Run the unit tests of the code that is a Mac's own
        if: ${{ !cancelled() }}
        run: go test ./policy/symlinks ./sandbox/seatbelt ./sandbox/warden ./shims
      - name: Install the agents and toolchains
        if: ${{ !cancelled() }}
        run: |
          brew install bash coreutils gnu-sed grep gradle maven mise uv pre-commit
          tools=/opt/cplt-tools
          sudo install -d -o "$USER" "$tools" "$tools/gradle/share" "$tools/gradle/bin" "$tools/python/bin"
          ln -s "$(brew --prefix gradle)/libexec" "$tools/gradle/share/gradle-brew"
          ln -s "$(command -v gradle)" "$tools/gradle/bin"
          ln -s "$(command -v uv)" "$(command -v pre-commit)" "$tools/python/bin"
          # The same versions as on Linux.
          grep '^node_packages "$prefix' .ci/tools | while read -r _ dir specs; do
            dir=${dir//\"/}
            # shellcheck disable=SC2086
            npm install --global --prefix "$tools${dir#\$prefix}" $specs
          done
          printf '%s\n' "$tools/bin" /opt/homebrew/opt/{coreutils,gnu-sed,grep}/libexec/gnubin >> "$GITHUB_PATH"
      - name: Run the client tests
        if: ${{ !cancelled() }}
        # With CI unset, a transcript whose toolchain is not installed here is skipped.
        run: env -u CI go test -tags clients -timeout 40m -v ./cmd/cplt/e2e -run 'TestClients$'
