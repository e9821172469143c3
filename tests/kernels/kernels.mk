# The kernels' checks, for this machine and, without sanitizers, for 64-bit Arm.

ARM_CC ?= aarch64-linux-gnu-gcc
TEST_PROGRAMS += $(BUILD)/tests/check_kernels $(if $(SANITIZE),,$(BUILD)/tests/check_kernels_arm)

$(BUILD)/tests/check_kernels: $(call objects,tests/kernels/check_kernels.c $(wildcard kernels/*.c))
	@mkdir -p $(@D)
	@$(LINK) -o $@ $^

$(BUILD)/tests/check_kernels_arm: tests/kernels/check_kernels.c $(wildcard kernels/*.[ch]) proto/base/bytes.h
	@mkdir -p $(@D)
	@echo "  CC    $@"
	@$(ARM_CC) -std=c11 -D_GNU_SOURCE -I. $(WARNINGS) -Werror -O2 -static -o $@ $(filter %.c,$^)
