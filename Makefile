ENGINES := internal/testkit/engines
# Go names the build itself where it may read git; this covers where it may not.
VERSION := $(shell git describe --tags --always --dirty 2>/dev/null)
BUILD := CGO_ENABLED=0 go build -trimpath -ldflags '-s -w -X main.version=$(VERSION)'

SEED ?= 1

.PHONY: build engines demo test chaos bench test-windows test-release

build:
	$(BUILD) -o bin/de-run ./cmd/de-run

engines: $(ENGINES)/node_modules/.installed

$(ENGINES)/node_modules/.installed: $(ENGINES)/package-lock.json
	cd $(ENGINES) && npm install --no-save --ignore-scripts --no-audit --no-fund
	touch $@

demo: build engines
	go run ./internal/testkit/cmd/sandbox bash examples/demo.sh

# The end-to-end tests often wait, so four run at once even on two cores. More only starve their engines. SQLite is C
# turned into Go: watching it for races would only slow every command down. The flag reaches the tests' own builds too.
# It must not cover a package with generics: its unwatched copy of sync.Map would be linked, and races reported that are none.
test: engines
	GOFLAGS="$$(go env GOFLAGS) -gcflags=modernc.org/sqlite/lib=-race=false" go test -race -count=1 -parallel 4 -timeout 30m ./...

chaos: engines
	go test ./internal/e2e -run '^TestChaos$$' -count=1 -v -timeout 30m -args -chaos.tasks=200 -chaos.seed=$(SEED)

bench: build engines
	go run ./internal/testkit/cmd/bench $(ONLY)

test-windows:
	bash scripts/test-windows.sh

test-release: engines
	bash scripts/test-release.sh
