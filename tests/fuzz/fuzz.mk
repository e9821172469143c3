# libFuzzer targets. Each tests/fuzz/fuzz_NAME.c is one, and shares one build with ASan and UBSan. Beside it
# may stand NAME.dict (words to try), NAME.seeds/ (first inputs, and those that once failed), NAME_seeds.py
# (writes first inputs into the directory that it is given), and a makefile that sets FUZZ_FLAGS_NAME
# or FUZZ_LIBS_NAME.
#
#     make fuzz FUZZ_SECONDS=600 FUZZ=query
#
# What a target has learned stays in $(FUZZ_BUILD)/corpus/NAME for its next run. A failing input is left in
# $(FUZZ_BUILD); `$(FUZZ_BUILD)/fuzz_NAME FILE` repeats it.

FUZZ ?= $(patsubst tests/fuzz/fuzz_%.c,%,$(wildcard tests/fuzz/fuzz_*.c))
FUZZ_SECONDS ?= 5
FUZZ_CC ?= clang
FUZZ_BUILD ?= $(BUILD)/fuzz

.PHONY: fuzz

fuzz: ## install what is missing, and fuzz each target (or FUZZ=name) for FUZZ_SECONDS
	@deploy/packages.sh install build test
	@$(MAKE) --no-print-directory -j$(JOBS) BUILD=$(FUZZ_BUILD) CC='$(FUZZ_CC)' CFLAGS='-O1 -g' \
		SANITIZE=fuzzer-no-link,address,undefined $(FUZZ:%=fuzz/%)

# The rest runs in the make above, where BUILD is the instrumented build.

$(BUILD)/fuzz_%: $(BUILD)/obj/tests/fuzz/fuzz_%.o $(CORE)
	@echo "  LINK  $@"
	@$(LINK) -fsanitize=fuzzer -o $@ $^ $(CORE_LIBS) $(FUZZ_LIBS_$*)

fuzz/%: $(BUILD)/fuzz_% FORCE
	@mkdir -p $(BUILD)/corpus/$*
	@$(if $(wildcard tests/fuzz/$*_seeds.py),$(PYTHON) -B tests/fuzz/$*_seeds.py $(BUILD)/corpus/$*)
	@$< -max_total_time=$(FUZZ_SECONDS) -timeout=20 -artifact_prefix=$(BUILD)/$*- $(FUZZ_FLAGS_$*) \
		$(addprefix -dict=,$(wildcard tests/fuzz/$*.dict)) $(BUILD)/corpus/$* $(wildcard tests/fuzz/$*.seeds) \
		2>$(BUILD)/$*.log || { tail -n 80 $(BUILD)/$*.log; exit 1; }
	@echo "  FUZZ  $*: $$(grep '^Done' $(BUILD)/$*.log), $$(grep -o 'DONE *cov: [0-9]*' $(BUILD)/$*.log | tr -dc 0-9) edges"
