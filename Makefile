export CGO_ENABLED = 0

GOLANGCI_LINT = bin/tools/golangci-lint

.PHONY: build test lint

build:
	go build -trimpath -ldflags='-s -w' -o bin/ ./cmd/...

test:
	go test -trimpath -count=1 ./...

lint: $(GOLANGCI_LINT)
	go vet -trimpath ./...
	GOFLAGS="$$GOFLAGS -trimpath" $(GOLANGCI_LINT) run

$(GOLANGCI_LINT):
	GOBIN=$(CURDIR)/bin/tools go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.15.0
