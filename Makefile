ENGINES := internal/testkit/engines
AGENTS := internal/testkit/agents
# Go names the build itself where it may read git; this covers where it may not.
VERSION := $(shell git describe --tags --always --dirty 2>/dev/null)
BUILD := CGO_ENABLED=0 go build -trimpath -ldflags '-s -w -X main.version=$(VERSION)'

SEED ?= 1
TASKS ?= 10000
LANES ?= 12

.PHONY: build engines agents demo test test-contract test-watched test-unwatched test-race test-full test-agents test-subagents chaos chaos-large bench test-windows test-release

build:
	$(BUILD) -o bin/de-run ./cmd/de-run

engines: $(ENGINES)/node_modules/.installed

$(ENGINES)/node_modules/.installed: $(ENGINES)/package-lock.json
	cd $(ENGINES) && npm install --no-save --ignore-scripts --no-audit --no-fund
	touch $@

agents: $(AGENTS)/node_modules/.installed

$(AGENTS)/node_modules/.installed: $(AGENTS)/package-lock.json
	bash $(AGENTS)/install.sh
	touch $@

demo: build engines
	go run ./internal/testkit/cmd/sandbox bash examples/demo.sh

# SQLite is C turned into Go: watching it for races would only slow every command down. The flag reaches the tests' own builds too.
# It must not cover a package with generics: its unwatched copy of sync.Map would be linked, and races reported that are none.
RACE_TEST := GOFLAGS="$$(go env GOFLAGS) -gcflags=modernc.org/sqlite/lib=-race=false" go test -race -count=1 -timeout 30m

# The race detector makes a command several times as costly. So make test spends it on the packages with goroutines,
# and test-race on the tiers that run the built program.
CONTRACT := ./internal/e2e/contract
WATCHED := $(addprefix ./internal/,supervisor runner pool turns engine/... proc ipc logfile mcp view/watch)
UNWATCHED = $(filter-out $(shell go list $(CONTRACT) $(WATCHED)),$(shell go list ./...))
# The end-to-end tests often wait, so eight run at once even on two cores.
PLAIN_TEST := CGO_ENABLED=0 go test -count=1 -timeout 30m -parallel 8

# The contract tier takes longest, so it starts at once and runs beside the rest.
test: engines
	@$(MAKE) --no-print-directory --jobs=2 --keep-going test-contract test-unwatched test-watched

test-contract: engines
	$(PLAIN_TEST) $(CONTRACT)

test-unwatched: engines
	@$(PLAIN_TEST) $(UNWATCHED)

test-watched:
	$(RACE_TEST) $(WATCHED)

# The races sought are de-run's own, so the stand-in serves here. test-full watches for them on the real engines.
test-race: engines
	$(RACE_TEST) -parallel 8 $(addprefix ./internal/,e2e/product e2e/chaos compat workspace app cli store)
	$(RACE_TEST) -parallel 8 -run /standin $(CONTRACT)

# Here many tests start a real engine, and more than four at once would starve each other.
test-full: test
	$(RACE_TEST) -timeout 1h -parallel 4 ./internal/e2e/product -args -engine=deveco
	$(RACE_TEST) -timeout 1h -parallel 4 ./internal/e2e/product -args -engine=opencode
	@$(MAKE) --no-print-directory test-agents test-subagents

# The build tag keeps this tier out of every other target.
test-agents: agents
	CGO_ENABLED=0 go test -count=1 -timeout 30m -parallel 4 -tags agents ./internal/e2e/agents

SUBAGENTS ?= opencode2 claude codex gemini qwen

# Codex's sandbox makes these empty folders for each command, and leaves them when a test kills it.
# An engine would then take /tmp for the project of every test, so the run removes those that were not there before it.
CODEX_PLACEHOLDERS := /tmp/.git /tmp/.codex /tmp/.agents
NEW_PLACEHOLDERS := $(filter-out $(wildcard $(CODEX_PLACEHOLDERS)),$(CODEX_PLACEHOLDERS))

# With the tag, the contract tier runs on the agents. They take turns, since five warm ones would starve each other.
test-subagents: agents
	@failed=; for agent in $(SUBAGENTS); do \
		echo "The contract tier on $$agent"; \
		CGO_ENABLED=0 go test -count=1 -timeout 30m -parallel 3 -tags agents -run "/^$$agent$$" $(CONTRACT) || failed="$$failed $$agent"; \
	done; \
	for folder in $(NEW_PLACEHOLDERS); do test ! -d $$folder || rmdir $$folder; done; \
	test -z "$$failed" || { echo "It failed on:$$failed"; exit 1; }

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
