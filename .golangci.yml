version: "2"
linters:
  default: standard
  enable: [errorlint, gocritic, misspell, unconvert, unparam]
  settings:
    errcheck:
      exclude-functions:
        - golang.org/x/sys/unix.Close
        - syscall.Close
  exclusions:
    presets: [std-error-handling]
formatters:
  enable: [gofmt]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
run:
  build-tags: [bench, clients, stress]
  allow-parallel-runners: true
