export CGO_ENABLED = 0

GOLANGCI_LINT = bin/lint/bin/golangci-lint
GOLANGCI_LINT_VERSION = 2.12.2

# Go records the source by itself unless -buildvcs is off. Packages add PACKAGED=1.
STAMP = -X github.com/st2/st2/internal/sys/version
REVISION ?= $(shell git rev-parse HEAD 2>/dev/null)
COMMIT_UNIX ?= $(shell git log -1 --format=%ct 2>/dev/null)
DIRTY ?= $(if $(shell git status --porcelain 2>/dev/null),1)
LDFLAGS = -s -w $(STAMP).revision=$(REVISION) $(STAMP).commitUnix=$(COMMIT_UNIX) $(STAMP).dirty=$(DIRTY) $(STAMP).packaged=$(PACKAGED)

.PHONY: build demo test lint

build:
	go build -trimpath -ldflags='$(LDFLAGS)' -o bin/ ./cmd/...

demo: build
	PATH="$(CURDIR)/bin:$$PATH" examples/demo.sh

# lint runs vet.
test:
	go test -trimpath -vet=off -count=1 ./...

lint: $(GOLANGCI_LINT)
	go vet -trimpath ./...
	GOFLAGS="$$GOFLAGS -trimpath" $(GOLANGCI_LINT) run

# macOS is compiled, but not tested. Nothing runs this build, so it is not optimised.
.PHONY: cross
cross:
	GOOS=darwin GOARCH=arm64 go build -trimpath -gcflags='all=-N -l -dwarf=false' ./cmd/...

# Compiling the linter takes minutes, so conda-forge's build comes first.
$(GOLANGCI_LINT):
ifneq ($(shell command -v micromamba),)
	micromamba create -q -y -p "$(CURDIR)/bin/lint" -c conda-forge --override-channels golangci-lint=$(GOLANGCI_LINT_VERSION)
else
	GOBIN="$(CURDIR)/$(@D)" go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v$(GOLANGCI_LINT_VERSION)
endif

# Real harnesses from npm, against a mock model. RUN picks tests, as in RUN=/codex/idle.
# VERSIONS is oldest or newest; LATEST=1 takes whatever npm has today.
VERSIONS ?= $(if $(LATEST),latest,oldest)
HARNESS_CACHE ?= $(CURDIR)/bin/harnesses/$(VERSIONS)

.PHONY: test-harnesses
test-harnesses:
	e2e/harnesses/install.sh '$(HARNESS_CACHE)' $(VERSIONS)
	go build -trimpath ./...
	ST2_TEST_HARNESSES='$(abspath $(HARNESS_CACHE))' go test -trimpath -count=1 -timeout 60m -v -run '$(RUN)' ./e2e/harnesses

# The pictures of st2 top in docs/, from such a run. It needs tmux.
.PHONY: pictures
pictures:
	ST2_TEST_SHOTS='$(CURDIR)/docs' $(MAKE) test-harnesses RUN=TestTopOverATeam

# Simulated runs of the supervisor and the courier, as in `make sim SEED=1 RUNS=100000`.
RUNS ?= 10000

.PHONY: sim
sim: build
	bin/st2 sim --runs $(RUNS) $(if $(SEED),--seed $(SEED))

# Speed beside the peers, as in `make bench ARGS='--groups fleet --sizes 1000'`.
PEERS = bin/peers

.PHONY: bench bench-pm2
bench: build
	go build -trimpath -o bin/tools/bench ./internal/dev/bench/run
	@PATH="$(CURDIR)/$(PEERS)/node_modules/.bin:$$PATH" bin/tools/bench $(ARGS)

# The whole memory of 20 real Claude Code agents of which 3 work, with and without sleep.
.PHONY: bench-sleep
bench-sleep:
	ST2_TEST_MEMORY=1 $(MAKE) test-harnesses RUN=TestMemoryWithSleep

bench-pm2:
	npm install --no-audit --no-fund --ignore-scripts --prefix $(PEERS) pm2@7.0.4
# A real fleet under random abuse, as in `make soak DURATION=2m SEED=7`. Linux only.
DURATION ?= 30m

.PHONY: soak
soak: build
	go build -trimpath -o bin/tools/ ./internal/dev/soak/soak
	bin/tools/soak -bin bin -duration $(DURATION) $(if $(SEED),-seed $(SEED))
# Three real Syncthing instances on loopback, each with a supervisor.
.PHONY: test-sync
test-sync:
	ST2_TEST_SYNC=1 ST2_TEST_SYNC_DIR=$(wildcard /dev/shm) go test -trimpath -count=1 -parallel 4 -v -skip TestScripts -run '$(RUN)' ./e2e/hosts

PREFIX ?= $(HOME)/.local

.PHONY: install
install: build
	packaging/install.sh bin "$(DESTDIR)$(patsubst ~/%,$(HOME)/%,$(PREFIX))"

NFPM = bin/tools/nfpm
PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64

.PHONY: dist
dist: build $(NFPM)
	packaging/dist.sh "$(CURDIR)/$(NFPM)" '$(LDFLAGS) $(STAMP).packaged=1' '$(COMMIT_UNIX)' $(PLATFORMS)

$(NFPM):
	GOBIN="$(CURDIR)/bin/tools" go install github.com/goreleaser/nfpm/v2/cmd/nfpm@v2.48.0
# One program at a time, since both write docs/commands.md.
.PHONY: docs
docs:
	go test -trimpath -count=1 -p 1 ./cmd/st2 ./cmd/pty -run CommandReference -update
