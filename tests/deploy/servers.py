"""Runs Debian's servers from a temporary directory, as nobody, and notes when they were sent what."""

import contextlib
import math
import os
import pwd
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from pathlib import Path

from isolation import isolated
from machine import WAIT_SECONDS, run, unpack, wait_until

# Most of these logs state no zone. This one is far from UTC, and never repeats an hour.
ENVIRONMENT = isolated({"PATH": "/usr/bin:/bin", "LANG": "C.UTF-8", "TZ": "Asia/Kathmandu"})
NOBODY = pwd.getpwnam("nobody")
AS_NOBODY = {"user": NOBODY.pw_uid, "group": NOBODY.pw_gid, "extra_groups": []}


class Site:
    """A directory with these packages' files in `root`, for a `with` block."""

    def __init__(self, *packages):
        self.packages = packages

    def __enter__(self):
        with contextlib.ExitStack() as self.stack:
            # pytest's own directories are closed to other users.
            self.path = Path(tempfile.mkdtemp(prefix="hayrake-real-logs-"))
            self.stack.callback(shutil.rmtree, self.path)
            os.chown(self.path, NOBODY.pw_uid, NOBODY.pw_gid)
            self.root = self.path / "root"
            unpack(self.root, *self.packages)
            self.stack = self.stack.pop_all()
        return self

    def __exit__(self, *_):
        self.stack.close()

    def directory(self, name):
        (self.path / name).mkdir()
        os.chown(self.path / name, NOBODY.pw_uid, NOBODY.pw_gid)
        return self.path / name

    def write(self, name, text):
        (self.path / name).write_text(text)
        return self.path / name

    def debian_file(self, name, changes):
        """The text of a packaged file, with each key of `changes` replaced by its value."""
        text = (self.root / name).read_text()
        for old, new in changes.items():
            assert old in text, f"{name} no longer has {old}"
            text = text.replace(old, str(new))
        return text

    def port(self):
        """A loopback port that the kernel chose. It stays reserved, and refuses connections until a server
        listens on it."""
        holder = self.stack.enter_context(socket.socket())
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        holder.bind(("127.0.0.1", 0))
        return holder.getsockname()[1]

    def run(self, *words, **options):
        return run(*words, cwd=self.path, env=ENVIRONMENT, **AS_NOBODY, **options)

    @contextlib.contextmanager
    def server(self, *words, ready, stop=signal.SIGTERM, output="output", variables=None, **options):
        """Runs a server for a `with` block, which starts once `ready()` holds."""
        with open(self.path / output, "ab") as file:
            process = subprocess.Popen(
                [str(word) for word in words],
                cwd=self.path,
                env={**ENVIRONMENT, **(variables or {})},
                stdin=subprocess.DEVNULL,
                stdout=file,
                stderr=file,
                start_new_session=True,
                **AS_NOBODY,
                **options,
            )

        def has_started():
            assert process.poll() is None, (self.path / output).read_text(errors="replace")
            return ready()

        try:
            wait_until(has_started, f"{words[0]} to start")
            yield process
        finally:
            process.send_signal(stop)
            try:
                process.wait(WAIT_SECONDS)
            except subprocess.TimeoutExpired:
                os.killpg(process.pid, signal.SIGKILL)
                process.wait()
                raise


def is_listening(port, protocol="tcp"):
    """Asks the kernel, since a connection would be logged."""
    return bool(run("ss", "--no-header", "--listening", f"--{protocol}", "src", f"127.0.0.1:{port}").stdout)


def in_rounds(work):
    """Calls `work(1)`, `work(2)` and `work(3)`, each in whole seconds that no other shares. Each starts a
    server, uses it, stops it and gives a dict for each event that it caused. Gives all those, each with the
    seconds of its round as the range `round`."""
    events = []
    for size in (1, 2, 3):
        start = math.floor(time.time())
        caused = work(size)
        end = math.floor(time.time()) + 1
        events += [{**event, "round": range(start, end)} for event in caused]
        # The kernel's coarse clock, which some servers read, is up to 10 ms behind.
        time.sleep(max(0, end + 0.02 - time.time()))
    return events
