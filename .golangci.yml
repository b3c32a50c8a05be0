version: "2"

run:
  timeout: 10m
  build-tags: [release]

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - errorlint
    - forbidigo
    - gocritic
    - misspell
    - nilerr
    - nolintlint
    - revive
    - unconvert
    - usestdlibvars
  settings:
    nolintlint:
      require-explanation: true
      require-specific: true
    gocritic:
      disabled-checks: [mapKey] # tables of tests have keys with spaces on purpose
    forbidigo:
      analyze-types: true
      forbid:
        - { pattern: '^store\.Store$', msg: "a handler calls a service, and never holds the store" }
    # Imports point down the map in CONTRIBUTING.md. Each rule names some files, and what they may not import.
    # Tests may reach across, to run on a real store or a whole server.
    depguard:
      rules:
        base:
          files: ["**/encode/*.go", "**/store/*.go", "!$test"]
          deny:
            - { pkg: "hop/", desc: "encode and store import nothing of ours" }
        back-ends-and-tools:
          files: ["**/store/*/**", "**/internal/platform/**", "**/internal/access/**", "**/analytics/**", "!$test"]
          list-mode: lax
          allow: ["hop/store$", "hop/store/internal", "hop/internal/platform"]
          deny:
            - { pkg: "hop/", desc: "this package may import only store and internal/platform" }
        below-the-links:
          files: ["**/internal/accounts/**", "**/internal/domains/**", "**/internal/ratelimit/**", "**/internal/notify/events/**", "**/internal/ops/**", "!$test"]
          deny:
            - { pkg: "hop/internal/links$", desc: "the link service builds on this package" }
        below-the-features:
          files: ["**/internal/accounts/**", "**/internal/domains/**", "**/internal/ratelimit/**", "**/internal/links/**", "**/internal/ops/**", "**/redirect/**", "!$test"]
          deny:
            - { pkg: "hop/internal/notify$", desc: "write an event to the outbox instead" }
            - { pkg: "hop/internal/reports", desc: "reports builds on this package" }
            - { pkg: "hop/internal/transfer", desc: "transfer builds on this package" }
        only-server-names-a-back-end:
          files: ["$all", "!$test", "!**/internal/server/**", "!**/store/*/**", "!**/internal/testutil/**"]
          deny:
            - { pkg: "hop/store/pebblestore", desc: "only internal/server names a back end" }
            - { pkg: "hop/store/pgstore", desc: "only internal/server names a back end" }
        below-the-web:
          files: ["$all", "!$test", "!**/web/**", "!**/internal/server/**", "!**/internal/cli/**"]
          deny:
            - { pkg: "hop/web", desc: "only the server and the CLI use the web handlers" }
        below-the-redirects:
          files: ["$all", "!$test", "!**/web/**", "!**/redirect/**", "!**/internal/server/**", "!**/internal/cli/**"]
          deny:
            - { pkg: "hop/redirect", desc: "only the web handlers, the server and the CLI use redirect" }
        below-the-server:
          files: ["$all", "!$test", "!**/internal/server/**", "!**/internal/cli/**", "!**/bench/**"]
          deny:
            - { pkg: "hop/internal/server", desc: "only the CLI uses the server" }
        below-the-cli:
          files: ["$all", "!$test", "!**/main.go"]
          deny:
            - { pkg: "hop/internal/cli$", desc: "only main uses the CLI" }
  exclusions:
    presets: [std-error-handling]
    rules:
      - { linters: [forbidigo], path-except: ^web/ }
      - { linters: [forbidigo], path: _test\.go$ }

formatters:
  enable: [gofmt]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
