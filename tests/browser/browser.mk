# The page, and the report of --format html, in a real browser. Apart from make test, since Chromium is large.

# The tools of npm lie under build/, where the other linters do not meet their files. NODE_PATH leads there.
NODE_TOOLS := build/node
NODE_BIN := $(NODE_TOOLS)/node_modules/.bin
NODE_ENVIRONMENT = NODE_PATH="$(abspath $(NODE_TOOLS))/node_modules" HAYRAKE_BUILD="$(abspath $(BUILD))"
BROWSER_TESTS ?= $(wildcard tests/browser/test_*.js)

.PHONY: test-browser screenshot browser-programs node-tools

# Debian's npm conflicts with the Node.js of other sources, so it is only for a machine that has none.
node-tools:
	@command -v npm >/dev/null || deploy/packages.sh install node
	@$(MAKE) -s $(NODE_TOOLS)/installed

$(NODE_TOOLS)/installed: tests/browser/package.json tests/browser/package-lock.json
	@mkdir -p $(@D)
	@cp $^ $(@D)
	@cd $(@D) && npm ci --ignore-scripts --no-audit --no-fund --loglevel=error
	@touch $@

browser-programs:
	@deploy/packages.sh install build test-browser
	@$(MAKE) --no-print-directory node-tools
	@$(MAKE) --no-print-directory -j$(JOBS) all example

test-browser: browser-programs ## install what is missing, and test the page and the report in headless Chromium
	@$(NODE_ENVIRONMENT) node --test $(BROWSER_TESTS)
	@$(PYTEST) tests/browser

screenshot: browser-programs ## renew docs/page.png from the example logs
	@$(NODE_ENVIRONMENT) node tests/browser/screenshot.js docs/page.png
