# The logs that the README, the tutorial and the reference pages ask about.

EXAMPLE := $(BUILD)/example
EXAMPLE_LOGS := $(addprefix $(EXAMPLE)/,web/access.log web/access.log.1.gz app.log)
MAKE_INCIDENT := $(BUILD)/tools/make_incident
TEST_PROGRAMS += $(EXAMPLE_LOGS)

.PHONY: example example-docs recipes

example: $(EXAMPLE_LOGS) ## write the tutorial's logs to build/example

# Apart from example, since it needs Python and make run does not.
recipes: example ## write the logs of docs/recipes.md to build/recipes
	@mkdir -p $(BUILD)/recipes
	@cp -R $(EXAMPLE)/. $(BUILD)/recipes
	@$(PYTHON) -B tests/support/job_logs.py $(BUILD)/recipes

example-docs: all example ## run the manual's examples, and write their output into its pages
	@HAYRAKE_BUILD="$(abspath $(BUILD))" $(PYTHON) -B tests/support/manual.py

$(MAKE_INCIDENT): $(BUILD)/obj/tests/example/make_incident.o
	@mkdir -p $(@D)
	@$(LINK) -o $@ $^

$(EXAMPLE_LOGS) &: $(MAKE_INCIDENT)
	@mkdir -p $(EXAMPLE)/web
	@$< $(EXAMPLE)/web/access.log.1 $(EXAMPLE)/web/access.log $(EXAMPLE)/app.log
	@gzip -nf $(EXAMPLE)/web/access.log.1
