# The page of --format html in a real browser. Apart from make test, since Chromium is large and slow to start.

.PHONY: test-browser

test-browser: ## install what is missing, and check the HTML page in headless Chromium; pictures go to build/browser
	@deploy/packages.sh install build test-browser
	@$(MAKE) --no-print-directory -j$(JOBS) all
	@$(PYTEST) tests/browser
