# Formatting, linters, and both compilers with warnings as errors.

C_FILES := $(shell find kernels proto server tests -name '*.[ch]' 2>/dev/null)
SHELL_FILES := .ci/run $(shell find deploy tests -name '*.sh' -o -name '*.sbatch' -o -name postinst -o -name prerm)
PYTHON_DIRS := tests deploy
# The Python that is a program and not a test.
TYPED_PYTHON := $(wildcard tests/bench tests/soak/*.py tests/rotation/*.py tests/fuzz/*.py deploy/*/*.py)

.PHONY: lint format lint-format lint-scripts lint-page lint-compilers

lint: ## install what is missing, and run the formatters' checks, the linters and the compilers' warnings
	@deploy/packages.sh install build test lint
	@$(MAKE) --no-print-directory -j$(JOBS) lint-format lint-scripts lint-page lint-compilers \
		$(addprefix tidy/,$(filter %.c,$(C_FILES)))

format: ## format the C and the Python
	clang-format -i $(C_FILES)
	$(PYTHON) -m black -q -l 110 $(PYTHON_DIRS)

lint-format:
	@clang-format --dry-run --Werror $(C_FILES)
	@$(PYTHON) -m black -q -l 110 --check --diff $(PYTHON_DIRS)

lint-scripts:
	@shellcheck -x $(SHELL_FILES)
	@$(PYTHON) -m flake8 --max-line-length 110 --extend-ignore E203 $(PYTHON_DIRS)
	@MYPYPATH=tests/support $(PYTHON) -m mypy --strict --follow-imports=silent --cache-dir $(BUILD)/mypy $(TYPED_PYTHON)

lint-page: node-tools
	@$(NODE_ENVIRONMENT) $(NODE_BIN)/eslint --max-warnings 0 -c tests/browser/eslint.config.js server/page tests/browser
	@$(NODE_BIN)/tsc -p tests/browser

# GCC finds some of its warnings only while it optimises, so it builds the objects.
lint-compilers:
	@clang $(PROJECT_CFLAGS) -Werror -fsyntax-only $(SOURCES)
	@$(MAKE) -s BUILD=$(BUILD)/werror CC=gcc CFLAGS='-O2 -Werror' all

tidy/%: FORCE
	@out=$$(clang-tidy --quiet $* -- $(PROJECT_CFLAGS) 2>&1) || { echo "$$out"; exit 1; }
