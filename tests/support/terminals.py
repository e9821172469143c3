"""Runs hayrake on a terminal, or under --watch."""

import contextlib
import fcntl
import os
import re
import select
import struct
import subprocess
import termios

from programs import HAYRAKE, TIMEOUT_SECONDS


ERASE = "\r\x1b[K"


class Terminal:
    """hayrake in the foreground of a terminal, with a pipe for its standard input."""

    def __init__(self, *args, columns=80):
        self.master, slave = os.openpty()
        fcntl.ioctl(slave, termios.TIOCSWINSZ, struct.pack("4H", 24, columns, 0, 0))
        self.shown = b""
        self.process = subprocess.Popen(
            [HAYRAKE, *map(str, args)],
            stdin=subprocess.PIPE,
            stdout=slave,
            stderr=slave,
            bufsize=0,
            env={**os.environ, "TERM": "xterm"},
            start_new_session=True,
            preexec_fn=lambda: fcntl.ioctl(1, termios.TIOCSCTTY, 0),
        )
        os.close(slave)

    def read(self):
        """Whether there was more; the end of a terminal shows as an error."""
        assert select.select([self.master], [], [], TIMEOUT_SECONDS)[0], self.shown
        try:
            self.shown += os.read(self.master, 65536)
        except OSError:
            return False
        return True

    def wait_for(self, pattern):
        while not re.search(pattern, self.shown):
            assert self.read(), self.shown

    def screen(self):
        """The lines that stay once the program has ended."""
        while self.read():
            pass
        self.process.wait(TIMEOUT_SECONDS)
        return [line.split(ERASE)[-1] for line in self.shown.decode().split("\r\n")]

    def close(self):
        self.process.kill()
        self.process.wait()
        self.process.stdin.close()
        os.close(self.master)


def terminal(*args, **options):
    return contextlib.closing(Terminal(*args, **options))


@contextlib.contextmanager
def watching(*args):
    command = [HAYRAKE, "--watch", "0.02", *map(str, args)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        try:
            yield process
        finally:
            process.kill()
