ENGINES := internal/testkit/engines
# Go names the build itself where it may read git; this covers where it may not.
VERSION := $(shell git describe --tags --always --dirty 2>/dev/null)
BUILD := CGO_ENABLED=0 go build -trimpath -ldflags '-s -w -X main.version=$(VERSION)'

SEED ?= 1
TASKS ?= 10000
LANES ?= 12

.PHONY: build engines demo test test-watched test-unwatched test-race test-full chaos chaos-large bench test-windows test-release

build:
	$(BUILD) -o bin/de-run ./cmd/de-run

engines: $(ENGINES)/node_modules/.installed

$(ENGINES)/node_modules/.installed: $(ENGINES)/package-lock.json
	cd $(ENGINES) && npm install --no-save --ignore-scripts --no-audit --no-fund
	touch $@

demo: build engines
	go run ./internal/testkit/cmd/sandbox bash examples/demo.sh

# SQLite is C turned into Go: watching it for races would only slow every command down. The flag reaches the tests' own builds too.
# It must not cover a package with generics: its unwatched copy of sync.Map would be linked, and races reported that are none.
RACE_TEST := GOFLAGS="$$(go env GOFLAGS) -gcflags=modernc.org/sqlite/lib=-race=false" go test -race -count=1 -timeout 30m

# The race detector makes a command several times as costly. make test spends it on the packages with goroutines, and on the
# contract tier, which runs few commands. test-race watches the rest of what starts processes.
WATCHED := $(addprefix ./internal/,e2e/contract supervisor runner pool turns engine/... proc ipc logfile mcp view/watch)
UNWATCHED = $(filter-out $(shell go list $(WATCHED)),$(shell go list ./...))

# The two halves run side by side, and eight tests at once even on two cores, since the end-to-end tests often wait.
test: engines
	@$(MAKE) --no-print-directory --jobs=2 --keep-going test-watched test-unwatched

test-watched:
	$(RACE_TEST) -parallel 8 $(WATCHED)

test-unwatched:
	@CGO_ENABLED=0 go test -count=1 -timeout 30m -parallel 8 $(UNWATCHED)

test-race: engines
	$(RACE_TEST) -parallel 8 $(addprefix ./internal/,e2e/product e2e/chaos compat workspace app cli store)

# Here many tests start a real engine, and more than four at once would starve each other.
test-full: test
	$(RACE_TEST) -parallel 4 ./internal/e2e/product -args -engine=deveco
	$(RACE_TEST) -parallel 4 ./internal/e2e/product -args -engine=opencode

chaos: engines
	go test ./internal/e2e/chaos -count=1 -v -timeout 30m -args -real -tasks=200 -seed=$(SEED)

chaos-large:
	go test ./internal/e2e/chaos -count=1 -v -timeout 3h -args -tasks=$(TASKS) -lanes=$(LANES) -seed=$(SEED)

bench: build engines
	go run ./internal/testkit/cmd/bench $(ONLY)

test-windows:
	bash scripts/test-windows.sh

test-release: engines
	bash scripts/test-release.sh
