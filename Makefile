# `make help` lists the targets. Everything that is built goes under $(BUILD).

BUILD ?= build
CFLAGS ?= -O2 -g
# A list for -fsanitize=, such as address,undefined. Such builds leave jemalloc out.
SANITIZE ?=
PYTHON ?= /usr/bin/python3
DIR ?= /var/log

VERSION := $(shell sed -n 's/^\#define HAYRAKE_VERSION "\(.*\)"/\1/p' proto/base/version.h)
JOBS := $(shell nproc)
WARNINGS := -Wall -Wextra -Wconversion -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wformat=2 -Wvla

# Codecs, libarchive, libcurl and the matchers are loaded at first use, so only their headers are needed here.
HEADER_MODULES := libuv liburing libmicrohttpd libxxhash libisal libzstd liblzma liblz4 libarchive \
	libsystemd libmaxminddb sqlite3 libpcre2-8 libcurl expat
LIBRARY_CFLAGS := $(patsubst -I%,-isystem %,$(shell pkg-config --cflags $(HEADER_MODULES) 2>/dev/null))
PROJECT_CFLAGS := -std=c11 -D_GNU_SOURCE -I. $(LIBRARY_CFLAGS) -pthread $(WARNINGS)
CORE_LIBS := $(shell pkg-config --libs liburing 2>/dev/null) -lm
DAEMON_LIBS := $(shell pkg-config --libs libuv libmicrohttpd 2>/dev/null)

ifeq ($(SANITIZE),)
VARIANT_CFLAGS := -D_FORTIFY_SOURCE=2 -fstack-protector-strong
# The shared jemalloc brings libstdc++ with it, which doubles the start-up time of a short count.
CLI_ALLOCATOR := -Wl,-u,malloc -l:libjemalloc_pic.a -lm
DAEMON_ALLOCATOR := -Wl,--push-state,--no-as-needed -ljemalloc -Wl,--pop-state
else
VARIANT_CFLAGS := -DBUILD_HAS_SANITIZER=1 -fsanitize=$(SANITIZE) -fno-sanitize-recover=all -fno-omit-frame-pointer
endif

COMPILE = $(CC) $(PROJECT_CFLAGS) $(VARIANT_CFLAGS) $(CPPFLAGS) $(CFLAGS)
LINK = $(CC) -pthread $(VARIANT_CFLAGS) $(CFLAGS) -Wl,--as-needed,-z,relro,-z,now $(LDFLAGS)

SOURCES := $(sort $(shell find kernels proto server -name '*.c'))
CLI_SOURCES := $(filter server/cli/% server/client/%,$(SOURCES))
DAEMON_SOURCES := $(filter server/daemon/%,$(SOURCES))
CORE_SOURCES := $(filter-out $(CLI_SOURCES) $(DAEMON_SOURCES),$(SOURCES))
# hayraked does the work of hayrake --web, so it has the command line and the client too.
DAEMON_SOURCES += $(filter-out server/cli/main.c,$(CLI_SOURCES)) $(BUILD)/page_files.c
objects = $(patsubst %.c,$(BUILD)/obj/%.o,$(1))
CORE := $(BUILD)/libcore.a
PROGRAMS := $(BUILD)/hayrake $(BUILD)/hayraked

.PHONY: all run clean help build-packages FORCE
.DELETE_ON_ERROR:
.SECONDARY:

all: $(PROGRAMS) ## build hayrake and hayraked; installs nothing

build-packages:
	@deploy/packages.sh check build

# Rewritten only when the flags change, which then rebuilds everything.
$(BUILD)/flags: FORCE | build-packages
	@mkdir -p $(@D)
	@echo '$(COMPILE) $(LINK)' | cmp -s - $@ || echo '$(COMPILE) $(LINK)' >$@

$(BUILD)/obj/%.o: %.c $(BUILD)/flags
	@mkdir -p $(@D)
	@echo "  CC    $<"
	@$(COMPILE) -MMD -MP -c -o $@ $<

