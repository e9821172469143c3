# A program that shows what the layouts read, for the tests that compare them with Python's readers.

TEST_PROGRAMS += $(BUILD)/tests/show_events

$(BUILD)/tests/show_events: $(call objects,tests/layouts/show_events.c) $(CORE)
	@mkdir -p $(@D)
	@$(LINK) -o $@ $^ $(CORE_LIBS)
