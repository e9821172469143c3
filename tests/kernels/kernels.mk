# The kernels' checks, for this machine and, without sanitizers, for 64-bit Arm.

ARM_CC ?= aarch64-linux-gnu-gcc
KERNEL_CHECKS := $(patsubst tests/kernels/%.c,$(BUILD)/tests/%,$(wildcard tests/kernels/*.c))
TEST_PROGRAMS += $(KERNEL_CHECKS) $(if $(SANITIZE),,$(KERNEL_CHECKS:%=%_arm))

$(KERNEL_CHECKS): $(BUILD)/tests/%: $(call objects,tests/kernels/%.c $(wildcard kernels/*.c))
	@mkdir -p $(@D)
	@$(LINK) -o $@ $^

$(KERNEL_CHECKS:%=%_arm): $(BUILD)/tests/%_arm: tests/kernels/%.c $(wildcard kernels/*.[ch]) proto/base/bytes.h
	@mkdir -p $(@D)
	@echo "  CC    $@"
	@$(ARM_CC) -std=c11 -D_GNU_SOURCE -I. $(WARNINGS) -Werror -O2 -static -o $@ $(filter %.c,$^)
