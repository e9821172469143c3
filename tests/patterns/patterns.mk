# The checks of the search kernels, and the comparison of pattern counts with Perl's.

COUNT_CUT := $(BUILD)/tests/count_cut
TEST_PROGRAMS += $(COUNT_CUT) $(BUILD)/tests/check_searches $(if $(SANITIZE),,$(BUILD)/tests/check_searches_arm)
PATTERNS ?= 100000

.PHONY: test-patterns-long

$(COUNT_CUT): $(call objects,tests/patterns/count_cut.c tests/unit/cutting.c) $(CORE)
	@mkdir -p $(@D)
	@$(LINK) -o $@ $^ $(CORE_LIBS)

$(BUILD)/tests/check_searches: $(call objects,tests/patterns/check_searches.c $(wildcard kernels/*.c))
	@mkdir -p $(@D)
	@$(LINK) -o $@ $^

$(BUILD)/tests/check_searches_arm: tests/patterns/check_searches.c $(wildcard kernels/*.[ch])
	@mkdir -p $(@D)
	@echo "  CC    $@"
	@$(ARM_CC) -std=c11 -D_GNU_SOURCE -I. $(WARNINGS) -Werror -O2 -static -o $@ $(filter %.c,$^)

test-patterns-long: $(COUNT_CUT) ## compare the counts of PATTERNS (default 100,000) random patterns with Perl's, from SEED
	@$(PYTHON) -B tests/patterns/compare_with_perl.py $(COUNT_CUT) --patterns $(PATTERNS) \
		$(if $(SEED),--seed $(SEED))
