# Every zone against Python's zoneinfo. make test takes a sample of them.

.PHONY: test-zones

test-zones: ## install what is missing, and check every time zone against Python (HAYRAKE_SEED=N for others)
	@deploy/packages.sh install build test
	@$(MAKE) --no-print-directory -j$(JOBS) all
	@HAYRAKE_ALL_ZONES=1 $(PYTEST) $(PYTEST_FLAGS) tests/e2e/queries/test_zones.py
