version: "2"
linters:
  default: standard
  enable: [bodyclose, errorlint, gocritic, misspell, modernize, nolintlint, revive, unconvert, unparam, usetesting]
  disable: [govet] # scripts/lint runs go vet itself.
  settings:
    errcheck:
      # Output to a terminal or a hash has nobody to report its failure to.
      exclude-functions: [fmt.Fprint, fmt.Fprintf, fmt.Fprintln]
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    presets: [std-error-handling]
    rules:
      # These are the tests' own helpers, exported only because each area is a package.
      - {path: ^test/e2e/, linters: [revive], text: "^exported: exported"}
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
run:
  build-tags: [record, tools]
  allow-parallel-runners: true
