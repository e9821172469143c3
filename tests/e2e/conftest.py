"""Settings for every end-to-end test."""

import os

import pytest

from programs import SANITIZE

# The sanitizers' default exit status, 1, would pass for an incomplete count.
for name in ("ASAN_OPTIONS", "UBSAN_OPTIONS", "TSAN_OPTIONS"):
    os.environ.setdefault(name, "exitcode=99:halt_on_error=1:allocator_may_return_null=1")


def pytest_runtest_setup(item):
    if SANITIZE and item.get_closest_marker("release_only"):
        pytest.skip("runs only without sanitizers")
