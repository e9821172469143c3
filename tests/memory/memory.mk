# The programs under a real limit on memory. Apart from make test, since it needs root and writes some 500 MB.

.PHONY: test-memory

test-memory: ## as root: load both programs in cgroups of 128 and 256 MiB (MEMORY_RUNS, MEMORY_SEED)
	@[ "$$(id -u)" = 0 ] || { echo 'make test-memory needs root, to make a cgroup.' >&2; exit 1; }
	@deploy/packages.sh install build test
	@$(MAKE) --no-print-directory -j$(JOBS) all
	@$(PYTEST) -rP tests/memory
