# Counts a directory again and again while a writer appends to its log and logrotate rotates it.

.PHONY: test-rotation

test-rotation: ## count 500 times (or COUNTS) under each mode of logrotate, and check every complete total
	@deploy/packages.sh install build test
	@$(MAKE) -s -j$(JOBS) all
	@$(PYTHON) -B tests/rotation/live_rotation.py $(BUILD)/hayrake $(or $(COUNTS),500)
