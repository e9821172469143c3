"""Settings for every end-to-end test."""

import os
import re

import pytest

from daemon import public_directory
from programs import SANITIZE, has_io_uring
from workloads import endless_file

# The sanitizers' default exit status, 1, would pass for an incomplete count.
for name in ("ASAN_OPTIONS", "UBSAN_OPTIONS", "TSAN_OPTIONS"):
    os.environ.setdefault(name, "exitcode=99:halt_on_error=1:allocator_may_return_null=1")

# libarchive calls mktime() for each zip entry. Without TZ, the C library reloads the zone every time, under a
# lock of its own that ThreadSanitizer cannot see, and which it reports as a race.
os.environ.setdefault("TZ", "UTC")


@pytest.fixture(scope="module")
def root():
    """For a daemon to serve: a small file, and one that keeps it busy."""
    with public_directory() as root:
        (root / "a.log").write_text("1\n2\n")
        endless_file(root / "endless")
        yield root


def parameter_words(item):
    return re.findall(r"\w+", item.name.partition("[")[2])


def pytest_runtest_setup(item):
    if SANITIZE and item.get_closest_marker("release_only"):
        pytest.skip("runs only without sanitizers")
    if (item.get_closest_marker("needs_uring") or "uring" in parameter_words(item)) and not has_io_uring():
        pytest.skip("io_uring is refused here")
