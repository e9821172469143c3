# hayraked-faulty is hayraked's own objects, linked with calls that fail or pause when a test says so.

FAULTY_CALLS := pread io_uring_submit openat __openat_2 plan_new_within
ifneq ($(SANITIZE),)
FAULTY_CALLS += malloc calloc realloc reallocarray aligned_alloc
endif
TEST_PROGRAMS += $(BUILD)/tests/hayraked-faulty

$(BUILD)/tests/hayraked-faulty: $(call objects,$(wildcard tests/faults/*.c) $(DAEMON_SOURCES)) $(CORE)
	@mkdir -p $(@D)
	@$(LINK) $(FAULTY_CALLS:%=-Wl,--wrap=%) -o $@ $^ $(CORE_LIBS) $(DAEMON_LIBS) $(DAEMON_ALLOCATOR)
