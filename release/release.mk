.PHONY: release test-release

# A commit without a tag gets a version that sorts by its time, below every release.
# A tag with uncommitted changes on top gets "-dirty".
VERSION ?= $(shell git describe --tags --dirty --exact-match --match 'v*' 2>/dev/null || \
	TZ=UTC git log -1 --date=format-local:%Y%m%d%H%M%S --format=v0.0.0-%cd-%h)

release: ## Build archives and packages in dist/; TARGETS=linux/arm64 builds fewer
	go run ./release -version '$(VERSION)' $(TARGETS)

test-release: ## Install this machine's archive, its .deb and a clone, and use each
	go test -tags release -count=1 -timeout 15m ./release
