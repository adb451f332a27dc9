VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo dev)
KUBERNETES := 1.37.2
UPGRADES := 1.35.4 1.36.3 $(KUBERNETES)
include hack/lib/go-settings.sh

# One setting for all targets, so that they share the build cache.
export CGO_ENABLED := 0

.DEFAULT_GOAL := build
.NOTPARALLEL:
.PHONY: build dist demo test test-full test-unit compile-unit test-e2e test-e2e-full test-latest test-upgrades test-debian13 test-iptables test-docker test-vm test-install fuzz chaos conformance bench bench-memory lint cross modules help

build: ## Build bin/slipway
	go build -ldflags '-X main.version=$(VERSION)' -o bin/slipway ./cmd/slipway

dist: ## Build the archives and Debian packages in dist/ (slow when cold; publishes nothing)
	hack/dist

demo: ## Create a three-node cluster, on a running engine or else in the lab
	@hack/demo

# A cluster test mostly waits, which leaves time for the unit tests. Only their compiling
# gives way to it, because the tests themselves have deadlines.
BESIDE_UNIT_TESTS = hack/meanwhile 'hack/idle $(MAKE) compile-unit && $(MAKE) test-unit'

test: modules ## Run the unit tests and the core of the end-to-end tests
	$(BESIDE_UNIT_TESTS) $(MAKE) test-e2e

test-full: modules ## Run the unit tests and all end-to-end tests (slow; not in CI)
	$(BESIDE_UNIT_TESTS) $(MAKE) test-e2e-full

# Vetting is lint's job, and would go over every dependency again for this build.
test-unit: modules ## Run the unit tests in the lab, with the race detector
	LAB_NO_SLIPWAY=1 hack/lab env CGO_ENABLED=1 go test -race -vet=off ./...

compile-unit:
	CGO_ENABLED=1 GOGC=$(QUICK_GOGC) go list -race -test -export -deps ./... >/dev/null

test-e2e: modules ## Run the core of the end-to-end tests, on real clusters in the lab
	hack/lab go test -tags e2e -count=1 -timeout 40m -v ./test/e2e/...

test-e2e-full: modules ## Run all end-to-end tests, also those of what the release made
	release=$$(hack/release) && \
		hack/lab env LAB_RELEASE="$$release" go test -tags e2e,full -count=1 -timeout 4h -v ./test/e2e/...

test-latest: modules ## Test the newest Kubernetes, or KUBERNETES=1.x.y (a long build at first; not in CI)
	parts=$$(hack/parts $(KUBERNETES)) && \
		hack/lab env LATEST_PARTS="$$parts" go test -tags e2e,latest -count=1 -timeout 20m -v -run '^TestLatest$$' ./test/e2e

OTHER_MACHINES = go test -tags e2e,full,latest -count=1 -timeout 60m -v ./test/e2e -run

test-upgrades: modules ## Upgrade an application's cluster through each minor version, or UPGRADES="..." (long builds at first; not in CI)
	parts=$$(for version in $(UPGRADES); do hack/parts $$version || exit; done) && \
		hack/lab env UPGRADE_PARTS="$$parts" $(OTHER_MACHINES) '^TestUpgradesToTheNewest$$'

test-debian13: modules ## Test Debian 13 hosts, alone and beside Debian 12 (not in CI)
	parts=$$(hack/parts --proxy-modes) && LAB_DEBIAN=13 hack/lab env PROXY_PARTS="$$parts" $(OTHER_MACHINES) '^TestDebian13'

test-iptables: modules ## Test kube-proxy's iptables mode (not in CI)
	parts=$$(hack/parts --proxy-modes) && hack/lab env PROXY_PARTS="$$parts" $(OTHER_MACHINES) '^TestIPTablesMode'

test-docker: modules ## Test a current Docker Engine with the containerd image store (a long build at first; not in CI)
	LAB_DOCKER=current hack/lab $(OTHER_MACHINES) '^Test(WalkThroughOnALaptop|APreparedNodeImage|NodeImage.*|OneArchiveBringsUp.*)$$'

test-vm: ## Test both kinds of node on a real kernel with cgroup v2, ipvs and nft_queue, in an emulated machine (slow; not in CI)
	hack/vm test

test-install: modules ## Follow the walk-throughs with the .deb that make dist built, and after go install (not in CI)
	hack/test-install

fuzz: ## Fuzz each parser for FUZZTIME=30s, or only those that match FUZZ=PATTERN (not in CI)
	hack/fuzz '$(FUZZ)'

chaos: modules ## Break commands at seeded moments and run them again, in the lab (slow; not in CI)
	hack/lab go run ./test/chaos

conformance: modules ## Run the Conformance and NetworkPolicy tests of Kubernetes, or PARTS="..." of them (slow; not in CI)
	hack/conformance $(PARTS)

bench: modules ## Time slipway beside kind and plain kubeadm, in the lab
	hack/bench

bench-memory: modules ## Measure slipway's memory with an image of 2 GiB, in the lab
	hack/lab go test -tags e2e -run '^$$' -bench . -benchtime 1x -timeout 30m ./test/bench/memory

lint: ## Run shellcheck, go build, go vet and golangci-lint
	hack/lint-shell
	go build ./...
	go vet -tags e2e,full,latest ./...
	hack/tool golangci-lint run ./...
	cd hack/tools/coredns && GOFLAGS=$(QUICK_GOFLAGS) ../../tool golangci-lint run ./...
	cd hack/tools/metrics-server && GOFLAGS=$(QUICK_GOFLAGS) ../../tool golangci-lint run ./...

cross: ## Check that the code compiles for macOS and Windows (slow when cold)
	GOOS=darwin GOARCH=arm64 go build ./...
	GOOS=windows GOARCH=amd64 go build ./...

# The lab has no network, so what the tests import is fetched beforehand.
modules:
	@go list -deps -test -tags e2e,full ./... >/dev/null

help: ## List the targets
	@awk -F ':.*## ' 'NF == 2 && /^[a-z]/ { printf "  %-14s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)
