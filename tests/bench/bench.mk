# The benchmark and the profiles. docs/performance.md describes them and these variables.

BENCH_DATA ?= $(BUILD)/bench/data
BENCH_TOOLS := $(patsubst tests/bench/%.c,$(BUILD)/bench/%,$(wildcard tests/bench/*.c))
BENCH_PYTHON = PYTHONPATH="$(CURDIR)/tests:$(CURDIR)/tests/support" HAYRAKE_BUILD="$(abspath $(BUILD))" $(PYTHON) -B
BENCH_OPTIONS = --build '$(BUILD)' --data '$(BENCH_DATA)' $(if $(PEERS),--peers '$(PEERS)')

.PHONY: bench bench-compare bench-docs profile

$(BENCH_TOOLS): $(BUILD)/bench/%: $(BUILD)/obj/tests/bench/%.o $(call objects,$(wildcard kernels/*.c))
	@mkdir -p $(@D)
	@$(LINK) -o $@ $^

bench: ## time Hayrake beside its peers; takes ONLY, ROUNDS, PEERS and BENCH_DATA
	@deploy/packages.sh install build bench
	@$(MAKE) -s -j$(JOBS) all $(BENCH_TOOLS)
	@$(BENCH_PYTHON) -m bench $(BENCH_OPTIONS) $(if $(ROUNDS),--rounds $(ROUNDS)) $(ONLY)

bench-compare: ## time the benchmark's commands beside the programs in OTHER=DIR; takes ONLY, ROUNDS, PEERS and BENCH_DATA
	@deploy/packages.sh install build bench
	@$(MAKE) -s -j$(JOBS) all $(BENCH_TOOLS)
	@$(BENCH_PYTHON) -m bench.compare $(BENCH_OPTIONS) --other '$(OTHER)' $(if $(ROUNDS),--rounds $(ROUNDS)) $(ONLY)

bench-docs: $(filter bench,$(MAKECMDGOALS)) ## rewrite the headline, the tables and the chart from the last results
	@$(BENCH_PYTHON) -m bench.publish $(BENCH_OPTIONS)

profile: ## show the kernels' hot instructions, port pressure and cache misses
	@deploy/packages.sh install build profile
	@$(MAKE) -s -j$(JOBS) $(BUILD)/hayrake $(BENCH_TOOLS)
	@$(BENCH_PYTHON) -m bench.profiles $(BENCH_OPTIONS) $(ONLY)
