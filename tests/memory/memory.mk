# The programs under a real limit on memory. Apart from make test, since it needs root and writes some 100 MB.

.PHONY: test-memory

test-memory: ## as root: load the daemon in a cgroup of 256 MiB
	@[ "$$(id -u)" = 0 ] || { echo 'make test-memory needs root, to make a cgroup.' >&2; exit 1; }
	@deploy/packages.sh install build test
	@$(MAKE) --no-print-directory -j$(JOBS) all
	@PYTHONPATH="$(CURDIR)/tests/e2e" $(PYTEST) -rP tests/memory
