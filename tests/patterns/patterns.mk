# The comparison of pattern counts with grep's. `make test` runs a few rounds of it.

COUNT_CUT := $(BUILD)/tests/count_cut
TEST_PROGRAMS += $(COUNT_CUT)
COMPARISONS ?= 1000000

.PHONY: test-patterns-long

$(COUNT_CUT): $(call objects,tests/patterns/count_cut.c tests/unit/cutting.c) $(CORE)
	@mkdir -p $(@D)
	@$(LINK) -o $@ $^ $(CORE_LIBS)

test-patterns-long: $(COUNT_CUT) ## compare COMPARISONS (default a million) pattern counts with grep's, from SEED
	@$(PYTHON) -B tests/patterns/compare_with_grep.py $(COUNT_CUT) --comparisons $(COMPARISONS) \
		$(if $(SEED),--seed $(SEED))
