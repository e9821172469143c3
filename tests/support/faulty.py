"""Starts hayraked-faulty (see tests/faults) as a user other than root, with switches for tests to throw."""

import contextlib
import ctypes
import mmap
import os

from daemon import Daemon, public_directory, wait_until
from programs import BUILD

READERS = ("uring", "pread")


class Switches(ctypes.Structure):
    """As in tests/faults/switches.h."""

    _fields_ = [
        (name, ctypes.c_uint64)
        for name in (
            "refuse_uring",
            "fail_first",
            "fail_last",
            "spare_libraries",
            "max_read_bytes",
            "bad_offset",
            "pause_offset",
            "pause_opens",
            "pause_compiles",
            "allocations",
            "faults",
            "pauses",
        )
    ]

    @contextlib.contextmanager
    def thrown(self, **values):
        """Sets switches for a block, and turns them off after it."""
        for name, value in values.items():
            setattr(self, name, value)
        try:
            yield
        finally:
            for name in reversed(values):
                setattr(self, name, 0)

    @contextlib.contextmanager
    def paused(self, start, **gate):
        """Runs the block while the work that `start` begins is held at the gate."""
        before = self.pauses
        with self.thrown(**gate):
            start()
            wait_until(lambda: self.pauses > before, "a worker to reach the pause")
            yield


def wait_for_rest(daemon):
    wait_until(lambda: daemon.info()["queue_depth"] == 0, "the work to end")
    wait_until(lambda: len(daemon.descriptors()) <= daemon.descriptors_at_rest, "descriptors to close")
    assert daemon.info()["decoder_bytes"] == 0


@contextlib.contextmanager
def faulty_daemon(root, *options, reader=None, refuse_uring=False, **settings):
    """A Daemon with `switches`. At the end it must come back to rest."""
    with public_directory() as directory, open(directory / "switches", "w+b") as file:
        file.truncate(ctypes.sizeof(Switches))
        os.chmod(file.name, 0o666)
        switches = Switches.from_buffer(mmap.mmap(file.fileno(), 0))
        switches.refuse_uring = refuse_uring
        daemon = Daemon(
            root,
            *("--threads", 2, *options, *(("--io", "pread") if reader == "pread" else ())),
            program=BUILD / "tests/hayraked-faulty",
            env={"HAYRAKE_SWITCHES": file.name},
            unprivileged=True,
            **settings,
        )
        with daemon:
            daemon.switches = switches
            daemon.descriptors_at_rest = len(daemon.descriptors())
            assert reader != "uring" or daemon.info()["reader"] == "io_uring"
            yield daemon
            wait_for_rest(daemon)
