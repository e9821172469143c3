# The soak test, which is too long for `make test`. With SANITIZE it also looks for leaks and races.

SOAK_SECONDS ?= 300
SOAK_CONNECTIONS ?= 1000

.PHONY: soak

soak: ## load a daemon on loopback from SOAK_CONNECTIONS (1000) for SOAK_SECONDS (300), checking every reply
	@deploy/packages.sh install build test
	@$(MAKE) --no-print-directory -j$(JOBS) $(BUILD)/hayraked
	@PYTHONPATH=tests:tests/support HAYRAKE_BUILD="$(abspath $(BUILD))" HAYRAKE_SANITIZE=$(SANITIZE) $(PYTHON) -B \
		-m soak --seconds $(SOAK_SECONDS) --connections $(SOAK_CONNECTIONS)
