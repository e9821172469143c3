# make install, make uninstall and make deb.

PREFIX ?= /usr/local
DESTDIR ?=
DEB_MAINTAINER ?= The Hayrake project

SHELLS := bash zsh fish

# Each installed file as MODE:SOURCE:PATH, the path being under PREFIX. Both install and uninstall read this list.
INSTALLED := \
	$(foreach program,hayrake hayraked, \
		755:$(BUILD)/$(program):bin/$(program) \
		644:$(BUILD)/$(program).bash:share/bash-completion/completions/$(program) \
		644:$(BUILD)/$(program).zsh:share/zsh/site-functions/_$(program) \
		644:$(BUILD)/$(program).fish:share/fish/vendor_completions.d/$(program).fish) \
	644:$(BUILD)/hayrake.1:share/man/man1/hayrake.1 \
	644:$(BUILD)/hayraked.8:share/man/man8/hayraked.8 \
	644:deploy/systemd/hayraked.service:lib/systemd/system/hayraked.service \
	644:deploy/systemd/sysusers.conf:lib/sysusers.d/hayrake.conf \
	$(foreach file,$(wildcard deploy/slurm/*),755:$(file):share/hayrake/slurm/$(notdir $(file))) \
	$(foreach file,$(wildcard deploy/prometheus/*),644:$(file):share/hayrake/prometheus/$(notdir $(file))) \
	$(foreach file,$(shell find docs -type f 2>/dev/null),644:$(file):$(file:docs/%=share/doc/hayrake/%))
field = $(word $(1),$(subst :, ,$(2)))
INSTALLED_SOURCES := $(foreach entry,$(INSTALLED),$(call field,2,$(entry)))

# Through the environment, so that the shell takes a space or a quote in them as text.
install uninstall: export TARGET = $(DESTDIR)$(PREFIX)
install: export BINDIR = $(PREFIX)/bin

.PHONY: install uninstall deb

install: $(INSTALLED_SOURCES) ## install the programs, man pages, completion and unit under PREFIX (/usr/local)
	@deploy/install.sh add $(INSTALLED)

uninstall: ## remove what make install put under PREFIX
	@deploy/install.sh remove $(INSTALLED)

# After sudo make install the pages and the completion are root's. They get no directory of their own and are removed
# before they are written, so that the checkout's owner can still replace them. sed keeps each example on its own line.
HELP2MAN = rm -f $@ && help2man --no-info --source='Hayrake $(VERSION)' --version-string=$(VERSION) \
	--section=$(subst .,,$(suffix $@)) --include=$(word 2,$^) --output=$@ $< && \
	sed -i '/^\.SH EXAMPLES/,/^\.SH/s/^hayrake/.br\n&/' $@

$(BUILD)/%.1: $(BUILD)/% deploy/manual/%.h2m
	@$(HELP2MAN)

$(BUILD)/%.8: $(BUILD)/% deploy/manual/%.h2m
	@$(HELP2MAN)

define COMPLETION_RULE
$(BUILD)/%.$(1): $(BUILD)/% deploy/manual/completion.awk
	@rm -f $$@
	@$$< --help | awk -v shell=$(1) -v program=$$* -f deploy/manual/completion.awk >$$@
endef
$(foreach name,$(SHELLS),$(eval $(call COMPLETION_RULE,$(name))))

# A Depends line for the package and the image.
$(BUILD)/depends: $(PROGRAMS) deploy/debian/depends.sh deploy/debian/shlibs.local
	@CC='$(CC)' deploy/debian/depends.sh $(BUILD) >$@

deb: ## install what is missing, and build the Debian package in build/
	@deploy/packages.sh install build deb
	@rm -rf $(BUILD)/deb
	@$(MAKE) --no-print-directory -j$(JOBS) $(BUILD)/depends install DESTDIR=$(BUILD)/deb PREFIX=/usr
	@deploy/debian/pack.sh $(BUILD) $(VERSION) "$$DEB_MAINTAINER"
export DEB_MAINTAINER
