# The test suite. Another makefile under tests/ adds to TEST_PROGRAMS what its tests need built.

UNIT_TESTS := $(patsubst tests/unit/%.c,$(BUILD)/tests/%,$(wildcard tests/unit/test_*.c))
UNIT_SUPPORT := $(filter-out tests/unit/test_%,$(wildcard tests/unit/*.c))
TEST_PROGRAMS += $(PROGRAMS) $(UNIT_TESTS)
PYTEST_FLAGS ?= -n $(JOBS)
PYTEST = HAYRAKE_BUILD="$(abspath $(BUILD))" HAYRAKE_SANITIZE=$(SANITIZE) $(PYTHON) -B -m pytest -c tests/pytest.ini

.PHONY: test test-programs

$(BUILD)/tests/test_%: $(BUILD)/obj/tests/unit/test_%.o $(call objects,$(UNIT_SUPPORT)) $(CORE)
	@mkdir -p $(@D)
	@$(LINK) -o $@ $^ $(CORE_LIBS) -lcmocka

.SECONDEXPANSION:
test-programs: $$(TEST_PROGRAMS)

test: ## install what is missing, build, and run the tests
	@deploy/packages.sh install build test
	@$(MAKE) --no-print-directory -j$(JOBS) test-programs
	@$(PYTEST) $(PYTEST_FLAGS) tests/e2e
