# Prometheus's own judge of the metrics. One copy serves the release and the sanitizer builds.

PROMTOOL := build/tools/promtool
TEST_PROGRAMS += $(PROMTOOL)

$(PROMTOOL):
	@tests/promtool/fetch.sh $@ || echo "promtool could not be fetched, so its test will be skipped" >&2
