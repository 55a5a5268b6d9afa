.PHONY: build check install dist demo example test unit tools lint cross picture bench stress test-kernels test-tools fuzz clean

# The property tests try the same cases each time. Give another seed for others.
export RAPID_SEED ?= 1

build:
	CGO_ENABLED=0 go build -trimpath -o bin/ ./cmd/...

# The programs, with their manual, completions and systemd unit. It takes PREFIX and DESTDIR.
install:
	@packaging/stage "$$(go env GOARCH)" "$$DESTDIR$${PREFIX:-/usr/local}" "$${PREFIX:-/usr/local}"

# Archives and Debian packages. It takes VERSION and ARCHS.
dist:
	@packaging/dist

demo: build
	@scripts/demo

# An agent repairs a small project. The model is scripted, so no API key is needed.
example: build
	@go run ./examples/preview-cache

# The detector would only slow SQLite's translated C and the browser's generated protocol. The other flags shorten the compiling.
QUICK = -dwarf=false -l
RACE = -race '-gcflags=all=$(QUICK)' '-gcflags=modernc.org/...=-race=false $(QUICK)' '-gcflags=github.com/chromedp/cdproto/...=-race=false -N $(QUICK)'

# Every test. The end-to-end ones drive real tools and depend on the kernel, so no result is cached.
test: tools
	CGO_ENABLED=0 go build -trimpath -o bin/e2e/ ./cmd/... ./test/stress
	REMIT_E2E_BUILT=$(CURDIR)/bin/e2e go test $(RACE) -vet=off -count=1 -timeout=20m $(TESTFLAGS) ./...

# The tests of the packages that remit is built from. They need neither a database nor a sandbox, and so can run inside one.
unit:
	go test -vet=off $(TESTFLAGS) $$(go list -deps -f '{{if and .Module .Module.Main}}{{.ImportPath}}{{end}}' ./cmd/remit)

# What to run before a commit. It needs only Go, git and bash, and repeats no test whose code is unchanged.
check:
	@test -z "$$(gofmt -l . | grep -v '^\.' | tee /dev/stderr)" || { echo "run gofmt -w on those" >&2; exit 1; }
	go vet ./...
	@$(MAKE) --no-print-directory unit
	go test ./test/e2e/sandbox ./test/e2e/gate -run '^TestScripts$$/^(run|rules|undo)$$'

tools:
	@scripts/install-tools

# With the tests' flags, each package is compiled once for both.
lint:
	@BUILDFLAGS="$(RACE)" scripts/lint

# Compiles everything for the other systems, which takes minutes.
cross:
	for target in darwin/arm64 windows/amd64 linux/arm64; do CGO_ENABLED=0 GOOS=$${target%/*} GOARCH=$${target#*/} go build -trimpath ./... || exit; done

# The README's picture. It needs tmux.
picture: build tools
	go run ./test/picture >docs/terminal.svg

# Every table of docs/speed.md, and its chart.
bench:
	@go run ./test/bench -chart docs/speed.svg

# Kills, full disks and races, and then the tests of a broken model. STRESSFLAGS takes what go run ./test/stress -help lists.
stress:
	go run ./test/stress $(STRESSFLAGS)
	$(if $(STRESSFLAGS),,go test -count=1 -run '^TestAgentFault' ./test/e2e/agent)

# The sandbox on other kernels, in virtual machines. It needs root, and takes MACHINES, such as trixie-arm64.
test-kernels:
	@test/kernels/run $(MACHINES)

# Each tool that the sandbox knows, with the real program. They are installed in TOOLS, which any user must be able to read.
TOOLS ?= /var/tmp/remit-tools
test-tools: tools
	scripts/install-slow-tools $(TOOLS)
	REMIT_E2E_TOOLS=$(TOOLS) go test -tags tools -count=1 -timeout=30m -run '^TestTable' $(TESTFLAGS) ./test/e2e/toolchain

# Every fuzz target in turn. It takes FUZZTIME, for each.
fuzz:
	@scripts/fuzz

clean:
	rm -rf bin dist .cache/build
