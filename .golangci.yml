version: "2"
linters:
  default: standard
  enable: [errorlint, forbidigo, gocritic, lll, misspell, unconvert, unparam]
  settings:
    errcheck:
      exclude-functions:
        - golang.org/x/sys/unix.Close
        - syscall.Close
    forbidigo:
      analyze-types: true
      forbid:
        - pattern: ^(net|tls)\.Dial
          msg: connect through the gate, which judges the name and then its addresses
        - pattern: ^http\.(Get|Head|Post|PostForm|DefaultClient|DefaultTransport|Transport|Client)$
          msg: use the gate's Transport
    lll:
      line-length: 120
      tab-width: 4
  exclusions:
    presets: [std-error-handling]
    rules:
      # A tag, a pattern or a script cannot be broken up, and tests are full of scripts.
      - linters: [lll]
        source: '`[^`]{60,}|//nolint:'
      - linters: [lll]
        path: _test\.go$
      - linters: [forbidigo]
        path: ^sandbox/gate/(dial|gate|transport|upstream)\.go$|_test\.go$|/(githubtest|sandboxtest)/
      # These reach only this machine: the session's own sockets, GPG's agent and granted localhost ports.
      - linters: [forbidigo]
        path: ^(cmd/cplt/check_(live|net)|shims/ssh|sandbox/toolsetup/gpg|sandbox/linux/exchange_linux)\.go$
formatters:
  enable: [gofmt]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
run:
  build-tags: [bench, clients, stress]
  allow-parallel-runners: true
