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
    # Imports point one way: cli → server → web, redirect → links, analytics → store, encode.
    # Tests may reach across, to run on a real store or a whole server.
    depguard:
      rules:
        base:
          files: ["**/encode/*.go", "**/store/*.go", "!$test"]
          deny:
            - { pkg: "hop/", desc: "encode and store import nothing of ours" }
        back-ends:
          files: ["**/store/*/**", "!$test"]
          deny:
            - { pkg: "hop/analytics", desc: "a back end knows only the store package" }
            - { pkg: "hop/internal/links", desc: "a back end knows only the store package" }
        only-server-names-a-back-end:
          files: ["$all", "!$test", "!**/internal/server/**", "!**/store/*/**", "!**/internal/testutil/**"]
          deny:
            - { pkg: "hop/store/pebblestore", desc: "only internal/server names a back end" }
            - { pkg: "hop/store/pgstore", desc: "only internal/server names a back end" }
        below-the-handlers:
          files: ["$all", "!$test", "!**/web/**", "!**/redirect/**", "!**/internal/server/**", "!**/internal/cli/**"]
          deny:
            - { pkg: "hop/web", desc: "only the server and the CLI use the handlers" }
            - { pkg: "hop/redirect", desc: "only the server and the CLI use the handlers" }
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

formatters:
  enable: [gofmt]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
