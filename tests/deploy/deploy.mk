# The deployments, really run. Apart from make test, since it needs root, containers and some minutes.

# Keeps the images, Debian's servers and the tools from conda-forge between runs.
DEPLOY_CACHE ?= $(BUILD)/deploy
# For pytest, such as -k slurm.
DEPLOY_FLAGS ?=

.PHONY: test-deploy

# SYSTEMD_OFFLINE keeps the packages from starting their services.
test-deploy: ## as root: install what is missing, and test the image, the package, Slurm, the manifests, the alerts, real logs and MinIO
	@[ "$$(id -u)" = 0 ] || { echo 'make test-deploy needs root, for containers and network namespaces.' >&2; exit 1; }
	@SYSTEMD_OFFLINE=1 deploy/packages.sh install test-deploy
	@deploy/packages.sh install build
	@$(MAKE) --no-print-directory -j$(JOBS) BUILD=$(DEPLOY_CACHE)/build all example
	@HAYRAKE_BUILD="$(abspath $(DEPLOY_CACHE))/build" HAYRAKE_DEPLOY_CACHE="$(abspath $(DEPLOY_CACHE))" \
		$(PYTHON) -B -m pytest -c tests/pytest.ini --durations=5 $(DEPLOY_FLAGS) tests/deploy
