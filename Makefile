.PHONY: build demo example test unit tools lint bench clean

build:
	CGO_ENABLED=0 go build -trimpath -o bin/ ./cmd/...

demo: build
	@scripts/demo

# An agent repairs a small project. The model is scripted, so no API key is needed.
example: build
	@go run ./examples/preview-cache

# Every test. The end-to-end ones drive real tools and depend on the kernel, so no result is cached.
test: tools
	go test -race -count=1 -timeout=20m $(TESTFLAGS) ./...

# The tests that need no sandbox, and so can run inside one.
unit:
	go test $(TESTFLAGS) $$(go list ./... | grep -v '/internal/e2e$$')

tools:
	@scripts/install-tools

lint:
	@scripts/lint

bench:
	go run ./internal/bench

clean:
	rm -rf bin
