"""A cgroup with a limit on memory and no swap, in either version of the interface."""

import contextlib
import os
import re
from pathlib import Path

import pytest

MOUNT = Path("/sys/fs/cgroup")


class Cgroup:
    def __init__(self, path, is_unified):
        self.path, self.is_unified = path, is_unified
        self.wrapper = ["sh", "-c", 'echo $$ >"$0" && exec "$@"', path / "cgroup.procs"]

    def set_limit(self, size):
        (self.path / ("memory.max" if self.is_unified else "memory.limit_in_bytes")).write_text(str(size))
        swap = self.path / ("memory.swap.max" if self.is_unified else "memory.swappiness")
        if swap.exists():
            swap.write_text("0")

    @property
    def kills(self):
        events = (self.path / ("memory.events" if self.is_unified else "memory.oom_control")).read_text()
        return int(re.search(r"^oom_kill (\d+)", events, re.MULTILINE)[1])


@contextlib.contextmanager
def memory_cgroup(size):
    """In version 1 it lies inside the caller's own, which version 2 does not allow."""
    own = re.search(r"^\d+:memory:/(.*)", Path("/proc/self/cgroup").read_text(), re.MULTILINE)
    path = (MOUNT / "memory" / own[1] if own else MOUNT) / f"hayrake-test-{os.getpid()}"
    try:
        path.mkdir()
    except OSError as failure:
        pytest.skip(f"no cgroup can be made here: {failure}")
    try:
        cgroup = Cgroup(path, is_unified=not own)
        cgroup.set_limit(size)
        yield cgroup
    finally:
        path.rmdir()