# The known layouts are built in as their text.
KNOWN_LAYOUTS := $(sort $(wildcard server/layouts/known/*.layout))
$(BUILD)/known_layouts.c: $(KNOWN_LAYOUTS) server/layouts/known server/layouts/known/embed.sed Makefile
	@mkdir -p $(@D)
	@{ echo '#include "server/layouts/catalog.h"'; \
	  echo 'const struct built_in_layout built_in_layouts[] = {'; \
	  for file in $(KNOWN_LAYOUTS); do \
	    echo "{\"$$(basename $$file .layout)\","; sed -f server/layouts/known/embed.sed $$file; echo '},'; \
	  done; echo '{0}};'; } >$@

# So are the files of the page. The assembler takes them as they are, and a NUL ends each.
PAGE_FILES := $(sort $(wildcard server/page/*))
$(BUILD)/page_files.c: $(PAGE_FILES) server/page Makefile
	@mkdir -p $(@D)
	@{ echo '#include "server/daemon/http/page_files.h"'; \
	  n=0; for file in $(PAGE_FILES); do n=$$((n + 1)); \
	    printf '__asm__(".pushsection .rodata; page_%s: .incbin \\"%s\\"; .byte 0; .popsection");\n' $$n $$file; \
	    echo "extern const char page_$$n[] __attribute__((visibility(\"hidden\")));"; \
	  done; \
	  echo 'const struct page_file page_files[] = {'; \
	  n=0; for file in $(notdir $(PAGE_FILES)); do n=$$((n + 1)); echo "{\"$$file\", page_$$n},"; done; \
	  echo '{0}};'; \
	  printf 'const char page_files_tag[] = "\\"%s\\"";\n' $$(cat Makefile $(PAGE_FILES) | sha256sum | cut -c-32); } >$@

# The store's keys hold a digest of the shared sources, so that no build is served the answers of another.
DIGESTED := $(CORE_SOURCES) $(KNOWN_LAYOUTS) \
	$(filter-out server/cli/% server/client/% server/daemon/%,$(sort $(shell find kernels proto server -name '*.h')))
$(BUILD)/obj/server/store/source_digest.o: $(DIGESTED)
$(BUILD)/obj/server/store/source_digest.o: private COMPILE += \
	-DHAYRAKE_SOURCE_DIGEST='"$(firstword $(shell cat $(DIGESTED) | sha256sum))"'

$(CORE): $(call objects,$(CORE_SOURCES) $(BUILD)/known_layouts.c)
	@rm -f $@
	@$(AR) rcs $@ $^

$(BUILD)/hayrake: $(call objects,$(CLI_SOURCES)) $(CORE)
	@echo "  LINK  $@"
	@$(LINK) -o $@ $^ $(CORE_LIBS) $(CLI_ALLOCATOR)

$(BUILD)/hayraked: $(call objects,$(DAEMON_SOURCES)) $(CORE)
	@echo "  LINK  $@"
	@$(LINK) -o $@ $^ $(CORE_LIBS) $(DAEMON_LIBS) $(DAEMON_ALLOCATOR)

run: ## install what is missing, build, count DIR (default /var/log) through a daemon, and chart the example
	@deploy/packages.sh install build
	@$(MAKE) --no-print-directory -j$(JOBS) all example
	@deploy/demo.sh $(BUILD) "$$DIR" $(EXAMPLE)
export DIR

clean: ## remove what was built
	rm -rf $(BUILD)

help: ## list the targets
	@sed -n 's/^\([a-z-]*\):.*## /\1|/p' $(MAKEFILE_LIST) | sort | awk -F'|' '{printf "%-14s %s\n", $$1, $$2}'

include $(wildcard tests/*.mk tests/*/*.mk deploy/*.mk)
-include $(shell find $(BUILD)/obj -name '*.d' 2>/dev/null)
