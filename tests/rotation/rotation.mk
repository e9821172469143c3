# Counts a directory again and again while a writer appends to its log and logrotate rotates it.

.PHONY: test-rotation

test-rotation: ## count 500 times (or COUNTS) under each mode of logrotate, and check every complete total; follow logs under rsync and shred, and tail them
	@deploy/packages.sh install build test
	@$(MAKE) -s -j$(JOBS) all
	@$(PYTHON) -B tests/rotation/live_rotation.py $(BUILD)/hayrake $(or $(COUNTS),500)
	@HAYRAKE_BUILD="$(abspath $(BUILD))" PYTHONPATH=tests/support $(PYTHON) -B tests/rotation/followed_rotation.py
	@HAYRAKE_BUILD="$(abspath $(BUILD))" PYTHONPATH=tests/support $(PYTHON) -B tests/rotation/tailed_rotation.py
