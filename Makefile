export CGO_ENABLED ?= 0

.PHONY: build run test race lint compatibility go-api renew-released postgres bench

build: ## Build ./hop
	go build -o hop .

run: build ## Serve on 127.0.0.1:8080
	./hop serve

test: ## Run the tests; those that need a missing program are skipped by name
	go test -vet=off -count=1 -timeout 15m ./...

# The packages with goroutines of their own, which also drive both stores. RACE=./... takes several times as long.
RACE ?= ./analytics ./redirect ./web/api \
	$(addprefix ./internal/,accounts links/blocklist links/checker ops/clicklog platform/lease links notify ratelimit server)
race: ## Run tests under the race detector
	CGO_ENABLED=1 go test -race -vet=off -count=1 -timeout 15m $(RACE)

# The linter's cache holds absolute paths, so one that another checkout filled reports that checkout's files.
lint: export GOLANGCI_LINT_CACHE = $(CURDIR)/.cache/lint
lint:
	go vet ./...
	golangci-lint run

RELEASED = go test -vet=off -count=1 -run '^TestReleased' ./compatibility ./internal/cli ./web/dashboard
GOAPI = go -C tools run ./goapi $(1) .. ../testdata/released/go-api.gz

compatibility: go-api ## Check that every released name still exists
	$(RELEASED)

# The part of that check which "make test" leaves out.
go-api:
	go -C tools test ./...
	$(call GOAPI)

renew-released: ## At a release, add its new names to testdata/released
	HOP_RENEW_RELEASED=true $(RELEASED)
	$(call GOAPI,-renew)

postgres: ## Open a shell in which hop uses a throw-away PostgreSQL (Debian and Ubuntu)
	pg_virtualenv -t sh -c 'HOP_DATABASE="postgres://$$PGUSER:$$PGPASSWORD@localhost:$$PGPORT/postgres" "$${SHELL:-sh}"'

BENCH ?= .
bench: build ## Measure hop beside nginx; see docs/performance.md
	go test ./bench -run '^$$' -bench '$(BENCH)' -benchtime 1x -timeout 2h $(BENCHFLAGS)

-include release/release.mk
