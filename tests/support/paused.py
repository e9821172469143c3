"""A count that stands still in the middle of a tree, while a test changes the tree."""

import contextlib
import gzip
import json
import os
import signal
import subprocess
from pathlib import Path

from daemon import wait_until
from programs import HAYRAKE, TIMEOUT_SECONDS


@contextlib.contextmanager
def paused_count(top, *paths):
    """Counts `paths`, and runs the block when the count has come to log/m.gz. Yields its result, later."""
    logs = top / "log"
    for name in (f"{letter}{number}" for letter in "cn" for number in range(70)):
        (logs / name).write_bytes(b"x\n")
    (logs / "m.gz").write_bytes(gzip.compress(b"x\n") * 300_000)
    command = [HAYRAKE, "-j1", "--format", "json", "--total", "-e", "hit", *(paths or ["."])]
    result = {}
    with subprocess.Popen(command, cwd=logs, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        wait_until(lambda: stop_inside(process, "m.gz"), "the count to reach m.gz")
        try:
            yield result
        finally:
            process.send_signal(signal.SIGCONT)
        result.update(json.loads(process.communicate(timeout=TIMEOUT_SECONDS)[0]))


def stop_inside(process, name):
    """Leaves the process stopped if `name` is the only file that it has open."""
    process.send_signal(signal.SIGSTOP)
    assert os.WIFSTOPPED(os.waitpid(process.pid, os.WUNTRACED)[1]), "the count ended too soon"
    names = [Path(os.readlink(link)).name for link in Path(f"/proc/{process.pid}/fd").iterdir()]
    if name in names and not any(other.startswith("c6") for other in names):
        return True
    process.send_signal(signal.SIGCONT)
    return False
